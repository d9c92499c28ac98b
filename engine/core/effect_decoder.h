#pragma once

#include <optional>
#include <string_view>

#include "base/limits.h"
#include "engine/core/effects.h"

// Reads the effects in a record without applying them, so it needs no Engine. The record may be any bytes. Every view
// that is handed out points into it.
namespace cellar {

// What an effect is, and what it changes.
struct EffectHead {
  // These read an effect's start, or a row alone, and fail the reader if that is cut short.
  static EffectHead read(ByteReader& in) {
    EffectHead head{in.fixed<Effect>()};
    if (head.has_row()) return read_row(head.kind, in);
    if (head.has_table()) head.table = in.varint();
    return head;
  }
  static EffectHead read_row(Effect kind, ByteReader& in) { return {kind, in.varint(), in.byte(), in.string()}; }

  bool has_row() const { return kind >= Effect::kPut; }
  bool has_table() const {
    return kind != Effect::kStart && kind != Effect::kStartWithMore && kind != Effect::kSwapDatabases &&
           kind != Effect::kReturnClock && kind != Effect::kSetLibrary && kind != Effect::kSetRedisPosition;
  }

  Effect kind;
  TableId table = 0;   // if has_table()
  uint8_t bucket = 0;  // this and the key, if has_row()
  std::string_view key = {};
};

// The fields that follow an effect's table or row, as effects.h lists them. A record does not store their size, so
// finding their end means reading them. A handler that is going to read them anyway can spare the decoder that pass.
class EffectFields {
 public:
  EffectFields(Effect kind, ByteReader& record) : kind_(kind), record_(record) {}

  // Call at most one of the next two, once.

  // Just these fields. It is empty if their end cannot be found, and the decoding then fails.
  std::optional<std::string_view> bytes();
  // The rest of the record, from which the handler must read all of the fields and no more. Failing this reader fails
  // the decoding.
  ByteReader& reader() {
    taken_ = true;
    return record_;
  }

  bool is_taken() const { return taken_; }

 private:
  Effect kind_;
  ByteReader& record_;
  bool taken_ = false;
};

// The fields of an Effect::kSetHistory.
struct HistoryChange {
  static HistoryChange take(ByteReader& in) {
    return {in.string(), static_cast<int64_t>(in.varint(limits::kDurationSeconds)),
            static_cast<HistoryStart>(in.varint(static_cast<uint8_t>(HistoryStart::kRenamed)))};
  }

  std::string_view name;
  int64_t seconds;
  HistoryStart start;
};

// A timestamp that is stored as its distance from `base`.
inline Timestamp take_timestamp(ByteReader& in, Timestamp base) {
  const uint64_t timestamp = static_cast<uint64_t>(base) + static_cast<uint64_t>(in.signed_varint());
  if (timestamp > limits::kTimestamp) in.fail();
  return in.ok() ? static_cast<Timestamp>(timestamp) : 0;
}

// The fields of an Effect::kPut that come before its columns, in a record of that time.
struct PutHead {
  static PutHead take(ByteReader& in, Timestamp time) {
    PutHead head{take_timestamp(in, time), in.varint(kFromClock | kForcesDeadline | kSetsDeadline | kAppends)};
    if ((head.flags & (kForcesDeadline | kSetsDeadline)) != 0) head.deadline = take_deadline(in);
    return head;
  }

  Timestamp timestamp;
  uint64_t flags;
  std::optional<Deadline> deadline = std::nullopt;
};

// Skips a count, and that many pairs of strings: ranges, or columns with their values.
void skip_pairs(ByteReader& in);

// Takes a record's effects in order, as a WriteBatch::Handler does in LevelDB.
class EffectHandler {
 public:
  virtual ~EffectHandler() = default;
  // An error ends the decoding. The handler may ignore `fields`.
  virtual Status on_effect(const EffectHead& head, EffectFields& fields) = 0;
};

// Hands each effect to `handler`. It fails at the first that is unknown or cut short, by which time the handler has
// seen those before it, and perhaps that one's head. Whether the fields' values make sense is for the handler to check.
Status decode_record(std::string_view record, EffectHandler& handler);

// The head of a record's first effect, without reading any further. Empty if there is none, or if it is cut short.
inline std::optional<EffectHead> first_effect(std::string_view record) {
  ByteReader in(record);
  in.bytes(RecordHeader::kSize);
  const EffectHead head = EffectHead::read(in);
  return in.ok() ? std::optional(head) : std::nullopt;
}

}  // namespace cellar
