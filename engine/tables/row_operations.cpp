#include "engine/tables/row_operations.h"

#include <bitset>

#include "base/text.h"
#include "engine/core/bucket_lock.h"
#include "engine/core/memory_limit.h"
#include "engine/tables/index_entries.h"
#include "engine/tables/row_writer.h"
#include "engine/tables/ttl_check.h"

namespace cellar {
namespace {

// The table that a write goes to, and what the write would have to create. Nothing is created until create().
class WriteTarget {
 public:
  // `for_history` is as in Schema::default_family.
  explicit WriteTarget(bool for_history = false) : for_history_(for_history) {}

  // `columns` come from query.use().
  Status open(Context& context, std::string_view name, const Query& query, std::span<const std::string_view> columns) {
    table_ = CELLAR_TRY(open_table(context, name, query));
    for (const std::string_view family : query.families) {
      if (table_ == nullptr || table_->schema().find(family) == nullptr) return plan(context, name, columns);
    }
    return {};
  }

  Table& table() const { return *table_; }

  Status create(Context& context) { return missing_ ? create_missing(context) : Status(); }

 private:
  struct Missing {
    Schema schema;
    std::shared_ptr<Table> table;
  };
  struct Delete {
    [[gnu::noinline]] void operator()(Missing* missing) const { delete missing; }
  };

  // The query's families include those that are only tested or deleted from, which a write does not create.
  [[gnu::noinline]] Status plan(const Context& context, std::string_view name,
                                std::span<const std::string_view> columns) {
    for (const std::string_view column : columns) {
      const std::string_view family = family_of(column);
      if (table_ != nullptr && table_->schema().find(family) != nullptr) continue;
      if (!context.is_exclusive()) return Status::retry_exclusively();
      if (!missing_) missing_.reset(new Missing{table_ != nullptr ? table_->schema() : Schema()});
      if (missing_->schema.find(family) != nullptr) continue;
      missing_->schema.set(missing_->schema.default_family(family, for_history_));
      CELLAR_TRY(missing_->schema.check());
    }
    if (table_ != nullptr) return {};
    missing_->table = CELLAR_TRY(context.engine().draft(name, missing_->schema));
    table_ = missing_->table.get();
    return {};
  }

  [[gnu::noinline]] Status create_missing(Context& context) {
    if (context.engine().own_slots) {
      context.wanted_definition.reset(new Context::Definition{table_->name(), missing_->schema});
      return error("in a cluster, a transaction or a script cannot create a table or a family; use CTABLE {} {} first",
                   missing_->table ? "CREATE" : "ALTER", table_->name());
    }
    if (missing_->table) {
      context.engine().add(context, missing_->table);
    } else {
      context.engine().redefine(context, *table_, std::move(missing_->schema));
    }
    return {};
  }

