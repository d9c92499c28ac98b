#include "tests/unit/database/fixture.h"

#include "engine/catalog/alterations.h"
#include "engine/catalog/background_jobs.h"
#include "engine/catalog/definitions.h"
#include "engine/catalog/row_moves.h"
#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "engine/tables/row_operations.h"

namespace cellar::test {
namespace {

std::string describe_row(const Table& table, const Bucket& bucket, const Row& row) {
  if (table.is_database()) return fmt::format("{} until {}", string_of(row), deadline_of(row));
  std::string text;
  for_each_column(bucket, row, all_columns(), false, [&](const Column& column) {
    text += fmt::format(" {} until {}", column.name, column.deadline);
    column.for_each({}, false, [&](const Version& version) {
      text += fmt::format(" {}={}", version.timestamp, version.value());
      return true;
    });
    return true;
  });
  return text;
}

Status put_columns(Context& context, RowAddress row, size_t first, size_t count, std::string_view value,
                   Expiry expiry) {
  Query query;
  PutRequest request;
  request.expiry = expiry;
  for (size_t i = first; i < first + count; ++i) request.add(CELLAR_TRY(query.use(fmt::format("f:{}", i))), value);
  return put_row(context, row, query, request).status();
}

void change_key(Context& context, std::mt19937_64& random, const std::string& name, Expiry expiry) {
  Table& database = context.engine().database(random() % 2);
  const RowKey at = database.locate(name);
  const BucketLock lock(context, database.bucket(at));
  Key key(context, database, at, Key::kWrite);
  switch (random() % 4) {
    case 0: key.erase(); break;
    case 1: key.write_string(random() % 20, "patch"); break;
    default: key.set_string(std::to_string(random()), expiry.deadline(context.now()));
  }
}

void change_table(Context& context, std::mt19937_64& random, Table& table) {
  Schema schema = table.schema();
  schema.set({"f", 1 + random() % 3});
  switch (random() % 9) {
    case 0: context.engine().drop(context, table); break;
    case 1: context.engine().truncate(context, table); break;
    case 2: context.engine().swap_databases(context, 0, 1); break;
    case 3:
      static_cast<void>(rename_table(context, std::string(table.name()), fmt::format("t{}", random() % 3), true));
      break;
    case 4:
    case 5: schema.buckets = 1 + random() % 20; [[fallthrough]];
    default: alter_table(context, table, schema);
  }
}

Status change_something(Context& context, std::mt19937_64& random, size_t rows) {
  const std::string name = fmt::format("t{}", random() % 3);
  const std::string key = fmt::format("row{}", random() % rows);
  const Expiry expiry = random() % 4 == 0 ? Expiry{static_cast<int64_t>(random() % 20), true} : Expiry{};
  const uint64_t kind = random() % 100;
  Query query;
  if (kind < 55) {
    const size_t columns = kind == 0 ? 300 : 1 + random() % 3;
    const std::string value(kind == 1 ? 1500 : random() % 40, static_cast<char>('a' + kind % 26));
    return put_columns(context, {name, key}, random() % 4, columns, value, expiry);
  }
  if (kind < 65) return erase_cells(context, {name, key}, query).status();
  if (kind < 70) return expire_columns(context, {name, key}, query, expiry).status();
  if (random() % rows >= 5 || kind < 90) {
    change_key(context, random, key, expiry);
  } else if (Table* table = context.engine().find(name)) {
    change_table(context, random, *table);
  }
  return {};
}

StoreOptions options_for(Instance& instance, FileSystem& files, const StoreSettings& settings, unsigned threads,
                         const std::string& dir) {
  return {dir, settings, threads, &files, &instance.time, [&instance](Severity, std::string_view line) {
            const std::lock_guard lock(instance.reports_mutex);
            instance.reported += fmt::format("{}\n", line);
          }};
}

Status write(Instance& instance, FunctionRef<Status()> change) {
  instance.context.hold(GlobalLock::kExclusive);
  Status outcome = instance.writer.admit({Access::kChange, 1000});
  if (outcome) {
    const Context::AtomicScope transaction(instance.context);
    outcome = change();
  }
  instance.context.release();
  return outcome ? instance.writer.wait_until_safe() : outcome;
}

}  // namespace

std::string contents_of(Engine& engine) {
  Context context(engine);
  context.hold(GlobalLock::kExclusive);
  while (!sweep_tables(context) || !move_rows(context)) {
  }
  std::set<std::string> lines;
  for (const auto& [id, table] : engine.everything()) {
    if (table->is_unpublished()) continue;
    const std::string name = table->is_database() ? std::to_string(table->database_number()) : table->name();
    for (const Family& family : table->schema().families) {
      lines.insert(fmt::format("{} family {} {}\n", name, family.name, family.versions));
    }
    for (Bucket& bucket : table->buckets()) {
      const std::lock_guard lock(bucket.lock);
      const Table& owner = *table;
      const auto visit = [&](Row* row) {
        lines.insert(
            fmt::format("{} {} in {}: {}\n", name, row->key(), bucket.number, describe_row(owner, bucket, *row)));
      };
      for (uint64_t cursor = 0; !bucket.index.empty() && (cursor = bucket.index.scan(cursor, 1000, visit)) != 0;) {
      }
    }
  }
  std::string text;
  for (const std::string& line : lines) text += line;
  return text;
}

Instance::Instance(FileSystem& files, const StoreSettings& settings, unsigned threads, const std::string& dir)
    : store(engine, options_for(*this, files, settings, threads, dir)) {
  engine.removes_expired = false;
  loaded = store.load();
}

Status Instance::put(std::string_view row, std::string_view value) {
  return write(*this, [&] { return put_columns(context, {"t", row}, 0, 1, value, {}); });
}

Status Instance::change(std::mt19937_64& random, size_t rows) {
  time.step_wall(kMicrosPerMilli);
  return write(*this, [&]() -> Status {
    for (int left = random() % 5 == 0 ? 3 : 1; left > 0; --left) CELLAR_TRY(change_something(context, random, rows));
    return {};
  });
}

std::string Instance::reports() {
  const std::lock_guard lock(reports_mutex);
  return reported;
}

Result<std::string> load_image(const FakeDisk::Image& image, unsigned threads) {
  FakeDisk disk(image);
  Instance instance(disk, {}, threads);
  CELLAR_TRY(instance.loaded);
  return instance.contents();
}

}  // namespace cellar::test
