#include "tools/tables/definition.h"

#include "base/number.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

// Takes the text up to the next space off the front.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

TableDefinition from_info(const Reply& info) {
  TableDefinition table{.buckets = field_of(info, "buckets").integer,
                        .strict = field_of(info, "strict").integer != 0,
                        .cache = field_of(info, "cache").integer != 0,
                        .spread = field_of(info, "spread").integer != 0,
                        .history = field_of(info, "history").integer,
                        .rows = field_of(info, "rows").integer,
                        .cells = field_of(info, "cells").integer,
                        .bytes = field_of(info, "bytes").integer};
  const std::vector<Reply>& salt = field_of(info, "salt").elements;
  if (salt.size() > 1) {
    table.salt.kind = salt.size() > 2 ? Salt::Kind::kFields : Salt::Kind::kPrefix;
    table.salt.count = static_cast<uint64_t>(parse_integer(salt[1].text).value_or(0));
    if (salt.size() > 2) table.salt.delimiters = salt[2].text;
  }
  const std::vector<Reply>& families = field_of(info, "families").elements;
  for (size_t i = 0; i + 1 < families.size(); i += 2) {
    const Reply& options = families[i + 1];
    table.families.push_back({families[i].text, field_of(options, "versions").integer,
                              field_of(options, "minversions").integer, field_of(options, "ttl").integer,
                              field_of(options, "compress").text});
  }
  const std::vector<Reply>& indexes = field_of(info, "indexes").elements;
  for (size_t i = 0; i + 1 < indexes.size(); i += 2) {
    table.indexes.push_back({indexes[i].text, indexes[i + 1].text == "num"});
  }
  return table;
}

}  // namespace

Result<Reply> call(Client& client, const Words& words) {
  return client.call(std::vector<std::string_view>(words.begin(), words.end()));
}

const Reply& field_of(const Reply& map, std::string_view name) {
  static const Reply kNull;
  for (size_t i = 0; i + 1 < map.elements.size(); i += 2) {
    if (map.elements[i].text == name) return map.elements[i + 1];
  }
  return kNull;
}

void FamilyDefinition::append_to(Words& command) const {
  command.insert(command.end(),
                 {"FAMILY", name, "VERSIONS", versions == 0 ? "ALL" : std::to_string(versions), "MINVERSIONS",
                  std::to_string(min_versions), "TTL", std::to_string(ttl), "COMPRESS", compress});
}

Result<std::optional<TableDefinition>> TableDefinition::find(Client& client, const std::string& table) {
  const Result<Reply> info = client.call({"CTABLE", "INFO", table});
  if (info) return std::optional(from_info(*info));
  const std::string_view why = info.status().message();
  if (why.find("ERR no such table") != std::string_view::npos) return std::optional<TableDefinition>();
  if (why.find("ERR unknown command") != std::string_view::npos) {
    return error("the server has no tables, so it is not Cellar; say where Cellar is with -h and -p, -s or -u");
  }
  return info.status();
}

Result<TableDefinition> TableDefinition::fetch(Client& client, const std::string& table) {
  std::optional<TableDefinition> found = CELLAR_TRY(find(client, table));
  if (!found) return error("there is no table '{}'; CTABLE LIST names those that there are", printable(table));
  return std::move(*found);
}

Status TableDefinition::create(Client& client, const std::string& table) const {
  Words command = {"CTABLE", "CREATE", table, "BUCKETS", std::to_string(buckets), "SALT"};
  for (std::string& word : salt_words(salt)) command.push_back(std::move(word));
  command.insert(command.end(), {"STRICT", strict ? "yes" : "no", "CACHE", cache ? "yes" : "no"});
  if (!spread) command.insert(command.end(), {"SPREAD", "no"});
  for (const FamilyDefinition& each : families) each.append_to(command);
  return call(client, command).status();
}

const FamilyDefinition* TableDefinition::family(std::string_view name) const {
  for (const FamilyDefinition& each : families) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

Result<Salt> parse_salt(std::string_view text) {
  std::string_view rest = text;
  const std::string_view kind = take_word(rest);
  if (same_word(kind, "ROW") && rest.empty()) return Salt();
  const int64_t count = parse_integer(take_word(rest)).value_or(0);
  if (rest.size() > 2 && rest.front() == '"' && rest.back() == '"') rest = rest.substr(1, rest.size() - 2);
  if (count > 0 && same_word(kind, rest.empty() ? "PREFIX" : "FIELDS")) {
    return Salt{rest.empty() ? Salt::Kind::kPrefix : Salt::Kind::kFields, static_cast<uint64_t>(count),
                std::string(rest)};
  }
  return error("'{}' is no salt; --salt takes ROW, 'PREFIX n' or 'FIELDS n delimiters', as in --salt 'FIELDS 1 |'",
               printable(text));
}

Words salt_words(const Salt& salt) {
  if (salt.kind == Salt::Kind::kRow) return {"ROW"};
  if (salt.kind == Salt::Kind::kPrefix) return {"PREFIX", std::to_string(salt.count)};
  return {"FIELDS", std::to_string(salt.count), salt.delimiters};
}

std::string describe_design(const TableDefinition& definition) {
  std::string text = fmt::format("{} bucket{}, SALT", definition.buckets, definition.buckets == 1 ? "" : "s");
  for (const std::string& word : salt_words(definition.salt)) text += " " + printable(word);
  return text;
}

Result<TableDefinition> DesignFlags::applied_to(TableDefinition definition) const {
  if (!salt.empty()) definition.salt = CELLAR_TRY(parse_salt(salt));
  if (buckets != 0) definition.buckets = static_cast<int64_t>(buckets);
  return definition;
}

}  // namespace cellar::tools
