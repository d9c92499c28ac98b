// How a table's rows and traffic spread over its buckets.
#include "tools/balance/spread.h"
#include "tools/console/api/handlers.h"
#include "tools/console/core/escapes.h"

namespace cellar::tools::console {
namespace {

Json series_json(const Series& series) {
  JsonList hot;
  for (size_t bucket = 0; bucket < series.values.size(); ++bucket) {
    if (series.is_hot(bucket)) hot.emplace_back(bucket);
  }
  return Json::object({{"values", JsonList(series.values.begin(), series.values.end())}, {"hot", hot}});
}

// The words after SALT, quoted as in a command.
Result<Salt> salt_from(const std::string& typed) {
  std::string joined;
  for (const std::string& word : CELLAR_TRY(words_of(typed))) joined.append(joined.empty() ? "" : " ").append(word);
  Result<Salt> salt = parse_salt(joined);
  if (!salt) return error("a salt is ROW, PREFIX n or FIELDS n delimiters, as in FIELDS 1 |");
  return salt;
}

}  // namespace

Result<Answer> get_balance(const ApiCall& request) {
  const std::string table = CELLAR_TRY(request.parameters.required("table"));
  const std::vector<Series> present = CELLAR_TRY(read_buckets(request.client, table));
  const Reply busiest = CELLAR_TRY(request.client.call({"CTABLE", "HOTROWS", table}));
  JsonList hot_rows;
  for (const Reply& row : busiest.elements) {
    hot_rows.push_back(Json::object({{"key", Json::bytes(row.elements.at(0).text)},
                                     {"reads", row.elements.at(1).integer},
                                     {"writes", row.elements.at(2).integer}}));
  }
  std::vector<Json::Member> members = {{"hotRows", hot_rows}};
  for (const Series& series : present) members.emplace_back(series.name, series_json(series));
  return Json::object(members);
}

Result<Answer> get_what_if(const ApiCall& request) {
  const std::string table = CELLAR_TRY(request.parameters.required("table"));
  TableDefinition design = CELLAR_TRY(TableDefinition::fetch(request.client, table));
  if (request.parameters.has("salt")) design.salt = CELLAR_TRY(salt_from(request.parameters.text("salt")));
  design.buckets = CELLAR_TRY(request.parameters.number("buckets", design.buckets, 1, limits::kBuckets));
  const KeySurvey survey = CELLAR_TRY(survey_keys(request.client, table, &design, [](uint64_t /*rows*/) {}));
  return Json::object({{"salt", command_line(salt_words(design.salt))},
                       {"salted", series_json(survey.salted)},
                       {"ranges", series_json(survey.ranges)},
                       {"command", alter_command(table, design)}});
}

}  // namespace cellar::tools::console
