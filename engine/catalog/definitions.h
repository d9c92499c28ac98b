#pragma once

#include "engine/catalog/evictor.h"
#include "engine/tables/survey.h"
#include "engine/tables/ttl_check.h"

// Creating and altering tables and their indexes, by name. Each checks the whole change before it makes any, and needs
// the exclusive lock. A job needs that only for the slice that makes its change, and otherwise returns
// Status::retry_exclusively() from it. The global lock may be released between slices; a slice returns whether it was
// the last.
namespace cellar {

Status history_needs_log();
Status value_too_long_to_index(std::string_view column);

// Null when it is missing. The global lock may be shared.
Result<Table*> named_table(const Engine& engine, std::string_view name);
Result<Table*> existing_table(const Engine& engine, std::string_view name);

// False if the table exists, and is then left as it is.
Result<bool> create_table(Context& context, std::string_view name, const SchemaChange& change);

// The table keeps its HISTORY, unless one that it replaces had some. What was kept stays with the old name.
Result<Table*> rename_table(Context& context, std::string_view from, std::string_view to, bool replaces);

// Whether a job makes its change, or ends once it knows that it could.
enum class JobMode : uint8_t { kChange, kOnlyCheck };

// Changes a table's definition. It first lets any earlier sweep end and finds what the change would cost, and
// afterwards sweeps the rows, and moves them if their layout has changed.
class AlterJob {
 public:
  AlterJob(std::string_view table, SchemaChange change, JobMode mode = JobMode::kChange)
      : table_(table), change_(std::move(change)), mode_(mode) {}

  Result<bool> run_slice(Context& context);
  bool has_altered() const { return altered_.has_value(); }

 private:
  Result<bool> survey(Context& context, const Table& table, const Schema& schema, Budget& budget);

  std::string table_;
  SchemaChange change_;
  JobMode mode_;
  std::optional<Survey> survey_;
  TtlCheck ttl_check_;
  uint64_t alterations_ = 0;  // the table's, as the survey found them or the change left them
  size_t growth_ = 0;
  std::optional<TableHandle> altered_;
  Evictor evictor_;
};

// Adds an index, unless one of the same type exists. It first finds how much memory the entries will take, and
// afterwards adds them.
class IndexJob {
 public:
  // The column is as users write it.
  IndexJob(std::string_view table, std::string_view column, bool numeric, JobMode mode = JobMode::kChange)
      : table_(table), column_(column), numeric_(numeric), mode_(mode) {}

  Result<bool> run_slice(Context& context);

 private:
  // Returns whether the index is there now.
  Result<bool> start(Context& context, Budget& budget);
  bool survey(Context& context, const Table& table, Budget& budget);

  std::string table_;  // looked up afresh for each slice, since TRUNCATE replaces it
  std::string column_;
  bool numeric_;
  JobMode mode_;
  std::string name_;  // of the column, inside the engine
  std::optional<Survey> survey_;
  size_t growth_ = 0;
  std::shared_ptr<void> interest_;  // see ColumnIndex::awaited; null until the index is there
  Evictor evictor_;
};

// Returns whether there was one.
Result<bool> drop_index(Context& context, std::string_view table, std::string_view column);

}  // namespace cellar
