#include "cluster/portable.h"

#include <vector>

#include "engine/catalog/apply.h"
#include "engine/core/bucket_lock.h"

namespace cellar::cluster {
namespace {

TableId portable_id_of_database(size_t number) {
  return number < kDatabaseCount ? number : Engine::kFurtherDatabaseIds + number;
}

void start_moved_record(Buffer& record, Timestamp time, uint8_t flags) {
  record.clear();
  record.put_fixed(time);
  record.put_byte(flags | RecordHeader::kMovesRows);
}

// Gives the effects of portable records this engine's ids and buckets, and applies them.
class ParcelLoader final : EffectHandler {
 public:
  ParcelLoader(Writer& writer, const SlotSet& slots)
      : writer_(writer), engine_(writer.context().engine()), slots_(slots) {
    for (const auto& [id, table] : engine_.everything()) {
      tables_[table->is_database() ? portable_id_of_database(table->database_number()) : table->schema().contents] =
          table.get();
    }
  }

  Status load(std::string_view record) {
    const RecordHeader header = CELLAR_TRY(RecordHeader::of(record));
    start_moved_record(local_, header.time, header.defers_expiry ? RecordHeader::kDefersExpiry : 0);
    erasure_.clear();
    CELLAR_TRY(decode_record(record, *this));
    if (erasure_.empty()) return {};
    Status applied = writer_.apply_moved(local_.view());
    if (applied) return {};
    // The part that was applied is in no log, so the row must go.
    local_.truncate(RecordHeader::kSize);
    local_.append(erasure_.view());
    CELLAR_TRY(writer_.apply_moved(local_.view()));
    return applied;
  }

 private:
  Status on_effect(const EffectHead& head, EffectFields& fields) override {
    const std::optional<std::string_view> bytes = fields.bytes();
    if (!bytes) return {};
    const bool is_first = erasure_.empty();
    if (!CELLAR_TRY(add_row(head, true))) return {};
    if (is_first) first_key_ = head.key;
    if (head.key != first_key_) return error("a parcel's record is of several rows");
    if (head.kind != Effect::kMoveObject) {
      local_.append(*bytes);
      return {};
    }
    ByteReader in(*bytes);
    local_.data()[sizeof(Timestamp)] |= RecordHeader::kScopeBit;
    return CELLAR_TRY(add_row(EffectHead::read_row(head.kind, in), false)) ? Status()
                                                                           : error("a key moves to no database");
  }

  // Returns false if its table has gone.
  Result<bool> add_row(const EffectHead& head, bool starts_effect) {
    if (!head.has_row()) return error("a parcel changes more than rows");
    if (const size_t needed = engine_.databases_needed_by(head.table); needed > 0) {
      return error("this node has no database {}; give all nodes the same setting databases", needed - 1);
    }
    const auto found = tables_.find(head.table);
    if (found == tables_.end()) return false;
    const Table& table = *found->second;
    if (!slots_.has(table.slot_of_row(head.key))) return error("a parcel has a row of another slot");
    const uint32_t bucket = table.move() != nullptr ? table.final_bucket(head.key) : table.locate(head.key).bucket;
    const size_t start = local_.size();
    put_row_effect(local_, head.kind, table.id(), bucket, head.key);
    if (!starts_effect) local_.replace(start, sizeof(Effect), {});
    if (erasure_.empty() || !starts_effect) put_row_effect(erasure_, Effect::kEraseRow, table.id(), bucket, head.key);
    return true;
  }

