#include "engine/catalog/apply.h"

#include <set>

#include "base/limits.h"
#include "engine/catalog/alterations.h"
#include "engine/core/bucket_lock.h"
#include "engine/core/effect_decoder.h"
#include "engine/redis/key.h"
#include "engine/tables/index_builder.h"
#include "engine/tables/row_writer.h"

namespace cellar {
namespace {

struct NamedRow {
  Table* table;
  RowKey at;
};

// The record may be from a server with more databases.
Table* table_named_by(const Context& context, TableId id) {
  Engine& engine = context.engine();
  if (context.is_exclusive()) engine.add_databases(engine.databases_needed_by(id));
  return engine.table_by_id(id);
}

Result<NamedRow> row_named_by(const Context& context, const EffectHead& head) {
  Table* table = table_named_by(context, head.table);
  if (table == nullptr || head.bucket >= table->schema().buckets) {
    return error("a change names table {} or its bucket {}, which does not exist", head.table, head.bucket);
  }
  if (table->move() != nullptr) return NamedRow{table, table->locate(head.key)};
  return NamedRow{table, {head.key, hash_key(head.key), head.bucket}};
}

// Keeps a bucket locked from one effect to the next, so that a reader sees all of a record within one bucket, or none.
class HeldBucket {
 public:
  void hold(Context& context, Bucket& bucket) {
    if (std::exchange(bucket_, &bucket) != &bucket) lock_.emplace(context, bucket);
  }
  // For an effect that uses several. Only one can be kept for the next effect, so more stay locked only as long as the
  // result.
  BucketLock hold(Context& context, std::span<Bucket* const> in_order) {
    if (in_order.size() == 1) {
      hold(context, *in_order[0]);
      return {context, in_order.first(0)};
    }
    let_go();
    return {context, in_order};
  }
  void let_go() {
    bucket_ = nullptr;
    lock_.reset();
  }

