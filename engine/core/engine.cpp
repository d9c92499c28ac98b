#include "engine/core/engine.h"

#include <algorithm>

#include "base/limits.h"
#include "engine/core/bucket_lock.h"
#include "engine/core/column_index.h"

namespace cellar {
namespace {

void encode_definition(const Table& table, Buffer& out) {
  out.put_varint(table.id());
  out.put_string(table.name());
  table.schema().encode(out);
}

// The sweep after an ALTER logs nothing. It also takes what has expired and is still stored, which active expiry may
// have put off for a while.
bool may_lose_versions(const Table& table, const Schema& after, Timestamp now) {
  constexpr int64_t kLongestPutOff = 60 * kMicrosPerSecond;
  return after.keeps_less_than(table.schema()) ||
         (table.changes_limits(after) && table.next_expiry.time() <= now + kLongestPutOff);
}

}  // namespace

Engine::Engine(TimeSource& time) : clock_(time), databases_(kDatabaseCount) {
  for (size_t number = 0; number < kDatabaseCount; ++number) start_database(number, number);
}

void Engine::add_databases(size_t count) {
  for (size_t number = databases_.size(); number < count; ++number) {
    databases_.emplace_back();
    start_database(number, kFurtherDatabaseIds + number);
  }
  database_count_ = databases_.size();
}

Table* Engine::find(std::string_view name) const {
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : found->second.get();
}

bool Engine::has_data() const {
  return !libraries_.sources().empty() || std::any_of(by_id_.begin(), by_id_.end(), [](const auto& entry) {
    return !entry.second->is_database() || BucketStats::of(*entry.second).rows > 0;
  });
}

Table* Engine::table_by_id(TableId id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second.get();
}

Table* Engine::table(TableHandle handle) const {
  Table* found = table_by_id(handle.id);
  return found != nullptr && found->handle() == handle ? found : nullptr;
}

Result<std::shared_ptr<Table>> Engine::draft(std::string_view name, Schema schema) const {
  CELLAR_TRY(check_table_name(name));
  CELLAR_TRY(schema.check());
  CELLAR_TRY(check_room_for_table());
  return draft_with_id(next_id_, name, std::move(schema));
}

Status Engine::check_room_for_table() const {
  if (tables_.size() < max_tables) return {};
  return error("there are already {} tables; drop one, or raise max-tables", tables_.size());
}

std::shared_ptr<Table> Engine::draft_unpublished(Schema schema) const {
  return draft_with_id(next_id_, Table::kUnpublished + std::to_string(next_id_), std::move(schema));
}

std::shared_ptr<Table> Engine::draft_with_id(TableId id, std::string_view name, Schema schema) const {
  return std::make_shared<Table>(id, std::string(name), std::move(schema), stamp_floor_);
}

void Engine::add(Context& context, std::shared_ptr<Table> table) {
  const Context::AtomicScope scope(context);
  listeners_.notify({Effect::kDefineTable, *table});
  if (Buffer* out = context.report(Effect::kDefineTable)) encode_definition(*table, *out);
  if (const int64_t seconds = table->schema().history_seconds; seconds > 0) {
    // History keeps the effects from here on, so the definition comes again.
    set_history(context, *table, seconds, HistoryStart::kCreated);
    if (Buffer* out = context.report(Effect::kDefineTable)) encode_definition(*table, *out);
  }
  install(std::move(table));
}

void Engine::redefine(Context& context, Table& table, Schema schema) {
  const Context::AtomicScope scope(context);
  listeners_.notify({Effect::kDefineTable, table});
  const int64_t former_history = table.schema().history_seconds;
  const int64_t history = std::exchange(schema.history_seconds, former_history);
  const bool may_lose = former_history > 0 && may_lose_versions(table, schema, context.now());
  if (!schema.has_layout_of(table.schema())) start_move(context, table, schema);
  table.redefine(std::move(schema), context.now());
  if (table.buckets_to_sweep > 0) may_have_sweeps = true;
  if (Buffer* out = context.report(Effect::kDefineTable)) encode_definition(table, *out);
  if (Buffer* out = may_lose ? context.report(Effect::kNoteLoss) : nullptr) out->put_varint(table.id());
  if (history != former_history) {
    set_history(context, table, history, former_history == 0 ? HistoryStart::kAltered : HistoryStart::kNone);
  }
}

void Engine::start_move(Context& context, Table& table, const Schema& schema) {
  std::string last;
  for (Bucket& bucket : table.buckets()) {
    const BucketLock lock(context, bucket);
    bucket.update_order();
    if (!bucket.order.empty()) last = std::max<std::string_view>(last, bucket.order.at(bucket.order.size() - 1)->key());
  }
  table.start_move(schema, std::move(last));
  may_have_moves = true;
}

void Engine::drop(Context& context, Table& table) {
  const Context::AtomicScope scope(context);
  listeners_.notify({Effect::kDropTable, table});
  if (Buffer* out = context.report(Effect::kDropTable)) out->put_varint(table.id());
  listing_of(table).erase(table.name());
  retire(table);
}

void Engine::truncate(Context& context, Table& table) {
  const Context::AtomicScope scope(context);
  if (Buffer* out = context.report(Effect::kTruncate)) {
    out->put_varint(table.id());
    out->put_varint(next_id_);
  }
  replace_with_empty(table, next_id_);
}

void Engine::clear(Context& context) {
  const Context::AtomicScope scope(context);
  for (const Tables* listing : {&tables_, &unpublished_}) {
    while (!listing->empty()) drop(context, *listing->begin()->second);
  }
  for (size_t number = 0; number < database_count(); ++number) {
    if (BucketStats::of(database(number)).rows > 0) truncate(context, database(number));
  }
}

void Engine::swap_databases(Context& context, size_t a, size_t b) {
  const Context::AtomicScope scope(context);
  for (const size_t number : {a, b}) listeners_.notify({Effect::kSwapDatabases, database(number)});
  std::swap(databases_[a], databases_[b]);
  for (const size_t number : {a, b}) {
    databases_[number]->database_number_ = number;
    listeners_.notify({Effect::kSwapDatabases, database(number)});
  }
  if (Buffer* out = context.report(Effect::kSwapDatabases)) {
    out->put_varint(a);
    out->put_varint(b);
  }
}

void Engine::set_library(Context& context, std::string_view name, std::string_view source) {
  const Context::AtomicScope scope(context);
  if (Buffer* out = context.report(Effect::kSetLibrary)) {
    out->put_string(name);
    out->put_string(source);
  }
  libraries_.set(std::string(name), source);
}

void Engine::drop_libraries(Context& context) {
  const Context::AtomicScope scope(context);
  while (!libraries_.sources().empty()) set_library(context, libraries_.sources().begin()->first, {});
}

void Engine::set_redis_position(Context& context, std::string_view position) {
  const Context::AtomicScope scope(context);
  if (Buffer* out = context.report(Effect::kSetRedisPosition)) out->put_string(position);
  redis_position_ = position;
}

void Engine::install(std::shared_ptr<Table> table) {
  if (table->id() < kFurtherDatabaseIds) next_id_ = std::max(next_id_, table->id() + 1);
  table->join(reclaimer_, next_expiry, memory_);
  (table->is_database() ? databases_[table->database_number()] : listing_of(*table)[table->name()]) = table;
  by_id_[table->id()] = std::move(table);
}

void Engine::start_database(size_t number, TableId id) {
  auto table = std::make_shared<Table>(id, "", Schema(), 0);
  table->database_number_ = number;
  install(std::move(table));
}

void Engine::replace_with_empty(Table& table, TableId id) {
  listeners_.notify({Effect::kTruncate, table});
  auto empty = std::make_shared<Table>(id, table.name(), table.schema(), highest_stamp(table));
  empty->database_number_ = table.database_number();
  empty->history_started = table.history_started;
  for (const auto& old : table.indexes()) {
    if (old->state == ColumnIndex::kFailed) continue;
    ColumnIndex& index = empty->add_index(old->column, old->numeric);
    if (!old->is_logged) continue;
    index.is_logged = true;
    for (const Bucket& bucket : empty->buckets()) index.part(bucket.number).build_cursor.reset();
    index.state = ColumnIndex::kReady;
  }
  install(std::move(empty));
  retire(table);
}

void Engine::retire(Table& table) {
  stamp_floor_ = highest_stamp(table);
  table.sweep_room.release();
  for (const auto& index : table.indexes()) index->room.release();
  memory_ -= static_cast<int64_t>(BucketStats::of(table).bytes);
  table.leave();
  reclaimer_.discard(std::move(by_id_.extract(table.id()).mapped()));
}

Timestamp Engine::highest_stamp(const Table& table) const {
  Timestamp highest = stamp_floor_;
  for (const Bucket& bucket : table.buckets()) {
    highest = std::max(highest, *std::max_element(bucket.stamps.begin(), bucket.stamps.end()));
  }
  return highest;
}

void Engine::describe(Buffer& out, FunctionRef<bool(const Table&)> wanted, bool only_tables) const {
  Timestamp highest = stamp_floor_;
  for (const auto& [name, table] : tables_) highest = std::max(highest, highest_stamp(*table));
  const bool has_more = database_count() > kDatabaseCount;
  out.put_fixed(has_more ? Effect::kStartWithMore : Effect::kStart);
  if (has_more) out.put_varint(database_count());
  out.put_varint(next_id_);
  out.put_varint(static_cast<uint64_t>(highest));
  for (const auto& database : databases_) out.put_varint(database->id());
  if (!only_tables && !redis_position_.empty()) {
    out.put_fixed(Effect::kSetRedisPosition);
    out.put_string(redis_position_);
  }
  for (const auto& [name, source] : libraries_.sources()) {
    if (only_tables) break;
    out.put_fixed(Effect::kSetLibrary);
    out.put_string(name);
    out.put_string(*source);
  }
  for (const auto& [id, table] : by_id_) {
    if (table->is_database() || !wanted(*table)) continue;
    out.put_byte(static_cast<uint8_t>(Effect::kDefineTable));
    encode_definition(*table, out);
    if (table->schema().history_seconds > 0) {
      out.put_fixed(Effect::kSetHistory);
      encode_history(*table, HistoryStart::kNone, out);
    }
    for (const auto& index : table->indexes()) {
      if (!index->is_logged) continue;
      out.put_byte(static_cast<uint8_t>(Effect::kCreateIndex));
      out.put_varint(table->id());
      index->encode(out);
    }
  }
}

void Engine::start_over(Context& context, size_t databases, ByteReader& in) {
  add_databases(databases);
  // Ids and times come from the history that is being loaded, whatever this engine had reached.
  clear(context);
  drop_libraries(context);
  redis_position_.clear();
  partial_loads_.clear();
  for (const auto& database : databases_) retire(*database);
  next_id_ = in.varint(kHighestId);
  stamp_floor_ = static_cast<Timestamp>(in.varint(limits::kTimestamp));
  set_clock(context, context.now());
  for (size_t number = 0; number < database_count(); ++number) {
    const TableId id = number < databases ? in.varint(kHighestId) : kFurtherDatabaseIds + number;
    if (table_by_id(id) != nullptr) in.fail();
    start_database(number, in.ok() ? id : next_id_);
  }
}

}  // namespace cellar
