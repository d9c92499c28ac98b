#include "persistence/rdb/key_batch.h"

#include <map>

#include "base/text.h"
#include "engine/core/bucket_lock.h"

namespace cellar::rdb {

std::string show_key(std::string_view name, uint64_t database) {
  return fmt::format("key '{}' of database {}", printable(name), database);
}

Status explain_fault(const Status& cause, uint64_t offset, std::string_view key, bool is_in_key) {
  if (cause.code() == kUnsupported) {
    return is_in_key ? error("has {}, and {}", key, cause.message()) : error("cannot be loaded: {}", cause.message());
  }
  const std::string_view place = key.empty() ? "" : is_in_key ? ", in " : ", after ";
  return error("is damaged at byte {}{}{}: {}", offset, place, key, cause.message());
}

void KeyBatch::take(Input& in, Tag tag, std::string_view name, uint64_t database, const Prefix& prefix) {
  Entry entry{tag, database, in.offset(), prefix, {taken_.size(), name.size()}};
  taken_.append(name);
  entry.bytes_at = taken_.size();
  // A string is always simple, so what is built here is an object.
  if (!Value::copy_if_simple(in, tag, taken_)) entry.object = Value::read(in, tag, version_).object;
  if (in.ok()) entries_.push_back(std::move(entry));
}

Status KeyBatch::fault_in(const Entry& entry, const Status& cause, uint64_t offset) const {
  return explain_fault(cause, entry.offset + offset, show_key(entry.name.in(taken_), entry.database), true);
}

Status KeyBatch::load(Engine* engine, const FileOptions& options) {
  CELLAR_TRY(build_all());
  if (engine == nullptr) return {};
  CELLAR_TRY(add_all(*engine, options.keeps_expired));
  return options.on_record ? describe_all(engine->clock().now(), options) : Status();
}

Status KeyBatch::build_all() {
  Input in(taken_.view());
  for (Entry& entry : entries_) {
    if (entry.object != nullptr) continue;
    in.bytes(entry.bytes_at - in.offset());
    Value value = Value::read(in, entry.tag, version_);
    if (!in.ok()) return fault_in(entry, in.status(), in.offset() - entry.bytes_at);
    entry.object = std::move(value.object);
    entry.string = {strings_.size(), value.string.size()};
    strings_.append(value.string);
  }
  return {};
}

// One bucket at a time, so that threads seldom meet and the index's cache misses can overlap.
Status KeyBatch::add_all(Engine& engine, bool keeps_expired) {
  constexpr size_t kAhead = 8;
  Context context(engine);
  context.hold(GlobalLock::kShared);
  const Context::Replay unlogged(context, {context.now(), Scope::kBucket, 0, true});
  std::map<Bucket*, std::vector<std::pair<RowKey, Entry*>>> by_bucket;
  for (Entry& entry : entries_) {
    // Old versions of Redis could leave a collection with nothing in it.
    if (entry.object != nullptr && entry.object->is_spent()) continue;
    if (!keeps_expired && has_passed(entry.prefix.deadline, context.now())) continue;
    const Table& database = engine.database(entry.database);
    const RowKey at = database.locate(entry.name.in(taken_));
    by_bucket[&database.bucket(at)].emplace_back(at, &entry);
  }
  for (const auto& [bucket, keys] : by_bucket) {
    const BucketLock lock(context, *bucket);
    for (size_t i = 0; i < keys.size(); ++i) {
      if (i + kAhead < keys.size()) bucket->index.prefetch_slot(keys[i + kAhead].first.hash);
      const auto& [at, entry] = keys[i];
      Key key(context, engine.database(entry->database), at, Key::kWrite);
      if (key.exists()) return fault_in(*entry, error("the key comes twice"), 0);
      Value{std::move(entry->object), entry->string.in(strings_)}.move_to(
          key, std::max<Deadline>(entry->prefix.deadline, 1));
      key.set_usage(entry->prefix.usage);
      added_.push_back({key.database().id(), at.bucket, &key.row()});
    }
  }
  return {};
}

// A record has keys of one bucket, so that the parts of a large one are loaded in order.
Status KeyBatch::describe_all(Timestamp now, const FileOptions& options) const {
  Buffer record;
  record.put_fixed(now);
  record.put_byte(RecordHeader::kScopeBit | RecordHeader::kDefersExpiry);
  Status outcome;
  const auto end_record = [&] {
    if (outcome && record.size() > RecordHeader::kSize) outcome = options.on_record(record.view());
    record.truncate(RecordHeader::kSize);
  };
  const auto end_if_full = [&] {
    if (record.size() >= RunningSnapshot::kRecordBytes) end_record();
  };
  uint32_t last_bucket = 0;
  for (const auto& [database, bucket, row] : added_) {
    std::exchange(last_bucket, bucket) != bucket ? end_record() : end_if_full();
    const Object* object = object_of(*row);
    if (object == nullptr || object->bytes() <= PartialSave::kLargestWhole) {
      describe_key(database, bucket, *row, record, [] {});
      continue;
    }
    put_row_effect(record, Effect::kBeginParts, database, bucket, row->key());
    describe_key(database, bucket, *row, record, end_if_full);
    put_row_effect(record, Effect::kEndParts, database, bucket, row->key());
  }
  end_record();
  return outcome ? outcome : error("cannot be saved in Cellar's format: {}", outcome.message());
}

}  // namespace cellar::rdb
