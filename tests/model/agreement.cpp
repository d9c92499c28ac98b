#include "tests/model/agreement.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

// The model gives some of CAGG's results loosely: see model::aggregate().
bool fits_loosely(const std::string& actual, const std::string& expected) {
  if (expected.starts_with("~|")) return expected.find("|" + actual + "|") != std::string::npos;
  if (!expected.starts_with('~') || !model::number_in(actual)) return false;
  char* tolerance = nullptr;
  const double wanted = std::strtod(expected.c_str() + 1, &tolerance);
  return std::fabs(std::strtod(actual.c_str(), nullptr) - wanted) <= std::strtod(tolerance, nullptr);
}

}  // namespace

std::string shown(const Request& words) {
  std::string line;
  for (const std::string& word : words) line += printable(word, 30) + " ";
  return line;
}

void require_same(const std::string& actual, const std::string& expected) {
  if (expected == model::kError ? actual.starts_with(expected) : actual == expected) return;
  const size_t same =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first - actual.begin();
  const size_t from = same - std::min<size_t>(same, 80);
  FAIL("from byte " << from << "\n got  " << printable(actual.substr(from), 240) << "\n not  "
                    << printable(expected.substr(from), 240));
}

void require_same_groups(const Value& actual, const std::string& expected_reply) {
  if (actual.is_error() || expected_reply == model::kError) return require_same(actual.raw, expected_reply);
  std::string_view bytes = expected_reply;
  const Value expected = Value::take(bytes).value();
  if (actual.elements.size() != expected.elements.size()) require_same(actual.raw, expected_reply);
  for (size_t i = 0; i < expected.elements.size(); ++i) {
    if (actual[i].elements.size() != expected[i].elements.size()) require_same(actual.raw, expected_reply);
    for (size_t k = 0; k < expected[i].elements.size(); ++k) {
      if (!fits_loosely(actual[i][k].text, expected[i][k].text)) require_same(actual[i][k].raw, expected[i][k].raw);
    }
  }
}

std::string scan_pages(Commander& server, Request words) {
  const auto given = std::find(words.begin(), words.end(), "COUNT");
  const size_t count = given == words.end() ? 100 : std::stoul(given[1]);
  words.insert(words.end(), {"CURSOR", "0"});
  std::string rows;
  size_t total = 0;
  do {
    const Value page = server.call(words);
    if (page.is_error()) return page.raw;
    words.back() = page[0].text;
    const size_t size = page[1].elements.size();
    // No table here is large enough to end a page early.
    if (words.back() == "0" ? size > count : size != count) FAIL("a page of " << size << " rows");
    total += size;
    const size_t header = 4 + model::bulk(page[0].text).size();
    rows += page.raw.substr(page.raw.find('\n', header) + 1);
  } while (words.back() != "0");
  return "*" + std::to_string(total) + "\r\n" + rows;
}

void require_same_data(Commander& server, model::Model& model) {
  require_same(server.call({"CTABLE", "LIST"}).raw, model.run({"CTABLE", "LIST"}));
  for (const auto& [name, table] : model.tables()) {
    const Request scan = {"CSCAN", name, "VERSIONS", "ALL", "WITHEXPIRY"};
    require_same(server.call({"CTABLE", "INFO", name}).field("strict").text, table.strict ? "1" : "0");
    require_same(scan_pages(server, scan), model.run(scan));
    require_same(std::to_string(server.call({"CTABLE", "INFO", name}).field("indexes").elements.size()),
                 std::to_string(2 * table.indexes.size()));
    for (const auto& [column, numeric] : table.indexes) {
      const Request by = {"CSCAN", name, "KEYSONLY", "BY", column.first + ":" + column.second};
      require_same(scan_pages(server, by), model.run(by));
    }
  }
}

}  // namespace cellar::test
