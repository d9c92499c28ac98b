// CAGG in the model: every cell is gathered under its group, and each result is worked out from the whole list.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <tuple>

#include "tests/model/model.h"

namespace cellar::model {
namespace {

using GatheredCell = std::tuple<int64_t, std::string, std::string>;  // timestamp, row and value
using KeyPart = std::tuple<int64_t, std::optional<std::string>>;     // a time or -1, and bytes

// What a reply has for a result, and the number that ORDERBY sees in it.
struct Outcome {
  std::string reply = "$-1\r\n";
  std::optional<Decimal> rank = {};
};

Outcome counted(size_t count) { return {integer(static_cast<int64_t>(count)), number_in(std::to_string(count))}; }

KeyPart key_part(const Words& by, const std::string& key, const Row& row, int64_t latest, int64_t timestamp) {
  if (by[0] == "TIME") return {timestamp / std::stoll(by[1]) * std::stoll(by[1]), std::nullopt};
  if (by[0] == "KEY") return {-1, key};
  if (by[0] == "PREFIX") return {-1, key.substr(0, std::stoul(by[1]))};
  if (by[0] == "FIELDS") {
    size_t end = 0;
    for (int left = std::stoi(by[1]); end < key.size(); ++end) {
      if (by[2].find(key[end]) != std::string::npos && --left == 0) break;
    }
    return {-1, key.substr(0, end)};
  }
  const auto* version = newest(row, column_name(by[0]), latest);
  return {-1, version == nullptr || version->second.empty() ? std::nullopt : std::optional(version->second)};
}

// Adds a digit at a time, in ten's complement.
std::string sum_of_integers(const Words& integers) {
  std::vector<int> digits(1000);  // more than any test writes, lowest first
  const auto carry = [&](int sign) {
    for (int carried = 0; int& digit : digits) {
      const int total = sign * digit + carried;
      digit = (total % 10 + 10) % 10;
      carried = (total - digit) / 10;
    }
  };
  for (const std::string& text : integers) {
    for (size_t i = 0; i < text.size() - text.find_first_not_of("+-"); ++i) {
      digits.at(i) += (text[0] == '-' ? -1 : 1) * (text[text.size() - 1 - i] - '0');
    }
  }
  carry(1);
  std::string sum = digits.back() == 9 ? "-" : "";
  if (!sum.empty()) carry(-1);
  while (digits.size() > 1 && digits.back() == 0) digits.pop_back();
  for (; !digits.empty(); digits.pop_back()) sum += static_cast<char>('0' + digits.back());
  return sum;
}

Outcome sum_of(const std::vector<GatheredCell>& cells, bool averages) {
  Words integers;
  long double reals = 0;
  long double size = 0;
  for (const auto& [timestamp, key, value] : cells) {
    const double real = std::strtod(value.c_str(), nullptr);
    value.find_first_of(".eE") == std::string::npos ? integers.push_back(value) : void(reals += real);
    size += std::fabs(real);
  }
  const std::string exact = sum_of_integers(integers);
  if (!averages && integers.size() == cells.size()) return {bulk(exact), number_in(exact)};
  const auto sum = static_cast<double>(reals + std::strtold(exact.c_str(), nullptr));
  if (!std::isfinite(sum)) throw Refusal();
  const double result = sum / static_cast<double>(averages ? cells.size() : 1);
  char text[80];
  std::snprintf(text, sizeof text, "%.17e", result);
  const std::optional<Decimal> rank = number_in(text);
  std::snprintf(text, sizeof text, "~%.17e %.3Le", result, std::fabs(result) * 1e-15L + size * 1e-18L);
  return {bulk(text), rank};
}

Outcome outcome_of(const std::string& how, std::vector<GatheredCell> cells) {
  std::set<std::string> values;
  for (const GatheredCell& cell : cells) values.insert(std::get<2>(cell));
  if (how == "ROWS" || how == "COUNT") return counted(cells.size());
  if (how == "DISTINCT") return counted(values.size());
  if (cells.empty()) return {};
  std::sort(cells.begin(), cells.end());
  if (how == "FIRST" || how == "LAST") return {bulk(std::get<2>(how == "FIRST" ? cells.front() : cells.back()))};
  std::map<Decimal, std::string> spellings;
  for (const std::string& value : values) {
    const std::optional<Decimal> number = number_in(value);
    if (!number) throw Refusal();
    spellings[*number] += "|" + value;
  }
  if (how == "SUM" || how == "AVG") return sum_of(cells, how == "AVG");
  const auto& [number, any] = how == "MIN" ? *spellings.begin() : *spellings.rbegin();
  return {bulk("~" + any + "|"), number};
}

using Gathered = std::map<std::vector<KeyPart>, std::map<size_t, std::vector<GatheredCell>>>;  // by aggregate

Gathered gather(const Table& table, const Clauses& clauses) {
  Gathered groups;
  if (clauses.group_keys.empty()) groups[{}];
  for (const auto& stored : table.rows) {
    const std::string& key = stored.first;
    const Row& row = stored.second;
    if (!clauses.selects_row(key) || !passes(key, row, clauses, clauses.latest)) continue;
    const auto add = [&](size_t place, int64_t timestamp, const std::string& value) {
      std::vector<KeyPart> parts;
      for (const Words& by : clauses.group_keys) parts.push_back(key_part(by, key, row, clauses.latest, timestamp));
      groups[parts][place].emplace_back(timestamp, key, value);
    };
    const auto has_cell = [&](const auto& column) { return !selected_versions(column.second, clauses).empty(); };
    for (size_t i = 0; i < clauses.aggregates.size(); ++i) {
      if (clauses.aggregates[i][0] == "ROWS") {
        if (std::any_of(row.begin(), row.end(), has_cell)) add(i, 0, "");
      } else if (const auto column = row.find(column_name(clauses.aggregates[i][1])); column != row.end()) {
        for (const auto* version : selected_versions(column->second, clauses)) {
          if (!version->second.empty()) add(i, version->first, version->second);
        }
      }
    }
  }
  return groups;
}

}  // namespace

std::string aggregate(const Table& table, const Clauses& clauses) {
  const std::vector<Words>& aggregates = clauses.aggregates;
  const size_t order = clauses.number("ORDERBY", 0);
  if (aggregates.empty() || order > aggregates.size()) throw Refusal();
  if (order > 0 && (aggregates[order - 1][0] == "FIRST" || aggregates[order - 1][0] == "LAST")) throw Refusal();
  if (clauses.groups_by_time() && std::count(aggregates.begin(), aggregates.end(), Words{"ROWS", ""}) > 0)
    throw Refusal();

  std::vector<Outcome> groups;
  for (auto& [parts, cells] : gather(table, clauses)) {
    Words fields;
    for (const auto& [time, bytes] : parts)
      fields.push_back(time >= 0 ? integer(time) : bytes ? bulk(*bytes) : Outcome().reply);
    Outcome& group = groups.emplace_back();
    for (size_t i = 0; i < aggregates.size(); ++i) {
      const Outcome outcome = outcome_of(aggregates[i][0], cells[i]);
      fields.push_back(outcome.reply);
      if (i + 1 == order) group.rank = outcome.rank;
    }
    group.reply = array(fields);
  }
  std::stable_sort(groups.begin(), groups.end(), [&](const Outcome& a, const Outcome& b) {
    if (!a.rank || !b.rank) return a.rank && !b.rank;
    return clauses.has("DESC") ? a.rank > b.rank : a.rank < b.rank;
  });
  Words replies;
  for (const Outcome& group : groups) replies.push_back(group.reply);
  replies.resize(std::min(std::ssize(replies), clauses.number("LIMIT", INT64_MAX)));
  return array(replies);
}

}  // namespace cellar::model
