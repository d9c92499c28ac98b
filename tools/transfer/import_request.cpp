#include "tools/transfer/import_request.h"

#include <unistd.h>

#include "tools/tables/output.h"

namespace cellar::tools::transfer {
namespace {

constexpr uint64_t kMostListed = 100;

}  // namespace

void Refusals::add(uint64_t line, std::string_view why) {
  if (++count_ > kMostListed && !list_all_) return;
  // On a terminal the progress bar has the line.
  fmt::print(stderr, "{}{} {}: {}\n", isatty(STDERR_FILENO) == 1 ? "\r\x1b[K" : "", place_, line, why);
}

Status Refusals::verdict() const {
  if (count_ == 0) return {};
  return error("{} {} refused{}", count_, count_ == 1 ? "record was" : "records were",
               count_ > kMostListed && !list_all_ ? "; the first are listed above, and --dry-run lists more" : "");
}

Result<std::optional<TableDefinition>> find_table(Client& client, const ImportRequest& request) {
  std::optional<TableDefinition> existing = CELLAR_TRY(TableDefinition::find(client, request.table));
  if (!existing) return existing;
  const TableDefinition asked = CELLAR_TRY(request.design.applied_to(*existing));
  if (asked.buckets != existing->buckets || salt_words(asked.salt) != salt_words(existing->salt)) {
    return error("table '{}' already has {}; --salt and --buckets need a new table, so name another or drop this one",
                 request.table, describe_design(*existing));
  }
  return existing;
}

Status prepare_table(Client& client, const ImportRequest& request, const std::optional<TableDefinition>& existing,
                     const TableDefinition& wanted) {
  if (!existing) return CELLAR_TRY(request.design.applied_to(wanted)).create(client, request.table);
  Words missing;
  for (const FamilyDefinition& family : wanted.families) {
    if (existing->family(family.name) == nullptr) family.append_to(missing);
  }
  if (missing.empty()) return {};
  missing.insert(missing.begin(), {"CTABLE", "ALTER", request.table});
  return call(client, missing).status();
}

Result<Words> judge_losses(const Losses& losses, const ImportRequest& request, std::string_view place) {
  Words notes;
  const auto judge = [&](const Loss& loss, const std::string& cause, const std::string& remedy) -> Status {
    if (!loss) return {};
    const std::string amount = counted(loss.count, "version");
    if (!request.accept_loss) {
      return error(
          "{} of the file would be lost, the first at {} {}, since {}. Nothing was written; {}, or say --accept-loss",
          amount, place, loss.line, cause, remedy);
    }
    notes.push_back(fmt::format("Warning: {} lost, the first at {} {}, since {}", amount, place, loss.line, cause));
    return {};
  };
  const auto alter = [&](const Loss& loss, std::string_view option) {
    return fmt::format("run CTABLE ALTER {} FAMILY {} {}", request.table, loss.family.name, option);
  };
  const auto& [replaced, past_limit, past_ttl, hidden] = losses;
  CELLAR_TRY(judge(replaced, fmt::format("{} {} has the same key and time", place, replaced.other_line),
                   "add a field or {#} to --key"));
  CELLAR_TRY(judge(past_limit,
                   fmt::format("family '{}' keeps {} of a column", past_limit.family.name,
                               counted(static_cast<uint64_t>(past_limit.family.versions), "version")),
                   alter(past_limit, "VERSIONS ALL")));
  CELLAR_TRY(judge(past_ttl,
                   fmt::format("family '{}' has a TTL of {} seconds", past_ttl.family.name, past_ttl.family.ttl),
                   alter(past_ttl, "TTL 0")));
  return notes;
}

bool is_past_ttl(const Reply& reply) { return reply.text.find("already past the TTL") != std::string::npos; }

}  // namespace cellar::tools::transfer