 private:
  const Bucket* bucket_ = nullptr;
  std::optional<BucketLock> lock_;
};

Status apply_move(Context& context, HeldBucket& held, const NamedRow& from, ByteReader& in) {
  const EffectHead target = EffectHead::read_row(Effect::kMoveObject, in);
  if (!in.ok()) return {};
  const NamedRow to = CELLAR_TRY(row_named_by(context, target));
  Bucket* buckets[] = {&from.table->bucket(from.at), &to.table->bucket(to.at)};
  const bool one_bucket = buckets[0] == buckets[1];
  if (!from.table->is_database() || !to.table->is_database() || (one_bucket && from.at.key == to.at.key)) {
    in.fail();
    return {};
  }
  if (std::less<>()(buckets[1], buckets[0])) std::swap(buckets[0], buckets[1]);
  const BucketLock lock = held.hold(context, std::span(buckets, one_bucket ? 1 : 2));
  Key source(context, *from.table, from.at, Key::kWrite);
  if (!source.exists() || source.object() == nullptr) in.fail();
  if (in.ok()) Key(context, *to.table, to.at, Key::kWrite).take_object_of(source);
  return {};
}

void apply_derivation(Context& context, HeldBucket& held, const NamedRow& row, ByteReader& in) {
  Table& database = *row.table;
  if (!database.is_database()) return in.fail();
  const Deadline deadline = take_deadline(in);
  const Derivation derivation{in.byte()};
  std::vector<Key::Source> sources;
  std::vector<size_t> stored;  // the places of those that are not empty
  std::set<Bucket*> buckets = {&database.bucket(row.at)};
  for (uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    RowKey& at = sources.emplace_back().at;
    const auto bucket = static_cast<uint32_t>(in.varint(database.bucket_count()));
    if (bucket == 0) continue;
    at.key = in.string();
    at = {at.key, hash_key(at.key), bucket - 1};
    stored.push_back(sources.size() - 1);
    if (in.ok()) buckets.insert(&database.bucket(at));
  }
  if (!in.ok()) return;
  const std::vector<Bucket*> in_order(buckets.begin(), buckets.end());
  const BucketLock lock = held.hold(context, in_order);
  for (const size_t place : stored) {
    const Key source(context, database, sources[place].at, Key::kPeek);
    if (!source.exists() || source.type() != Type::kString) return in.fail();
    sources[place].text = source.string();
  }
  if (!Key(context, database, row.at, Key::kWrite).derive_string(derivation, sources, deadline)) in.fail();
}

void repeat_event(Context& context, const NamedRow& row, ByteReader& in) {
  const auto kind = in.fixed<KeyEvent::Class>();
  const std::string_view name = in.string();
  if (kind >= KeyEvent::kMiss || !row.table->is_database()) in.fail();
  if (in.ok()) context.engine().key_events().tell({kind, name, row.table->database_number(), row.at.key});
}

Status apply_to_row(Context& context, HeldBucket& held, const EffectHead& head, ByteReader& in) {
  const Effect effect = head.kind;
  const auto [table, at] = CELLAR_TRY(row_named_by(context, head));
  if (effect == Effect::kMoveObject) return apply_move(context, held, {table, at}, in);
  if (effect == Effect::kDeriveString) {
    apply_derivation(context, held, {table, at}, in);
    return {};
  }
  if (effect == Effect::kKeyEvent) {
    repeat_event(context, {table, at}, in);
    return {};
  }
  if (effect == Effect::kBeginParts || effect == Effect::kEndParts) {
    context.engine().partial_loads().count(*table, at, effect == Effect::kBeginParts ? 1 : -1);
    return {};
  }
  held.hold(context, table->bucket(at));
  if (table->is_database()) return Key(context, *table, at, Key::kWrite).apply(effect, in);
  CELLAR_TRY(check_row_key(at.key));
  return RowWriter(context, *table, at).apply(effect, in);
}

Status misfit(TableId id) { return error("a change to table {} does not fit those before it", id); }

Status apply_definition(Context& context, TableId id, ByteReader& in) {
  Engine& engine = context.engine();
  if (id >= Engine::kFurtherDatabaseIds) in.fail();
  const std::string_view name = in.string();
  Schema schema = CELLAR_TRY(Schema::decode(in));
  CELLAR_TRY(check_table_name(name.substr(name.starts_with(Table::kUnpublished) ? 1 : 0)));
  Table* table = engine.table_by_id(id);
  if (table != engine.find_any(name)) return misfit(id);
  if (table != nullptr) {
    schema.history_seconds = table->schema().history_seconds;
    alter_table(context, *table, std::move(schema));
  } else {
    engine.add(context, engine.draft_with_id(id, name, std::move(schema)));
  }
  return {};
}

Status apply_to_index(Context& context, Effect effect, TableId id, ByteReader& in) {
  Engine& engine = context.engine();
  const std::string_view column = in.string();
  const bool numeric = effect == Effect::kCreateIndex && in.varint(1) != 0;
  Table* table = engine.table_by_id(id);
  if (!in.ok() || table == nullptr || column.find('\0') == std::string_view::npos ||
      table->schema().find(family_of(column)) == nullptr) {
    return error("a change to an index of table {} does not fit those before it", id);
  }
  if (effect == Effect::kCreateIndex) {
    // The rows of a large table are left to background work, so that the records after this one need not wait.
    ColumnIndex& index = engine.start_index(context, *table, column, numeric);
    index.is_logged = true;
    Budget budget;
    build_index(context, *table, index, budget);
  } else {
    engine.drop_index(context, *table, column);
  }
  return {};
}

Status apply_to_name(Context& context, Effect effect, TableId id, ByteReader& in) {
  Engine& engine = context.engine();
  Table* table = engine.table_by_id(id);
  if (table == nullptr || table->is_database()) return misfit(id);
  if (effect == Effect::kSetHistory) {
    const HistoryChange change = HistoryChange::take(in);
    if (change.name != table->name()) return misfit(id);
    engine.set_history(context, *table, change.seconds, change.start);
    return {};
  }
  const std::string_view name = in.string();
  CELLAR_TRY(check_table_name(name));
  if (engine.find(name) != nullptr) return misfit(id);
  engine.rename(context, *table, name);
  return {};
}

// Applies an effect on a whole table or on all of them.
Status apply_to_engine(Context& context, Effect effect, TableId id, ByteReader& in) {
  Engine& engine = context.engine();
  switch (effect) {
    case Effect::kDefineTable: return apply_definition(context, id, in);
    case Effect::kDropTable: {
      Table* table = engine.table_by_id(id);
      if (table == nullptr || table->is_database()) return misfit(id);
      engine.drop(context, *table);
      return {};
    }
    case Effect::kTruncate: {
      const TableId new_id = in.varint(Engine::kFurtherDatabaseIds - 1);
      Table* table = table_named_by(context, id);
      if (table == nullptr || engine.table_by_id(new_id) != nullptr) return misfit(id);
      engine.replace_with_empty(*table, new_id);
      return {};
    }
    case Effect::kRenameTable:
    case Effect::kSetHistory: return apply_to_name(context, effect, id, in);
    case Effect::kNoteLoss: return {};
    case Effect::kStart: engine.start_over(context, kDatabaseCount, in); return {};
    case Effect::kStartWithMore: {
      const size_t databases = in.varint(kMostDatabases);
      if (databases < kDatabaseCount) in.fail();
      if (in.ok()) engine.start_over(context, databases, in);
      return {};
    }
    case Effect::kReturnClock: {
      const auto time = static_cast<Timestamp>(in.varint(limits::kTimestamp));
      if (in.ok()) return_clock(context, time);
      return {};
    }
    case Effect::kCreateIndex:
    case Effect::kDropIndex: return apply_to_index(context, effect, id, in);
    case Effect::kSetLibrary: {
      const std::string_view name = in.string();
      const std::string_view source = in.string();
      if (in.ok()) engine.set_library(context, name, source);
      return {};
    }
    case Effect::kSetRedisPosition: engine.set_redis_position(context, in.string()); return {};
    case Effect::kSwapDatabases: {
      const size_t first = in.varint(kMostDatabases - 1);
      const size_t second = in.varint(kMostDatabases - 1);
      engine.add_databases(std::max(first, second) + 1);
      engine.swap_databases(context, first, second);
      return {};
    }
    default: in.fail(); return {};
  }
}

// Makes each change as it is decoded. The functions above leave malformed fields to the decoder, by failing the reader.
class Applier final : public EffectHandler {
 public:
  explicit Applier(Context& context) : context_(context) {}