  bool for_history_;
  Table* table_ = nullptr;
  std::unique_ptr<Missing, Delete> missing_;
};

bool are_in_order(std::span<const std::string_view> names) {
  for (size_t i = 1; i < names.size(); ++i) {
    if (compare_bytes(names[i - 1], names[i]) >= 0) return false;
  }
  return true;
}

[[gnu::noinline]] void sort_columns(PutRequest& request) {
  auto& names = request.names;
  struct Given {
    std::string_view name;
    std::string_view value;
    size_t place;
  };
  thread_local std::vector<Given> given;
  given.clear();
  for (size_t i = 0; i < names.size(); ++i) given.push_back({names[i], request.values[i], i});
  std::sort(given.begin(), given.end(), [](const Given& a, const Given& b) {
    const int order = compare_bytes(a.name, b.name);
    return order != 0 ? order < 0 : a.place > b.place;
  });
  names.clear();
  request.values.clear();
  for (const Given& column : given) {
    if (names.empty() || !same_bytes(names.back(), column.name)) request.add(column.name, column.value);
  }
}

[[gnu::noinline]] bool is_allowed(const RowWriter& writer, const Query& query) {
  return writer.view().passes(query.predicates);
}

// Gives `put` a timestamp that makes it the newest in each of its columns, not counting those in `deleted`.
Status stamp(const RowWriter& writer, const Bucket& bucket, const RangeSet* deleted, RowWriter::Put& put) {
  put.timestamp = writer.next_stamp();
  put.from_clock = true;
  for (size_t i = 0; i < put.names.size() && put.timestamp <= bucket.highest_given; ++i) {
    if (deleted != nullptr && deleted->contains(put.names[i])) continue;
    const auto newest = writer.view().newest(put.names[i]);
    if (!newest || newest->version.timestamp < put.timestamp) continue;
    put.timestamp = newest->version.timestamp + 1;
    put.from_clock = false;
  }
  if (put.timestamp <= limits::kTimestamp) return {};
  return error("a column already has the highest timestamp, {}, so no write can be newer; delete it or give TS",
               limits::kTimestamp);
}

[[gnu::noinline]] Status check_not_aged_out(const Table& table, const RowWriter::Put& put, Timestamp now) {
  for (size_t i = 0; table.ages() && i < put.names.size(); ++i) {
    const Family* family = table.schema().find(family_of(put.names[i]));
    if (family != nullptr && family->ttl_seconds > 0 && family->min_versions == 0 &&
        put.timestamp < now - family->ttl_seconds * kMicrosPerSecond) {
      return error("TS {} is already past the TTL of family '{}'; timestamps are microseconds since 1970",
                   put.timestamp, family->name);
    }
  }
  return {};
}

Status check_indexed(const Table& table, const RowWriter::Put& put) {
  for (size_t i = 0; !table.indexes().empty() && i < put.names.size(); ++i) {
    if (const ColumnIndex* index = table.working_index_on(put.names[i])) {
      CELLAR_TRY(check_indexed_value(*index, put.values[i]));
    }
  }
  return {};
}

Status compute(CellChange& change, std::optional<std::string_view> old, Arena& arena) {
  switch (change.kind) {
    case CellChange::kPut: change.value = change.operand; break;
    case CellChange::kIncrement:
      change.sum = CELLAR_TRY(increment(old, change.integer));
      change.value = arena.copy(IntegerText(change.sum));
      break;
    case CellChange::kIncrementFloat: change.value = arena.copy(CELLAR_TRY(increment_float(old, change.real))); break;
    case CellChange::kAppend: change.value = arena.copy(old.value_or(""), change.operand); break;
  }
  return {};
}

// Some changes to a row, in the order of their columns. Reused, it allocates nothing.
class Mutation {
 public:
  Status sort(std::span<const CellChange> changes) {
    changes_.clear();
    names_.clear();
    for (const CellChange& change : changes) changes_.push_back(&change);
    std::sort(changes_.begin(), changes_.end(), [](const auto* a, const auto* b) { return a->name < b->name; });
    for (const CellChange* change : changes_) {
      if (!names_.empty() && names_.back() == change->name) {
        return error("column '{}' is written twice; give each column one change",
                     printable(written_name(change->name)));
      }
      names_.push_back(change->name);
    }
    return {};
  }

  std::span<const std::string_view> names() const { return names_; }

  // One put treats all its columns' deadlines alike, and an append is a put of its own, so this may take several.
  void write(RowWriter& writer, const RowWriter::Put& stamped, Deadline deadline) {
    for (const bool sets_deadline : {true, false}) {
      const auto put = [&](std::span<const std::string_view> columns, std::span<const std::string_view> values,
                           std::optional<std::string_view> appended) {
        writer.put({.names = columns,
                    .values = values,
                    .timestamp = stamped.timestamp,
                    .from_clock = stamped.from_clock,
                    .deadline = sets_deadline ? std::optional(deadline) : std::nullopt,
                    .appended = appended});
      };
      together_.clear();
      for (const CellChange* change : changes_) {
        if (change->sets_deadline != sets_deadline) continue;
        change->kind == CellChange::kAppend ? put({&change->name, 1}, {&change->value, 1}, change->operand)
                                            : together_.add(change->name, change->value);
      }
      if (!together_.names.empty()) put(together_.names, together_.values, std::nullopt);
    }
  }

