#include "engine/core/effects.h"

#include "base/limits.h"
#include "engine/core/effect_decoder.h"

namespace cellar {

Result<RecordHeader> RecordHeader::of(std::string_view record) {
  ByteReader in(record);
  const auto time = in.fixed<Timestamp>();
  const uint64_t bits = in.varint(kScopeBit | kDefersExpiry | kMovesRows);
  RecordHeader header{time, static_cast<Scope>(bits & kScopeBit), 0, (bits & kDefersExpiry) != 0};
  if (!in.ok() || header.time < 0 || header.time > limits::kTimestamp) return error("a record's header is malformed");
  if (const std::optional<EffectHead> first = first_effect(record)) header.bucket = first->bucket;
  return header;
}

}  // namespace cellar
