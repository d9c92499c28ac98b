#pragma once

#include <optional>

#include "engine/core/context.h"
#include "engine/core/partial_save.h"
#include "engine/redis/derivation.h"
#include "engine/redis/key_row.h"

namespace cellar {

// Whether a key that has a deadline had expired when the clock last returned, if the sweep has yet to reach it.
inline bool expired_before_return(const Table& database, const Row& row) {
  return !database.is_swept(row) && database.had_passed(deadline_of(row), row.rules_mark);
}

inline bool has_expired(const Table& database, const Row& row, Timestamp now) {
  return row.has_deadline && (has_passed(deadline_of(row), now) || expired_before_return(database, row));
}

// Sweeps a key that has not expired: a hash loses the fields that had when the clock returned. Every copy of the data
// does that by itself, so nothing is reported. Returns the row, or null if it has gone.
[[gnu::noinline]] Row* sweep_fields(Context& context, Table& database, const RowKey& at, Row* row);

// How a key has been used, as far as another server has said.
struct KeyUsage {
  std::optional<uint64_t> idle_seconds;
  std::optional<uint8_t> frequency;
};

// One Redis key, to read or change while its bucket is locked. A key that has expired is missing. Each change reports
// itself as an effect, and apply() makes the same change from the effect.
// A change invalidates the views that it has returned, and every other Key for the same key.
class Key {
 public:
  enum Intent : uint8_t {
    kRead,
    kPeek,  // a read that does not count as a use of the key
    kWrite,
  };

  // Whether ChangeListeners, and so WATCH and client-side caching, hear of a change.
  enum Audience : uint8_t { kHeard, kUnheard };

  // `at.key` must not point into the row.
  Key(Context& context, Table& database, const RowKey& at, Intent intent)
      : context_(context), table_(database), bucket_(database.bucket(at)), at_(at), row_(bucket_.find(at)) {
    if (row_ != nullptr && has_expired(table_, *row_, context.expiry_time())) expire(intent);
    if (row_ != nullptr && row_->kind == Row::kObject && !table_.is_swept(*row_)) [[unlikely]] {
      row_ = sweep_fields(context, database, at, row_);
    }
    if (intent == kRead) ++bucket_.reads;
    if (row_ == nullptr || intent == kPeek || !context.counts_uses) return;
    note_use();
    row_->count_use();
  }

  const Table& database() const { return table_; }
  const RowKey& at() const { return at_; }
  Reclaimer* reclaimer() const { return bucket_.reclaimer; }
  bool exists() const { return row_ != nullptr; }
  // These need the key to exist; string() also needs it to be one.
  const Row& row() const { return *row_; }
  Type type() const { return type_of(*row_); }
  std::string_view string() const { return string_of(*row_); }
  const Object* object() const { return object_of(*row_); }
  // kNever when it has none, or is missing.
  Deadline deadline() const { return row_ != nullptr ? deadline_of(*row_) : kNever; }

