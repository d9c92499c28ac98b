#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/status.h"

// The engine reports every change as an effect: what happened, with nothing left to chance or to the clock.
// The log, snapshots and replication carry these bytes, so they are a stored format: add to it, never change it.
//
// A record is the effects of one atomic step: its time (8 bytes), its Scope and flag (1 byte), then each effect as
// an Effect byte and the fields listed below. Applying the records in order, each at its own time, gives the same data.
// effect_decoder.h reads them.
// Numbers are varints and strings have a varint size. "Row" is a table's id, a bucket (1 byte) and a key.
namespace cellar {

// Names a table in the log. Never reused: truncating a table gives it a new one.
using TableId = uint64_t;

// How many Redis databases there are at least. Effect::kStart gives an id for each.
constexpr size_t kDatabaseCount = 16;
constexpr size_t kMostDatabases = 16384;

enum class Effect : uint8_t {
  kDefineTable = 1,    // id, name, Schema: creates or alters
  kDropTable = 2,      // id
  kTruncate = 3,       // id, new id: of a table or a database
  kStart = 4,          // next id, highest timestamp that the clock gave, each database's id: empties the engine
  kSwapDatabases = 5,  // number, number
  kCreateIndex = 6,    // id, column, 1 if numeric: builds it from the rows
  kDropIndex = 7,      // id, column
  kReturnClock = 8,    // an earlier time, from which the clock goes on; what had expired by the record's time stays so
  kSetLibrary = 9,     // name, source (empty: deletes it): a library of Redis's functions
  kSetRedisPosition = 10,  // string: Engine::redis_position()
  kStartWithMore = 11,     // the number of databases, and then as kStart
  kSetHistory = 12,        // id, name, seconds (0: none), HistoryStart
  kNoteLoss = 13,          // id: changes nothing, and tells the table's history that an ALTER may have removed versions
  kRenameTable = 14,       // id, name

  kPut = 16,                  // row, timestamp - time (signed), PutFlags, [deadline], count, each: column, value
  kEraseCells = 17,           // row, ranges, since, until. With an empty window it removes only what has expired
  kSetDeadlines = 18,         // row, ranges, deadline (0: none)
  kRestoreCellsFormat1 = 19,  // as kRestoreCells, without `since`
  kEraseRow = 20,             // row: of a table or a database
  // row, count, each: column, deadline, [since + 1], versions, each: timestamp - the one before (signed), value
  kRestoreCells = 21,
  // A snapshot has these around the effects of a row or key that span several records.
  kBeginParts = 24,  // row
  kEndParts = 25,    // row
  // row, column, deadline, [since + 1], timestamp, full size (0: not compressed), stored size, offset, bytes
  kRestoreValue = 26,

  kSetString = 32,       // row, deadline, value
  kSetKeyDeadline = 33,  // row, deadline
  kChangeObject = 34,    // row, Type, the changes as a string (Object::apply)
  kWriteString = 35,     // row, offset, bytes
  kMoveObject = 36,      // row, another row, which takes its value and has no deadline
  kDeriveString = 37,    // row, deadline, Derivation, count, each: 0 if it is empty, or 1 + its bucket and its key
  kKeyEvent = 40,        // row, KeyEvent::Class, name: changes nothing, and is there for replicas to publish
};

// How a table came to keep history under its name.
enum class HistoryStart : uint8_t {
  kNone,     // it did already
  kCreated,  // it is empty, and its definition follows
  kAltered,
  kRenamed,
};

enum class Scope : uint8_t {
  kBucket = 0,  // rows of one bucket, or no effect at all: may be applied beside records of other buckets
  kEngine = 1,  // anything else: apply it alone, under the exclusive lock
};

// The bits of a kPut effect's flags. A deadline follows them if kForcesDeadline or kSetsDeadline is set.
enum PutFlags : uint8_t { kFromClock = 1, kForcesDeadline = 2, kSetsDeadline = 4, kAppends = 8 };

struct RecordHeader {
  static constexpr size_t kSize = 9;
  // The scope's byte holds the Scope in one bit, and these flags in the next.
  static constexpr uint8_t kScopeBit = 1;
  static constexpr uint8_t kDefersExpiry = 2;
  // It takes rows to or from a shard of a cluster, which to users is no change.
  static constexpr uint8_t kMovesRows = 4;

  // Fails if the record is too short or its scope unknown.
  static Result<RecordHeader> of(std::string_view record);

  Timestamp time;
  Scope scope;
  uint8_t bucket;      // of the first effect's row, or 0; under Scope::kBucket, of every row
  bool defers_expiry;  // nothing counts as expired while it is applied; see Context::defer_expiry()
};

// Takes one thread's records.
class EffectSink {
 public:
  virtual ~EffectSink() = default;
  // Whether about `bytes` more can be taken. Asked before a change is made, since none can be undone.
  virtual Status reserve(size_t bytes) = 0;
  // Called under the locks that cover the record's changes, so it must do no I/O.
  virtual void append(std::string_view record) = 0;
};

// Writes the start of an effect on a row.
inline void put_row_effect(Buffer& out, Effect effect, TableId table, uint32_t bucket, std::string_view key) {
  char* to = out.reserve(2 + 2 * kMaxVarintSize + key.size());
  to = store(store_varint(store(to, effect), table), static_cast<uint8_t>(bucket));
  out.commit(copy_bytes(store_varint(to, key.size()), key));
}

// Deadlines in effects: 0 is none.
inline void put_deadline(Buffer& out, Deadline deadline) {
  out.put_varint(deadline == kNever ? 0 : static_cast<uint64_t>(std::max<Deadline>(deadline, 1)));
}
inline Deadline take_deadline(ByteReader& in) {
  const auto deadline = static_cast<Deadline>(in.varint(kNever));
  return deadline == 0 ? kNever : deadline;
}

}  // namespace cellar
