#include "tests/model/model.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <set>
#include <utility>

namespace cellar::model {
namespace {

constexpr const char* kNull = "$-1\r\n";
constexpr size_t kIndexedBytes = 4096;
constexpr const char* kOk = "+OK\r\n";

Family family_or_default(const Table& table, const std::string& name, bool keeps_all = false) {
  if (table.families.contains(name)) return table.families.at(name);
  if (table.cache) return {.versions = 1};
  return {.versions = keeps_all ? INT64_MAX : 3};
}

bool has_aged(const Family& family, int64_t timestamp, int64_t now) {
  return family.ttl > 0 && now - timestamp > family.ttl * 1'000'000;
}

void apply_limits(const Table& table, Row& row, int64_t now) {
  for (auto& [name, column] : row) {
    if (!table.families.contains(name.first) || (column.deadline >= 0 && now / 1000 > column.deadline)) {
      column.versions.clear();
    }
    const Family family = family_or_default(table, name.first);
    while (std::ssize(column.versions) > family.versions || (std::ssize(column.versions) > family.min_versions &&
                                                             has_aged(family, column.versions.rbegin()->first, now))) {
      column.versions.erase(std::prev(column.versions.end()));
    }
  }
  std::erase_if(row, [](const auto& entry) { return entry.second.versions.empty(); });
}

void apply_limits(Table& table, int64_t now) {
  for (auto& [key, row] : table.rows) apply_limits(table, row, now);
  std::erase_if(table.rows, [](const auto& entry) { return entry.second.empty(); });
}

void check_families(const Table& table, const Clauses& clauses) {
  const auto check = [&](const ColumnName& column) {
    if (table.strict && !table.families.contains(column.first)) throw Refusal();
  };
  for (const Selector& selector : clauses.selectors) check(selector.column);
  for (const auto& [column, value] : clauses.values) check(column);
  for (const auto& alternatives : clauses.predicates) {
    for (const Predicate& test : alternatives) {
      if (test.column) check(*test.column);
    }
  }
  for (const Words& key : clauses.group_keys) {
    if (key[0].find(':') != std::string::npos) check(column_name(key[0]));
  }
  for (const Words& each : clauses.aggregates) {
    if (each[0] != "ROWS") check(column_name(each[1]));
  }
}

const Row& row_or_empty(const Table& table, const std::string& key) {
  static const Row empty;
  return table.rows.contains(key) ? table.rows.at(key) : empty;
}

Words cells(const Row& row, const Clauses& clauses) {
  std::vector<Words> columns;
  for (const auto& [name, column] : row) {
    if (!clauses.selects_column(name)) continue;
    Words found;
    for (const auto* version : selected_versions(column, clauses)) {
      Words cell = {bulk(name.first + ":" + name.second), integer(version->first), bulk(version->second)};
      if (clauses.has("WITHEXPIRY")) cell.push_back(integer(column.deadline));
      found.push_back(array(cell));
    }
    if (!found.empty()) columns.push_back(std::move(found));
  }
  if (clauses.has("COLREV")) std::reverse(columns.begin(), columns.end());
  columns.resize(std::min(std::ssize(columns), clauses.number("COLLIMIT", INT64_MAX)));
  Words all;
  for (const Words& column : columns) all.insert(all.end(), column.begin(), column.end());
  return all;
}

Words keys_in_order(const Table& table, const Clauses& clauses) {
  const ColumnName by = column_name(clauses.has("BY") ? clauses.options.at("BY") : ":");
  if (clauses.has("BY") &&
      (!table.indexes.contains(by) || clauses.has("AT") || clauses.has("UNTIL") || clauses.has("TS"))) {
    throw Refusal();
  }
  std::set<std::tuple<Decimal, std::string, std::string>> sorted;
  for (const auto& [key, row] : table.rows) {
    const auto* version = newest(row, by);
    if (!clauses.has("BY")) {
      sorted.emplace(Decimal(), "", key);
    } else if (version != nullptr && !table.indexes.at(by)) {
      sorted.emplace(Decimal(), version->second, key);
    } else if (version != nullptr && number_in(version->second)) {
      sorted.emplace(*number_in(version->second), "", key);
    }
  }
  Words keys;
  for (const auto& entry : sorted) keys.push_back(std::get<2>(entry));
  return keys;
}

void check_indexed_sizes(const Table& table, const Clauses& clauses) {
  for (const auto& [name, value] : clauses.values) {
    if (value.size() > kIndexedBytes && table.indexes.contains(name) && !table.indexes.at(name)) throw Refusal();
  }
}

int64_t erase_versions(Row& row, const Clauses& clauses) {
  size_t count = 0;
  for (auto& [name, column] : row) {
    if (!clauses.selects_column(name)) continue;
    count += std::erase_if(column.versions, [&](const auto& version) { return clauses.selects_time(version.first); });
  }
  return static_cast<int64_t>(count);
}

int64_t newest_written(const Row& row, const Clauses& clauses) {
  int64_t timestamp = -1;
  for (const auto& [name, value] : clauses.values) {
    if (const auto* version = newest(row, name)) timestamp = std::max(timestamp, version->first);
  }
  return timestamp;
}

void put_version(Column& column, int64_t timestamp, const std::string& value, const Clauses& clauses, int64_t now) {
  const bool becomes_newest = column.versions.empty() || timestamp >= column.versions.begin()->first;
  if (becomes_newest && !clauses.has("KEEPTTL")) {
    column.deadline = clauses.deadline(now);
    if (column.deadline >= 0) {
      column.temporary_since = std::min(timestamp, column.temporary_since.value_or(timestamp));
    } else if (const auto since = std::exchange(column.temporary_since, std::nullopt)) {
      std::erase_if(column.versions, [&](const auto& version) { return version.first >= *since; });
    }
  }
  column.versions[timestamp] = value;
}

std::string add_integers(const std::string& left, const std::string& right) {
  const auto a = plain_integer(left);
  const auto b = plain_integer(right);
  int64_t sum = 0;
  if (!a || !b || __builtin_add_overflow(*a, *b, &sum)) throw Refusal();
  return std::to_string(sum);
}

std::string add_reals(const std::string& left, const std::string& right) {
  char* end = nullptr;
  errno = 0;
  const long double sum = std::stold(right) + std::strtold(left.c_str(), &end);
  if (left.empty() || end != left.c_str() + left.size() || errno != 0 || !std::isfinite(sum)) throw Refusal();
  std::string text(5200, '\0');
  text.resize(std::snprintf(text.data(), text.size(), "%.17Lf", sum));
  text.resize(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text == "-0" ? "0" : text;
}

// Turns the operand of an INCRBY, INCRBYFLOAT or APPEND into the new value, and returns the reply.
std::string change_value(const std::string& how, const Versions::value_type* old, std::string& value) {
  if (how == "APPEND") return integer(std::ssize(value = (old != nullptr ? old->second : "") + value));
  const std::string before = old != nullptr ? old->second : "0";
  return how == "INCRBY" ? ":" + (value = add_integers(before, value)) + "\r\n"
                         : bulk(value = add_reals(before, value));
}

// `altered` has the new limits, and the rows as they were.
void check_new_ttls(const Table& before, const Table& altered, int64_t now) {
  for (const auto& [key, row] : altered.rows) {
    for (const auto& [name, column] : row) {
      const Family& old = before.families.at(name.first);
      const Family family = family_or_default(altered, name.first);
      if (old.ttl != 0 && family.ttl >= old.ttl && family.min_versions >= old.min_versions) continue;
      const int64_t oldest = column.versions.rbegin()->first;
      const bool goes = std::ssize(column.versions) > family.min_versions && has_aged(family, oldest, now);
      if (goes && oldest < 100'000'000'000'000) throw Refusal();
    }
  }
}

// Applies the options of CTABLE CREATE or ALTER.
void define(Table& table, const Words& words) {
  const auto cache = std::find(words.begin(), words.end(), "CACHE");
  if (cache != words.end()) table.cache = cache[1] == "yes";
  std::set<std::string> named;
  std::set<std::string> dropped;
  Family* family = nullptr;
  for (size_t at = 3; at + 1 < words.size(); ++at) {
    const std::string& word = words[at];
    const std::string& value = words[at + 1];
    if (word == "STRICT") table.strict = value == "yes";
    if (word == "DROPFAMILY") dropped.insert(value);
    if (word == "FAMILY") {
      named.insert(value);
      const auto options = words.begin() + static_cast<int64_t>(at) + 2;
      const auto end = std::find(options, words.end(), "FAMILY");
      const auto ttl = std::find(options, end, "TTL");
      family =
          &table.families.emplace(value, family_or_default(table, value, ttl != end && ttl[1] != "0")).first->second;
    }
    if (family == nullptr) continue;
    if (word == "VERSIONS") family->versions = value == "ALL" ? INT64_MAX : std::stoll(value);
    if (word == "MINVERSIONS") family->min_versions = std::stoll(value);
    if (word == "COMPRESS") family->compress = value == "zstd";
    if (word == "TTL") family->ttl = std::stoll(value);
  }
  for (const std::string& name : dropped) {
    if (named.contains(name) || table.families.erase(name) == 0) throw Refusal();
    std::erase_if(table.indexes, [&](const auto& index) { return index.first.first == name; });
  }
  for (const auto& [name, limits] : table.families) {
    if (limits.min_versions > limits.versions) throw Refusal();
  }
}

}  // namespace

std::string integer(int64_t value) { return ":" + std::to_string(value) + "\r\n"; }

std::string bulk(const std::string& text) { return "$" + std::to_string(text.size()) + "\r\n" + text + "\r\n"; }

std::string array(const Words& elements) {
  std::string text = "*" + std::to_string(elements.size()) + "\r\n";
  for (const std::string& element : elements) text += element;
  return text;
}

const Versions::value_type* newest(const Row& row, const ColumnName& name, int64_t latest) {
  if (!row.contains(name)) return nullptr;
  const Versions& versions = row.at(name).versions;
  const auto found = versions.lower_bound(latest);
  return found == versions.end() ? nullptr : &*found;
}

bool passes(const std::string& key, const Row& row, const Clauses& clauses, int64_t latest) {
  const Versions::value_type key_as_value(0, key);
  const auto holds = [&](const Predicate& test) {
    if (test.column) return test.passes(newest(row, *test.column, latest)) != test.is_inverted;
    return test.passes(row.empty() ? nullptr : &key_as_value) != test.is_inverted;
  };
  return std::all_of(clauses.predicates.begin(), clauses.predicates.end(), [&](const auto& alternatives) {
    return std::any_of(alternatives.begin(), alternatives.end(), holds);
  });
}

std::vector<const Versions::value_type*> selected_versions(const Column& column, const Clauses& clauses) {
  std::vector<const Versions::value_type*> found;
  for (const auto& version : column.versions) {
    if (clauses.selects_time(version.first)) found.push_back(&version);
  }
  if (clauses.has("OLDEST")) std::reverse(found.begin(), found.end());
  const bool takes_all = clauses.has("SINCE") || clauses.groups_by_time();
  found.resize(std::min(std::ssize(found), clauses.number("VERSIONS", takes_all ? INT64_MAX : 1)));
  for (const Predicate& test : clauses.value_tests) {
    std::erase_if(found, [&](const auto* version) { return !test.passes(version); });
  }
  return found;
}

void Model::advance(int64_t micros) {
  now_ += micros;
  for (auto& [name, table] : tables_) apply_limits(table, now_);
}

std::string Model::run(const Words& words, const Stamper& stamper) try {
  const std::string& command = words[0];
  if (command == "CTABLE") return table_command(words);
  if (command == "CINDEX") return index_command(words);
  Table missing;
  Table& table = tables_.contains(words[1]) ? tables_.at(words[1]) : missing;
  if (command == "CGET" || command == "CMGET" || command == "CVAL" || command == "CTTL") {
    return read_command(table, words);
  }
  if (command == "CSCAN" || command == "CCOUNT" || command == "CDELRANGE" || command == "CAGG")
    return range_command(table, words);
  std::string reply = write_command(table, words, stamper);
  if (!missing.families.empty()) tables_[words[1]] = missing;
  return reply;
} catch (const Refusal&) {
  return std::string(kError);
}

std::string Model::table_command(const Words& words) {
  const std::string& action = words[1];
  if (action == "LIST") {
    Words names;
    for (const auto& [name, table] : tables_) names.push_back(bulk(name));
    return array(names);
  }
  const std::string& name = words[2];
  const bool exists = tables_.contains(name);
  if (action == "DROP" || action == "TRUNCATE") {
    if (exists) tables_.at(name).rows.clear();
    if (action == "DROP") tables_.erase(name);
    return integer(exists ? 1 : 0);
  }
  if (action == "RENAME" || action == "COPY") {
    if (!exists || name == words[3] || (tables_.contains(words[3]) && words.back() != "REPLACE")) throw Refusal();
    tables_[words[3]] = tables_.at(name);
    if (action == "RENAME") tables_.erase(name);
    return kOk;
  }
  Table table = exists && action == "ALTER" ? tables_.at(name) : Table();
  define(table, words);
  if (exists && words.size() > 3 && words[3] == "IFNOTEXISTS") return kOk;
  if (exists != (action == "ALTER")) throw Refusal();
  if (exists) check_new_ttls(tables_.at(name), table, now_);
  apply_limits(table, now_);
  tables_[name] = std::move(table);
  return kOk;
}

std::string Model::index_command(const Words& words) {
  const ColumnName column = column_name(words[3]);
  const bool exists = tables_.contains(words[2]);
  if (words[1] == "DROP") return integer(exists ? static_cast<int64_t>(tables_.at(words[2]).indexes.erase(column)) : 0);
  if (!exists) throw Refusal();
  Table& table = tables_.at(words[2]);
  const bool numeric = words.size() > 4;
  if (table.strict && !table.families.contains(column.first)) throw Refusal();
  if (table.indexes.contains(column) && table.indexes.at(column) != numeric) throw Refusal();
  for (const auto& [key, row] : table.rows) {
    const auto* version = newest(row, column);
    if (!numeric && !table.indexes.contains(column) && version != nullptr && version->second.size() > kIndexedBytes)
      throw Refusal();
  }
  table.families.emplace(column.first, family_or_default(table, column.first));
  table.indexes[column] = numeric;
  return kOk;
}

std::string Model::read_command(const Table& table, const Words& words) const {
  const std::string& command = words[0];
  const size_t count = command == "CMGET" ? std::stoul(words[2]) : 0;
  const Clauses clauses(words, 3 + count);
  check_families(table, clauses);
  if (command == "CMGET") {
    Words rows;
    for (size_t i = 0; i < count; ++i) rows.push_back(array(cells(row_or_empty(table, words[3 + i]), clauses)));
    return array(rows);
  }
  const Row& row = row_or_empty(table, words[2]);
  if (command == "CGET") return array(cells(row, clauses));
  const ColumnName name = column_name(words[3]);
  const auto* version = newest(row, name, clauses.latest);
  if (command == "CVAL") return version != nullptr ? bulk(version->second) : kNull;
  if (version == nullptr) return integer(-2);
  const int64_t deadline = row.at(name).deadline;
  return integer(deadline < 0 ? -1 : (deadline - now_ / 1000 + 500) / 1000);
}

std::string Model::range_command(Table& table, const Words& words) const {
  const Clauses clauses(words, 2);
  check_families(table, clauses);
  if (words[0] == "CAGG") return aggregate(table, clauses);
  const bool deletes = words[0] == "CDELRANGE";
  if (deletes && !clauses.value_tests.empty()) throw Refusal();
  if (deletes && words.size() == 2) throw Refusal();
  Words rows;
  for (const std::string& key : keys_in_order(table, clauses)) {
    Row& row = table.rows.at(key);
    if (!clauses.selects_row(key) || !passes(key, row, clauses, clauses.latest)) continue;
    const Words selected = cells(row, clauses);
    if (selected.empty() && !clauses.has("WITHEMPTY")) continue;
    rows.push_back(clauses.has("KEYSONLY") ? bulk(key) : array({bulk(key), array(selected)}));
    if (deletes) erase_versions(row, clauses);
  }
  if (deletes) apply_limits(table, now_);
  if (clauses.has("REV")) std::reverse(rows.begin(), rows.end());
  return words[0] == "CSCAN" ? array(rows) : integer(std::ssize(rows));
}

std::string Model::mutate(Table& table, Row& row, Clauses& clauses, const Stamper& stamper) const {
  if (!clauses.selectors.empty())
    std::erase_if(row, [&](const auto& entry) { return clauses.selects_column(entry.first); });
  Words replies = {""};
  std::set<ColumnName> keep_deadline;
  for (size_t i = 0; i < clauses.changes.size(); i += 3) {
    if (clauses.changes[i] == "PUT") continue;
    const ColumnName name = column_name(clauses.changes[i + 1]);
    if (row.contains(name)) keep_deadline.insert(name);
    replies.push_back(
        change_value(clauses.changes[i], newest(row, name), clauses.values[name] = clauses.changes[i + 2]));
  }
  check_indexed_sizes(table, clauses);
  const int64_t timestamp = stamper(newest_written(row, clauses));
  for (const auto& [name, value] : clauses.values) {
    table.families.emplace(name.first, family_or_default(table, name.first));
    keep_deadline.contains(name) ? void(row[name].versions[timestamp] = value)
                                 : put_version(row[name], timestamp, value, clauses, now_);
  }
  replies[0] = integer(timestamp);
  return array(replies);
}

std::string Model::write_command(Table& table, const Words& words, const Stamper& stamper) const {
  const std::string& command = words[0];
  const bool puts = command != "CDEL" && command != "CEXPIRE";
  Clauses clauses(words, 3, puts);
  check_families(table, clauses);
  for (const auto& [name, value] : clauses.values) {
    const Family family = family_or_default(table, name.first);
    if (family.min_versions == 0 && has_aged(family, clauses.number("TS", now_), now_)) throw Refusal();
  }
  check_indexed_sizes(table, clauses);
  Row row = row_or_empty(table, words[2]);
  if (command == "CMUTATE" && clauses.changes.empty()) throw Refusal();
  if (!passes(words[2], row, clauses)) return kNull;

  std::string reply;
  if (command == "CDEL") {
    reply = integer(erase_versions(row, clauses));
  } else if (command == "CMUTATE") {
    reply = mutate(table, row, clauses, stamper);
  } else if (command == "CEXPIRE") {
    int64_t count = 0;
    for (auto& [name, column] : row) {
      if (!clauses.selects_column(name)) continue;
      column.deadline = clauses.deadline(now_);
      if (clauses.has("PERSIST")) column.temporary_since.reset();
      ++count;
    }
    reply = integer(count);
  } else {
    if (command != "CPUT") {
      auto& [name, value] = *clauses.values.begin();
      const auto* old = newest(row, name);
      if (old != nullptr) clauses.options["KEEPTTL"];
      reply = change_value(command.substr(1), old, value);
    }
    check_indexed_sizes(table, clauses);
    if (!clauses.selectors.empty()) {
      std::erase_if(row, [&](const auto& entry) { return clauses.selects_column(entry.first); });
    }
    const int64_t timestamp = clauses.has("TS") ? clauses.number("TS", 0) : stamper(newest_written(row, clauses));
    for (const auto& [name, value] : clauses.values) {
      table.families.emplace(name.first, family_or_default(table, name.first, clauses.has("TS")));
      put_version(row[name], timestamp, value, clauses, now_);
    }
    if (command == "CPUT") reply = integer(timestamp);
  }
  apply_limits(table, row, now_);
  table.rows.erase(words[2]);
  if (!row.empty()) table.rows[words[2]] = std::move(row);
  return reply;
}

}  // namespace cellar::model