 private:
  std::vector<const CellChange*> changes_;
  std::vector<std::string_view> names_;
  PutRequest together_;
};

// Counts a read of the row, whose bucket is locked.
RowView view_to_read(Context& context, const Table& table, Bucket& bucket, const RowKey& at) {
  bucket.count_read();
  table.hot_rows.note(bucket, at.key, HotRows::kRead, context.now());
  Row* found = bucket.find(at);
  if (found != nullptr && table.schema().cache && context.counts_uses) found->count_use();
  return {context, table, bucket, found};
}

// Runs a change that creates nothing.
Result<std::optional<RowCount>> change_existing(Context& context, const RowAddress& row, const Query& query,
                                                FunctionRef<RowCount(RowWriter&)> change) {
  CELLAR_TRY(check_row_key(row.key));
  Table* table = CELLAR_TRY(open_table(context, row.table, query));
  const RowKey at = table != nullptr ? context.locate(*table, row.key) : RowKey();
  if (table == nullptr || table->find_bucket(at.bucket) == nullptr) {
    return RowView(context).passes(query.predicates) ? std::optional(RowCount()) : std::nullopt;
  }
  const BucketLock lock(context, table->bucket(at));
  table->hot_rows.note(table->bucket(at), at.key, HotRows::kWrite, context.now());
  RowWriter writer(context, *table, at);
  return is_allowed(writer, query) ? std::optional(change(writer)) : std::nullopt;
}

}  // namespace

Result<Table*> open_table(Context& context, std::string_view name, const Query& query) {
  Table* table = context.find(name);
  if (table == nullptr) {
    CELLAR_TRY(check_table_name(name));
  } else if (table->schema().strict) {
    for (const std::string_view family : query.families) {
      if (table->schema().find(family) != nullptr) continue;
      return error("table '{0}' is STRICT and has no family '{1}'; to add it, say CTABLE ALTER {0} FAMILY {1}", name,
                   family);
    }
  }
  return table;
}

CELLAR_FLATTEN Status read_row(Context& context, const RowAddress& row, const Query& query,
                               FunctionRef<Status(const RowView&)> read) {
  CELLAR_TRY(check_row_key(row.key));
  const Table* table = CELLAR_TRY(open_table(context, row.table, query));
  if (table == nullptr) return read(RowView(context));
  const RowKey at = context.locate(*table, row.key);
  Bucket* bucket = table->bucket_to_read(at.bucket);
  if (bucket == nullptr) return read(RowView(context));
  BucketReadLock lock(context);
  lock.add({&bucket, 1}, BucketReadLock::kFind);
  return read(view_to_read(context, *table, *bucket, at));
}

Status read_rows(Context& context, std::string_view name, std::span<const std::string_view> keys, const Query& query,
                 FunctionRef<bool(const RowView&)> read) {
  CELLAR_ASSERT(keys.size() <= kMostRowsReadAtOnce);
  for (const std::string_view key : keys) CELLAR_TRY(check_row_key(key));
  const Table* table = CELLAR_TRY(open_table(context, name, query));
  if (table == nullptr) {
    for (size_t i = 0; i < keys.size() && read(RowView(context));) ++i;
    return {};
  }
  thread_local std::vector<RowKey> places;
  places.clear();
  std::bitset<limits::kBuckets> wanted;
  for (const std::string_view key : keys) wanted.set(places.emplace_back(table->locate(key)).bucket);

  Bucket* buckets[limits::kBuckets];
  BucketReadLock lock(context);
  const size_t locked = lock.take_existing(*table, wanted, buckets, BucketReadLock::kFind);
  std::bitset<limits::kBuckets> held;
  for (const Bucket* bucket : std::span(buckets, locked)) held.set(bucket->number);

  for (const RowKey& at : places) {
    if (held[at.bucket]) table->bucket(at).index.prefetch_slot(at.hash);
  }
  for (const RowKey& at : places) {
    if (held[at.bucket]) prefetch(table->bucket(at).index.likely_item(at.hash), 2 * kCacheLine);
  }
  for (const RowKey& at : places) {
    Bucket* bucket = table->bucket_to_read(at.bucket);
    if (!read(held[at.bucket] ? view_to_read(context, *table, *bucket, at) : RowView(context))) break;
  }
  return {};
}

CELLAR_FLATTEN Result<std::optional<Timestamp>> put_row(Context& context, const RowAddress& row, const Query& query,
                                                        PutRequest& request) {
  CELLAR_TRY(check_row_key(row.key));
  CELLAR_ASSERT(!request.names.empty());
  if (!are_in_order(request.names)) sort_columns(request);
  WriteTarget target(request.timestamp.has_value());
  CELLAR_TRY(target.open(context, row.table, query, request.names));
  Table& table = target.table();
  const RowKey at = context.locate(table, row.key);
  const BucketLock lock(context, table.bucket(at));
  RowWriter writer(context, table, at);

  const RangeSet* deleted = query.columns.is_all() ? nullptr : &query.columns;
  RowWriter::Put put{request.names, request.values, request.timestamp.value_or(0)};
  if (!request.keep_deadlines) put.deadline = request.expiry.deadline(context.now());
  CELLAR_TRY(check_indexed(table, put));
  if (request.timestamp) CELLAR_TRY(check_not_aged_out(table, put, context.now()));
  if (!query.predicates.empty() && !is_allowed(writer, query)) return std::optional<Timestamp>();
  if (!request.timestamp) CELLAR_TRY(stamp(writer, table.bucket(at), deleted, put));

  CELLAR_TRY(target.create(context));
  if (deleted != nullptr) writer.erase(*deleted, {});
  writer.put(put);
  TtlCheck::after_write(context, table, at, put.names);
  return std::optional(put.timestamp);
}

Result<CellChange> CellChange::make(Kind kind, std::string_view name, std::string_view operand) {
  CellChange change{kind, name, operand};
  if (kind == kIncrement) {
    const std::optional<int64_t> delta = parse_integer(operand);
    if (!delta) return not_an_integer();
    change.integer = *delta;
  } else if (kind == kIncrementFloat) {
    const std::optional<long double> delta = parse_float(operand);
    if (!delta) return not_a_float();
    change.real = *delta;
  }
  return change;
}

Result<std::optional<Timestamp>> mutate_row(Context& context, const RowAddress& row, Query& query,
                                            std::span<CellChange> changes, Expiry expiry, size_t longest) {
  CELLAR_TRY(check_row_key(row.key));
  CELLAR_ASSERT(!changes.empty());
  thread_local Mutation mutation;
  CELLAR_TRY(mutation.sort(changes));
  WriteTarget target;
  CELLAR_TRY(target.open(context, row.table, query, mutation.names()));
  Table& table = target.table();
  const RowKey at = context.locate(table, row.key);
  const BucketLock lock(context, table.bucket(at));
  RowWriter writer(context, table, at);
  for (const CellChange& change : changes) {
    if (change.kind == CellChange::kPut) CELLAR_TRY(check_indexed(table, {{&change.name, 1}, {&change.operand, 1}}));
  }
  if (!query.predicates.empty() && !is_allowed(writer, query)) return std::optional<Timestamp>();

  const RangeSet* deleted = query.columns.is_all() ? nullptr : &query.columns;
  size_t joined = 0;
  for (CellChange& change : changes) {
    const bool reads = change.kind != CellChange::kPut && (deleted == nullptr || !deleted->contains(change.name));
    std::optional<RowView::Newest> newest;
    if (reads) newest = writer.view().newest(change.name);
    if (change.kind == CellChange::kAppend) {
      const size_t size = (newest ? newest->version.length() : 0) + change.operand.size();
      if (size > longest) return error("string exceeds maximum allowed size (proto-max-bulk-len)");
      CELLAR_TRY(check_room(context, joined += size, "the new version"));
    }
    change.sets_deadline = !newest;
    CELLAR_TRY(compute(change, newest ? std::optional(newest->version.value()) : std::nullopt, query.arena));
    CELLAR_TRY(check_indexed(table, {{&change.name, 1}, {&change.value, 1}}));
  }
  RowWriter::Put put{.names = mutation.names()};
  CELLAR_TRY(stamp(writer, table.bucket(at), deleted, put));

  CELLAR_TRY(target.create(context));
  if (deleted != nullptr) writer.erase(*deleted, {});
  mutation.write(writer, put, expiry.deadline(context.now()));
  TtlCheck::after_write(context, table, at, put.names);
  return std::optional(put.timestamp);
}

Result<std::optional<RowCount>> erase_cells(Context& context, const RowAddress& row, const Query& query) {
  return change_existing(context, row, query, [&](RowWriter& writer) {
    if (query.columns.is_all() && query.window == TimeWindow()) return writer.erase_all();
    return writer.erase(query.columns, query.window);
  });
}

Result<std::optional<RowCount>> expire_columns(Context& context, const RowAddress& row, const Query& query,
                                               Expiry expiry) {
  return change_existing(context, row, query, [&](RowWriter& writer) {
    return writer.set_deadlines(query.columns, expiry.deadline(context.now()));
  });
}

}  // namespace cellar
