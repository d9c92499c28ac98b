// Whole tables: their definitions, and their feeds of changes.
#include <algorithm>

#include "tools/console/api/handlers.h"
#include "tools/console/core/escapes.h"

namespace cellar::tools::console {
namespace {

constexpr std::string_view kEventsAtOnce = "200";
// A request for changes holds one of the browser's six connections for this long, even if its page has been left.
constexpr std::string_view kMillisToWaitForEvents = "1500";
constexpr size_t kCellsOfEvent = 8;

Json table_json(const std::string& name, const TableDefinition& table) {
  JsonList families;
  for (const FamilyDefinition& family : table.families) {
    families.push_back(Json::object({{"name", family.name},
                                     {"versions", family.versions},
                                     {"minVersions", family.min_versions},
                                     {"ttl", family.ttl},
                                     {"compress", family.compress}}));
  }
  JsonList indexes;
  for (const IndexDefinition& index : table.indexes) {
    indexes.push_back(Json::object({{"column", Json::bytes(index.column)}, {"numeric", index.numeric}}));
  }
  return Json::object({{"name", name},
                       {"rows", table.rows},
                       {"cells", table.cells},
                       {"bytes", table.bytes},
                       {"buckets", table.buckets},
                       {"salt", command_line(salt_words(table.salt))},
                       {"strict", table.strict},
                       {"cache", table.cache},
                       {"spread", table.spread},
                       {"history", table.history},
                       {"families", families},
                       {"indexes", indexes}});
}

}  // namespace

Result<Answer> get_tables(const ApiCall& request) {
  const Reply names = CELLAR_TRY(request.client.call({"CTABLE", "LIST"}));
  JsonList tables;
  for (const Reply& name : names.elements) {
    // It may have been dropped since it was listed.
    const std::optional<TableDefinition> table = CELLAR_TRY(TableDefinition::find(request.client, name.text));
    if (table) tables.push_back(table_json(name.text, *table));
  }
  return Json(tables);
}

Result<Answer> get_table(const ApiCall& request) {
  const std::string name = CELLAR_TRY(request.parameters.required("table"));
  return table_json(name, CELLAR_TRY(TableDefinition::fetch(request.client, name)));
}

Result<Answer> get_changes(const ApiCall& request) {
  const std::string table = CELLAR_TRY(request.parameters.required("table"));
  const std::string position = CELLAR_TRY(request.parameters.required("position"));
  const Reply reply = CELLAR_TRY(
      request.client.call({"CCHANGES", table, position, "COUNT", kEventsAtOnce, "BLOCK", kMillisToWaitForEvents}));
  JsonList events;
  for (const Reply& event : reply.elements.at(1).elements) {
    const std::span cells(event.elements.at(2).elements);
    events.push_back(Json::object({{"kind", event.elements[0].text},
                                   {"key", Json::bytes(event.elements[1].text)},
                                   {"cells", cells_json(cells.first(std::min(cells.size(), kCellsOfEvent)))},
                                   {"more", cells.size() > kCellsOfEvent}}));
  }
  return Json::object({{"position", reply.elements[0].text}, {"events", events}});
}

}  // namespace cellar::tools::console
