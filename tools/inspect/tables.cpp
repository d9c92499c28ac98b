#include <fmt/format.h>

#include "tools/cli/text_table.h"
#include "tools/inspect/tools.h"
#include "tools/tables/definition.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

// The name, and the options that differ from the defaults.
std::string describe_family(const FamilyDefinition& family) {
  const FamilyDefinition usual;
  std::string text = family.name;
  if (family.versions != usual.versions) {
    text += " VERSIONS " + (family.versions == 0 ? "ALL" : std::to_string(family.versions));
  }
  if (family.min_versions != usual.min_versions) text += fmt::format(" MINVERSIONS {}", family.min_versions);
  if (family.ttl != usual.ttl) text += fmt::format(" TTL {}", family.ttl);
  if (family.compress != usual.compress) text += " COMPRESS " + family.compress;
  return text;
}

void add_table_line(const std::string& name, const TableDefinition& table, TextTable& list) {
  Words options;
  if (table.strict) options.emplace_back("STRICT");
  if (table.cache) options.emplace_back("CACHE");
  if (!table.spread) options.emplace_back("SPREAD no");
  if (table.history > 0) options.push_back(fmt::format("HISTORY {}", table.history));
  Words families;
  for (const FamilyDefinition& family : table.families) families.push_back(describe_family(family));
  Words indexes;
  for (const IndexDefinition& index : table.indexes) indexes.push_back(index.column + (index.numeric ? " NUM" : ""));
  const auto joined = [](const Words& words, std::string_view separator) {
    return fmt::format("{}", fmt::join(words, separator));
  };
  for (const std::string& field :
       {name, std::to_string(table.rows), std::to_string(table.cells), format_bytes(static_cast<uint64_t>(table.bytes)),
        std::to_string(table.buckets), joined(salt_words(table.salt), " "), joined(options, ", "),
        joined(families, ", "), joined(indexes, ", ")}) {
    list.add(for_terminal(field));
  }
}

Status list_tables(const Endpoint& server) {
  constexpr size_t kWidestAligned = 60;
  Client client = CELLAR_TRY(Client::connect(server));
  const Reply names = CELLAR_TRY(client.call({"CTABLE", "LIST"}));
  if (names.elements.empty()) {
    fmt::print(stderr, "There are no tables, or none that this user may read\n");
    return {};
  }
  const Words headings = {"table", "rows", "cells", "memory", "buckets", "salt", "options", "families", "indexes"};
  TextTable list(headings.size(), kWidestAligned);
  for (const std::string& heading : headings) list.add(heading);
  for (const Reply& name : names.elements) {
    // It may have been dropped meanwhile.
    const std::optional<TableDefinition> table = CELLAR_TRY(TableDefinition::find(client, name.text));
    if (table) add_table_line(name.text, *table, list);
  }
  std::string text;
  list.write(text);
  return write_out(text);
}

}  // namespace

Tool tables_tool() {
  return {
      .name = "tables",
      .summary = "List the tables, with their size and design",
      .notes = "A family's options are shown where they are not the defaults.\n",
      .example = "cellar tables",
      .run = list_tables,
  };
}

}  // namespace cellar::tools