  Status on_effect(const EffectHead& head, EffectFields& fields) override {
    ByteReader& in = fields.reader();
    if (head.has_row()) return apply_to_row(context_, held_, head, in);
    held_.let_go();
    return apply_to_engine(context_, head.kind, head.table, in);
  }

 private:
  Context& context_;
  HeldBucket held_;
};

}  // namespace

Result<bool> must_apply_alone(const Engine& engine, std::string_view record) {
  if (CELLAR_TRY(RecordHeader::of(record)).scope == Scope::kEngine) return true;
  const std::optional<EffectHead> first = first_effect(record);
  return first && engine.databases_needed_by(first->table) > 0;
}

Status apply_record(Context& context, std::string_view record) {
  const RecordHeader header = CELLAR_TRY(RecordHeader::of(record));
  const Context::Replay replay(context, header);
  Applier applier(context);
  return decode_record(record, applier);
}

void erase_unfinished_rows(Context& context) {
  PartialLoads& loads = context.engine().partial_loads();
  for (const auto& [id, bucket, key] : loads.unfinished()) {
    Table* table = context.engine().table_by_id(id);
    if (table == nullptr) continue;
    const RowKey at{key, hash_key(key), bucket};
    const BucketLock lock(context, table->bucket(at));
    table->is_database() ? void(Key(context, *table, at, Key::kWrite).erase())
                         : RowWriter(context, *table, at).erase_row();
  }
  loads.clear();
}

}  // namespace cellar