  // Replaces whatever is there. `value` must not point into this key's own.
  void set_string(std::string_view value, Deadline deadline);
  struct Source {
    RowKey at;
    std::string_view text;  // empty if it is missing
  };
  // As set_string(), for a string that is computed from keys of this database, among which this one may be. Their
  // buckets are locked. Returns false, having changed nothing, if they do not suit.
  bool derive_string(Derivation derivation, std::span<const Source> sources, Deadline deadline);
  // Overwrites part of a string, which is created, or lengthened with zeros, as needed.
  void write_string(size_t offset, std::string_view bytes);
  // Lets `edit` make any number of changes to a string, which are one effect. Returns whether it made any.
  class StringEditor;
  bool edit_string(FunctionRef<void(StringEditor&)> edit);
  // Replaces whatever is there, deadline and all, with a collection; or with nothing, if that is spent.
  void set_object(std::unique_ptr<Object> object);
  // The key must exist.
  void set_deadline(Deadline deadline);
  // Removes some of a hash's fields that have expired, and raises the events. Among them are any of every `step`th of
  // `names`, so that a write to those need not know the time. The rest may be many, and are left for readers to pass
  // over. Unless the caller is a write, it needs Context::may_remove_expired().
  void expire_fields(std::span<const std::string_view> names = {}, size_t step = 1);
  // For eviction and OBJECT, so it is not logged. The key must exist.
  void set_usage(const KeyUsage& usage);
  // Returns whether it existed.
  bool erase();
  // Raises a keyspace event. The key raises "new" and "expired" by itself.
  void notify(KeyEvent::Class kind, std::string_view name) const { context_.notify(kind, name, table_, at_); }
  // Lets `change` work on the key's collection, which must be of `type` if it exists and otherwise starts empty.
  // `change` describes what it does in the buffer, for Object::apply; writing nothing there means that nothing changed.
  // Returns whether anything did.
  bool change(Type type, FunctionRef<void(Object&, Buffer&)> change, Audience audience = kHeard);
  template <typename Collection, typename Change>
  bool change(const Change& typed, Audience audience = kHeard) {
    const auto untyped = [&](Object& object, Buffer& changes) { typed(static_cast<Collection&>(object), &changes); };
    return change(Collection::kType, untyped, audience);
  }
  // Makes this key a copy of another, which exists, deadline and all.
  void copy_from(const Key& source);
  // The same, but the other key goes, and it takes O(1).
  void move_from(Key& source);
  // The part of that which kMoveObject repeats. The source must hold an Object.
  void take_object_of(Key& source);

  Status apply(Effect effect, ByteReader& in);

 private:
  void expire(Intent intent);
  void note_use() { store(row_->body(), static_cast<uint32_t>(context_.now() / kMicrosPerSecond)); }
  // Reshapes or creates the row, keeping its object or the first `keep` bytes of its string. Returns where the value
  // goes.
  char* reshape(Row::Kind kind, size_t value_size, Deadline deadline, size_t keep);
  // Leaves the row as a string of no meaning.
  std::unique_ptr<Object> take_object();
  // Call when the first deadline among the key's fields may have changed.
  void track_fields(Deadline before, Deadline after);
  void report_changes(Type type, std::string_view changes, Audience audience = kHeard);
  // These three change a string without reporting it.
  void store_string(std::string_view value, Deadline deadline);
  void overwrite_string(size_t offset, std::string_view bytes);
  void splice_string(size_t offset, size_t removed, std::string_view bytes);
  void report_string(std::string_view value, Deadline deadline);
  void apply_string_edits(ByteReader& edits);
  [[gnu::noinline]] void store_long_string(std::string_view value, Deadline deadline);
  void store_object(std::unique_ptr<Object> object, Deadline deadline);

  Context& context_;
  Table& table_;
  Bucket& bucket_;
  RowKey at_;
  Row* row_;
};

// A missing key is an empty string, and the first change creates it. The bytes given must not point into the string.
class Key::StringEditor {
 public:
  // Valid until the next change.
  std::string_view text() const { return key_.exists() ? key_.string() : std::string_view(); }
  // As write_string().
  void write(size_t offset, std::string_view bytes) { splice(offset, bytes.size(), bytes); }
  // Puts the bytes in place of `removed` others, which must be there unless they are as many.
  void splice(size_t offset, size_t removed, std::string_view bytes);

 private:
  friend class Key;
  StringEditor(Key& key, Buffer& edits) : key_(key), edits_(edits) {}

  Key& key_;
  Buffer& edits_;
};

// Appends the effects that recreate a key just as it is stored. It calls `after_chunk` after each of those that fill a
// collection.
void describe_key(TableId database, uint32_t bucket, const Row& row, Buffer& out, FunctionRef<void()> after_chunk);
// The same for a running snapshot, which instead saves a large key in parts.
void save_key(const SavedRow& saved, const Row& row, Buffer& out);

}  // namespace cellar
