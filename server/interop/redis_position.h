#pragma once

#include <optional>
#include <string>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "persistence/files/format.h"

namespace cellar {

// How far the data has followed a Redis. The engine stores it with each change, so it holds after a crash too.
struct RedisPosition {
  static std::optional<RedisPosition> decode(std::string_view bytes) {
    ByteReader in(bytes);
    const Result<HistoryId> history = decode_history(in.string());
    if (!history) return std::nullopt;
    RedisPosition position{*history, std::string(in.string()), std::string(in.string()), in.varint(INT64_MAX - 1),
                           in.varint()};
    return in.ok() ? std::optional(std::move(position)) : std::nullopt;
  }
  std::string encode() const {
    Buffer out;
    for (const std::string_view text : {bytes_of(history), std::string_view(run_id), std::string_view(id)}) {
      out.put_string(text);
    }
    out.put_varint(offset);
    out.put_varint(database);
    return std::string(out.view());
  }

  // The store's own history while it followed. Once that has ended, as by a promotion, the position means nothing.
  HistoryId history = kNoHistory;
  std::string run_id;  // of the Redis process; empty if it would not say
  std::string id;      // Redis's replication id; empty if the data needs a full sync
  uint64_t offset = 0;
  uint64_t database = 0;  // that Redis has selected
};

}  // namespace cellar