  Writer& writer_;
  Engine& engine_;
  const SlotSet& slots_;
  std::map<TableId, const Table*> tables_;
  Buffer local_;
  Buffer erasure_;  // the effects that remove the record's rows
  std::string_view first_key_;
};

}  // namespace

Result<SnapshotContents> SnapshotContents::of(std::string_view header) {
  const std::optional<EffectHead> first = first_effect(header);
  if (!first || (first->kind != Effect::kStart && first->kind != Effect::kStartWithMore)) {
    return error("the snapshot does not start with its tables");
  }
  Engine engine;
  Context context(engine);
  context.hold(GlobalLock::kExclusive);
  CELLAR_TRY(apply_record(context, header));
  SnapshotContents contents{catalog_of(engine)};
  for (const auto& [name, source] : engine.libraries().sources()) contents.libraries[name] = *source;
  for (const auto& [name, table] : engine.tables()) contents.ids[name] = table->id();
  for (size_t number = 0; number < engine.database_count(); ++number) {
    contents.database_ids.push_back(engine.database(number).id());
  }
  return contents;
}

RowExporter::RowExporter(const SnapshotContents& source, const Catalog& destination) {
  for (size_t number = 0; number < source.database_ids.size(); ++number) {
    destinations_[source.database_ids[number]] = {portable_id_of_database(number)};
  }
  for (const auto& [name, id] : source.ids) {
    if (!destination.contains(name)) continue;
    const Schema& schema = destination.at(name).schema;
    destinations_[id] = {schema.contents, std::make_shared<Schema>(schema)};
  }
}

Result<RowExporter> RowExporter::of_shard(std::string_view header) {
  // Reading the header as if it were in the log also finds the copies that are not published yet.
  RowExporter exporter(CELLAR_TRY(SnapshotContents::of(header)), {});
  Buffer unneeded;
  CELLAR_TRY(exporter.rewrite(header, unneeded));
  exporter.follows_log_ = true;
  return exporter;
}

Status RowExporter::rewrite(std::string_view record, Buffer& out) {
  out.clear();
  out.append(record.substr(0, RecordHeader::kSize));
  rewritten_ = &out;
  return decode_record(record, *this);
}

Status RowExporter::split(std::string_view record, const SlotSet& slots, Take take) {
  header_ = record.substr(0, RecordHeader::kSize);
  rewritten_ = nullptr;
  slots_ = &slots;
  take_ = &take;
  return decode_record(record, *this);
}

const RowExporter::Destination* RowExporter::destination_of(TableId id) {
  if (const auto found = destinations_.find(id); found != destinations_.end()) return &found->second;
  return id >= Engine::kFurtherDatabaseIds ? &(destinations_[id] = {id}) : nullptr;
}

Status RowExporter::follow_catalog(const EffectHead& head, std::string_view fields) {
  if (head.kind == Effect::kDefineTable) {
    ByteReader in(fields);
    in.string();
    const auto schema = std::make_shared<Schema>(CELLAR_TRY(Schema::decode(in)));
    if (schema->identity != 0) destinations_[head.table] = {schema->contents, schema};
    return {};
  }
  // The receiver changes its tables by itself. It has no other way to hear of these.
  const Destination* table = head.has_table() ? destination_of(head.table) : nullptr;
  const bool is_flush = head.kind == Effect::kTruncate && table != nullptr && table->schema == nullptr;
  const bool is_unknown_to_receiver = is_flush || head.kind == Effect::kReturnClock || head.kind == Effect::kSetLibrary;
  return follows_log_ && is_unknown_to_receiver ? error("keys were flushed, or the functions or the clock changed")
                                                : Status();
}

Status RowExporter::write_effect(const EffectHead& head, const Destination& to, std::string_view fields, Buffer& out) {
  put_row_effect(out, head.kind, to.id, head.bucket, head.key);
  if (head.kind == Effect::kMoveObject) {
    ByteReader in(fields);
    const Destination* other = destination_of(in.varint());
    if (other == nullptr) return error("a key moves to an unknown database");
    out.put_varint(other->id);
    fields = in.rest();
  }
  out.append(fields);
  return {};
}

Status RowExporter::on_effect(const EffectHead& head, EffectFields& fields) {
  const std::optional<std::string_view> bytes = fields.bytes();
  if (!bytes || head.kind == Effect::kKeyEvent) return {};
  if (!head.has_row()) return follow_catalog(head, *bytes);
  const Destination* to = destination_of(head.table);
  if (to == nullptr) return {};
  if (rewritten_ != nullptr) return write_effect(head, *to, *bytes, *rewritten_);
  const HashSlot slot = to->schema ? to->schema->slot_of_row(head.key) : slot_of(head.key);
  if (!slots_->has(slot)) return {};

  // A row's columns and versions each stand alone, unless a value itself is in parts.
  const bool may_be_part = head.kind == Effect::kBeginParts || (!parts_.empty() && head.kind != Effect::kRestoreCells);
  const std::pair row(head.table, may_be_part ? std::string(head.key) : std::string());
  if (head.kind != Effect::kBeginParts && !(may_be_part && parts_.contains(row))) {
    scratch_.clear();
    scratch_.append(header_);
    CELLAR_TRY(write_effect(head, *to, *bytes, scratch_));
    return (*take_)(slot, scratch_.view());
  }
  Parts& parts = parts_[row];
  if (parts.record.empty()) parts.record.append(header_);
  CELLAR_TRY(write_effect(head, *to, *bytes, parts.record));
  parts.open += (head.kind == Effect::kBeginParts ? 1 : 0) - (head.kind == Effect::kEndParts ? 1 : 0);
  return parts.open > 0 ? Status() : (*take_)(slot, parts_.extract(row).mapped().record.view());
}

Status load_parcel(Writer& writer, std::string_view parcel, const SlotSet& slots) {
  ParcelLoader loader(writer, slots);
  for (ByteReader in(parcel); !in.done();) CELLAR_TRY(loader.load(in.string()));
  return {};
}

Result<bool> SlotPurge::run_slice(Writer& writer) {
  constexpr size_t kRowsInSlice = 512;
  Context& context = writer.context();
  const auto next = context.engine().everything().lower_bound(table_.id);
  if (next == context.engine().everything().end()) return true;
  const Table& table = *next->second;
  if (table.handle() != table_ || table.layout() != layout_) {
    table_ = table.handle();
    layout_ = table.layout();
    cursor_ = bucket_ = 0;
  }
  const std::optional<HashSlot> home = table.schema().home_slot;
  if (bucket_ >= table.bucket_count() || (home && !slots_.has(*home))) {
    table_ = {table.id() + 1};
    return false;
  }
  // A row could pass from a bucket that is still to come into one that is done.
  if (table.move() != nullptr) return false;

  Buffer record;
  start_moved_record(record, context.now(), 0);
  if (Bucket* bucket = table.find_bucket(bucket_)) {
    context.let_waiters_pass(*bucket);
    const BucketLock lock(context, *bucket);
    cursor_ = bucket->index.scan_some(cursor_, kRowsInSlice, [&](const Row* row) {
      if (slots_.has(table.slot_of_row(row->key())))
        put_row_effect(record, Effect::kEraseRow, table.id(), bucket_, row->key());
    });
  }
  if (cursor_ == 0) ++bucket_;
  if (record.size() == RecordHeader::kSize) return false;
  CELLAR_TRY(writer.admit({Access::kChange, record.size()}));
  CELLAR_TRY(writer.apply_moved(record.view()));
  return false;
}

}  // namespace cellar::cluster
