#pragma once

#include "tools/tables/definition.h"
#include "tools/transfer/records/records.h"
#include "tools/transfer/versions/key_census.h"
#include "tools/transfer/versions/loss_check.h"

namespace cellar::tools::transfer {

// The arguments of `cellar import`. Empty means not given.
struct ImportRequest {
  std::string table;
  std::string file;
  std::string key;
  DesignFlags design;
  bool dry_run = false;
  bool accept_loss = false;

  // How the file is read.
  std::string format;
  std::string encoding;
  uint64_t skip = 0;
  std::string separator;
  std::string quotes;
  std::string header;
  uint64_t header_line = 0;
  Words keep;
  Words drop;

  // What is made of a record.
  std::string family;
  Words columns;
  Words omit;
  Words text;
  Words number;
  std::string locale;
  std::string time_column;
  std::string time_unit;
  std::string time_format;

  // For a dump.
  bool replace = false;
  bool merge = false;
};

// Reports and counts the records that were not imported.
class Refusals {
 public:
  // A dry run lists them all; a real one only the first. `place` is what numbers the records.
  Refusals(bool list_all, std::string_view place) : list_all_(list_all), place_(place) {}

  void add(uint64_t line, std::string_view why);
  uint64_t count() const { return count_; }
  // A failure unless there were none.
  Status verdict() const;

 private:
  bool list_all_;
  std::string_view place_;
  uint64_t count_ = 0;
};

// The table, if it exists. Fails if it has another design than the flags ask for.
Result<std::optional<TableDefinition>> find_table(Client& client, const ImportRequest& request);
// Creates the table as `wanted` and the design flags say, or gives the `existing` one the families that it lacks.
Status prepare_table(Client& client, const ImportRequest& request, const std::optional<TableDefinition>& existing,
                     const TableDefinition& wanted);

// Fails if any of the file's versions would be lost, unless --accept-loss was given: it then returns what to tell.
Result<Words> judge_losses(const Losses& losses, const ImportRequest& request, std::string_view place);
// Whether the server refused a write because its family's TTL has passed.
bool is_past_ttl(const Reply& reply);

Status import_records(const Endpoint& server, const ImportRequest& request, LineReader& lines, RecordSource& source);
// The dump's header is the line of that number.
Status restore_dump(const Endpoint& server, const ImportRequest& request, LineReader& lines, uint64_t header_line);

}  // namespace cellar::tools::transfer
