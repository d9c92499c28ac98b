#include "tools/transfer/import_request.h"

#include <unistd.h>

namespace cellar::tools {
namespace {

constexpr uint64_t kMostListed = 100;

}  // namespace

void Refusals::add(uint64_t line, std::string_view why) {
  if (++count_ > kMostListed && !list_all_) return;
  // On a terminal the progress bar has the line.
  fmt::print(stderr, "{}line {}: {}\n", isatty(STDERR_FILENO) == 1 ? "\r\x1b[K" : "", line, why);
}

Status Refusals::verdict() const {
  if (count_ == 0) return {};
  return error("{} {} refused{}", count_, count_ == 1 ? "record was" : "records were",
               count_ > kMostListed && !list_all_ ? "; the first are listed above, and --dry-run lists more" : "");
}

Result<TableDefinition> prepare_table(Client& client, const ImportRequest& request, const TableDefinition& wanted) {
  std::optional<TableDefinition> existing = CELLAR_TRY(TableDefinition::find(client, request.table));
  if (!existing) {
    CELLAR_TRY(CELLAR_TRY(request.design.applied_to(wanted)).create(client, request.table));
    return TableDefinition::fetch(client, request.table);
  }
  const TableDefinition asked = CELLAR_TRY(request.design.applied_to(*existing));
  if (asked.buckets != existing->buckets || salt_words(asked.salt) != salt_words(existing->salt)) {
    return error("table '{}' already has {}; --salt and --buckets need a new table, so name another or drop this one",
                 request.table, describe_design(*existing));
  }
  return std::move(*existing);
}

}  // namespace cellar::tools
