#pragma once

#include <array>
#include <optional>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/function_ref.h"
#include "base/status.h"

// The bytes of Cellar's files, as docs/file-format.md describes them: a header, then frames, each of which holds
// entries. This is a stored format: add to it, never change it.
namespace cellar {

// Numbers every entry that a store has logged, from 1.
using Sequence = uint64_t;

constexpr uint32_t kFormatVersion = 2;

// The code of a failure that `cellar check --repair` can deal with.
constexpr std::string_view kDamaged = "DAMAGED";
inline Status damaged(const Status& cause) { return {kDamaged, cause.message()}; }

// Which data a file belongs to.
struct Identity {
  static Identity random();

  std::array<uint8_t, 16> store = {};
};

// Names the entries that one primary made in one term, much as Redis's replication id does. Sequence numbers can be
// compared between stores only within one history.
// Its first bytes are the data's origin. Each history takes them over from the one before, so all copies of the same
// data share them, through any number of failovers and restarts, while a store that starts empty gets others.
using HistoryId = std::array<uint8_t, 20>;
using Origin = uint64_t;
// The history of data that has never been replicated.
constexpr HistoryId kNoHistory = {};
inline Origin origin_of(const HistoryId& id) { return load<Origin>(reinterpret_cast<const char*>(id.data())); }
// A new history for the data that `former` led to.
HistoryId history_after(const HistoryId& former);
// What follows `former` while changes are offered to no replica. It keeps the origin, but its numbers name nothing.
HistoryId unshared_after(const HistoryId& former);
inline bool is_shared(const HistoryId& id) { return id != unshared_after(id); }
inline std::string_view bytes_of(const HistoryId& id) { return {reinterpret_cast<const char*>(id.data()), id.size()}; }
Result<HistoryId> decode_history(std::string_view bytes);

enum class FileKind : uint32_t { kManifest = 1, kSnapshot = 2, kLog = 3, kLedger = 4 };

struct FileHeader {
  static constexpr size_t kSize = 84;

  // A failure's message is worded to follow the file's name.
  static Result<FileHeader> decode(std::string_view bytes);
  std::string encode() const;
  // Seeds the checksums of the file's frames, so that another file's are never taken for its own.
  uint64_t seed() const;

  FileKind kind = FileKind::kLog;
  Identity identity;
  // A log's own number; for a snapshot, the first log that follows it; for the manifest, the newest log.
  uint64_t log_number = 1;
  // A log holds no entry below this, and a snapshot holds the effects of exactly those below it.
  Sequence first_sequence = 1;
  Timestamp created = 0;           // of the file; in the manifest, of the folder
  HistoryId history = kNoHistory;  // a snapshot's, at its cut
  uint32_t version = kFormatVersion;
};

enum class EntryKind : uint8_t {
  kRecord = 1,        // engine/core/effects.h
  kMessage = 2,       // for whoever follows the log, such as a published message for a replica; loading skips it
  kEnd = 3,           // closes a snapshot
  kHistory = 4,       // a HistoryId, which this entry and those after it belong to
  kShardMessage = 5,  // as kMessage, for a shard channel
  kNumbered = 6,      // in an extract of history: a record's number less its frame's first, as a varint, and the record
};

inline void put_entry(Buffer& out, EntryKind kind, std::string_view bytes) {
  char* to = store_varint(store(out.reserve(1 + kMaxVarintSize + bytes.size()), kind), bytes.size());
  out.commit(copy_bytes(to, bytes));
}

// Entries that were written together, under one checksum.
struct Frame {
  static constexpr size_t kHeaderSize = 44;

  // Empties `out`, leaving room for a header. Entries follow, and then seal().
  static void start(Buffer& out) {
    out.clear();
    out.commit(out.reserve(kHeaderSize) + kHeaderSize);
  }
  void seal(Buffer& out, uint64_t seed) const { seal(out.data(), out.size(), seed); }
  void seal(char* frame, size_t size, uint64_t seed) const;

  // The size of the entries after these kHeaderSize bytes, if they are a frame's header.
  static std::optional<uint64_t> body_size(const char* header, uint64_t seed);
  // `bytes` are a header that body_size() accepts, and its body. Nothing if the body is damaged.
  static std::optional<Frame> decode(std::string_view bytes, uint64_t seed);

  // Calls `visit` for each entry of a decoded frame, with its number. False if it comes to one that it cannot read.
  using Visitor = FunctionRef<Status(Sequence, EntryKind, std::string_view)>;
  Result<bool> for_each_entry(Visitor visit) const;

  Sequence first = 0;  // the first entry's number; a snapshot counts its own from 1
  uint64_t count = 0;
  Sequence synced = 0;    // every entry below this was known to be on the disk when the frame was written
  std::string_view body;  // set by decode()
};

}  // namespace cellar
