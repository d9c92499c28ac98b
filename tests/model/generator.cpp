#include "tests/model/generator.h"

#include <utility>

namespace cellar::model {

using namespace std::literals;

Words Generator::next() {
  table_ = random_.percent(90) ? "main" : "other";
  row_ = key();
  if (random_.percent(2)) {
    table_command();
  } else if (random_.percent(1)) {
    fixed_ = {"CINDEX", random_.percent(75) ? "CREATE" : "DROP", table_, column()};
    if (fixed_[1] == "CREATE") maybe(50, {"NUM"});
  } else if (random_.percent(16)) {
    range_command();
  } else {
    row_command();
  }
  return finish();
}

Words Generator::create(const std::string& table) {
  fixed_ = {"CTABLE", "CREATE", table};
  if (random_.percent(30)) fixed_.emplace_back("IFNOTEXISTS");
  add_layout(80);
  maybe(15, {"STRICT", "yes"});
  maybe(15, {"CACHE", "yes"});
  add({"FAMILY", "f", "VERSIONS", profile_.long_histories ? "ALL" : count(1, 5)});
  add({"FAMILY", "f-x", "TTL", time_to_live(30), "MINVERSIONS", count(0, 1)});
  return finish();
}

void Generator::add_layout(size_t chance, bool alters) {
  profile_.one_bucket ? add({"BUCKETS", "1"}) : maybe(chance, {"BUCKETS", random_.one_of({"1", "2", "7", "256"})});
  if (alters && profile_.for_cluster) return;
  maybe(chance, random_.one_of<Words>({{"SALT", "ROW"},
                                       {"SALT", "PREFIX", count(1, 8)},
                                       {"SALT", "FIELDS", count(1, 2), "|"},
                                       {"SALT", "FIELDS", count(1, 3), "./:"}}));
}

Words Generator::finish() {
  Words words = std::move(fixed_);
  for (; !clauses_.empty(); clauses_.pop_back()) {
    std::swap(clauses_.back(), clauses_[random_.below(clauses_.size())]);
    words.insert(words.end(), clauses_.back().begin(), clauses_.back().end());
  }
  return words;
}

void Generator::maybe(size_t chance, Words clause) {
  if (random_.percent(chance)) add(std::move(clause));
}

void Generator::row_command() {
  const std::string command = random_.percent(profile_.removals) ? random_.one_of({"CDEL", "CDEL", "CEXPIRE"})
                              : random_.percent(55)
                                  ? "CPUT"
                                  : random_.one_of({"CGET", "CGET", "CGET", "CMGET", "CVAL", "CTTL", "CINCRBY",
                                                    "CINCRBYFLOAT", "CAPPEND", "CMUTATE", "CMUTATE"});
  fixed_ = {command, table_, row_};
  if (command == "CGET" || command == "CMGET") {
    if (command == "CMGET") fixed_ = {command, table_, "3", row_, key(), key()};
    add_columns();
    add_time(true);
    add_shape();
    return;
  }
  if (command == "CVAL" || command == "CTTL") {
    fixed_.push_back(column());
    if (command == "CVAL") maybe(40, {"AT", timestamp()});
    return;
  }
  if (random_.percent(20)) add_tests("IF");
  if (command == "CDEL") {
    const Words selected = random_.percent(15) ? Words{"ALL"} : selector();
    fixed_.insert(fixed_.end(), selected.begin(), selected.end());
    if (selected[0] != "ALL") add_columns();
    if (selected[0] == "ALL") maybe(50, {random_.one_of({"COLFROM", "COLTO"}), column()});
    add_time(false);
  } else if (command == "CEXPIRE") {
    add_columns();
    add(random_.percent(30) ? Words{"PERSIST"} : expiry());
  } else if (command == "CMUTATE") {
    add_changes();
  } else if (command == "CPUT") {
    const size_t values = random_.percent(30) ? 1 + random_.below(profile_.most_values) : 1;
    for (size_t i = 0; i < values; ++i) fixed_.insert(fixed_.end(), {column(), value()});
    maybe(35, {"TS", timestamp()});
    if (random_.percent(profile_.removals * 2)) add(random_.percent(40) ? Words{"KEEPTTL"} : expiry());
    while (random_.percent(profile_.removals / 2)) {
      add(selector());
      clauses_.back().insert(clauses_.back().begin(), "DEL");
    }
  } else {
    fixed_.push_back(column());
    if (command == "CAPPEND") fixed_.push_back(value());
    if (command == "CINCRBY") fixed_.push_back(random_.percent(5) ? "9223372036854775807" : count(-9, 9));
    if (command == "CINCRBYFLOAT") fixed_.emplace_back(random_.one_of({"0.5", "-1.25", "3", "1e2", "0.1"}));
    maybe(30, expiry());
  }
}

void Generator::range_command() {
  const bool deletes = random_.percent(profile_.removals / 2);
  fixed_ = {deletes ? "CDELRANGE" : random_.one_of({"CSCAN", "CSCAN", "CCOUNT", "CAGG", "CAGG"}), table_};
  add_rows();
  fixed_[0] == "CAGG" ? add_aggregates() : add_columns();
  if (fixed_[0] != "CAGG" || random_.percent(50)) add_time(!deletes);
  if (random_.percent(35)) add_tests("WHERE");
  if (fixed_[0] != "CSCAN") {
    if (!deletes || random_.percent(10)) add_value_tests();
    if (!deletes) maybe(40, {"VERSIONS", random_.percent(50) ? "ALL" : count(1, 4)});
    return;
  }
  if (random_.percent(40)) add_index_order();
  add_shape();
  maybe(40, {"REV"});
  maybe(25, {"KEYSONLY"});
  maybe(20, {"WITHEMPTY"});
  maybe(70, {"COUNT", count(1, 12)});
}

void Generator::add_index_order() {
  std::string by = column();
  if (const auto table = model_.tables().find(table_);
      table != model_.tables().end() && !table->second.indexes.empty()) {
    const auto& indexes = table->second.indexes;
    const ColumnName& name = std::next(indexes.begin(), static_cast<int64_t>(random_.below(indexes.size())))->first;
    by = name.first + ":" + name.second;
  }
  if (random_.percent(70)) clauses_.clear();
  add({"BY", by});
  if (random_.percent(70)) add_tests("WHERE", by);
}

void Generator::table_command() {
  if (random_.percent(70)) {
    fixed_ = {"CTABLE", "ALTER", table_};
    maybe(20, {"STRICT", random_.one_of({"yes", "no", "no"})});
    maybe(10, {"CACHE", random_.one_of({"yes", "no"})});
    maybe(15, {"DROPFAMILY", random_.one_of({"f-x", "g", "g"})});
    add_layout(30, true);
    add_families();
  } else if (random_.percent(45)) {
    fixed_ = {"CTABLE", random_.one_of({"RENAME", "COPY", "COPY"}), table_, random_.one_of({"main", "other", "third"})};
    fixed_[1] == "COPY" ? add_layout(40) : maybe(60, {"REPLACE"});
  } else if (random_.percent(40)) {
    fixed_ = create(table_);
  } else if (random_.percent(30)) {
    fixed_ = {"CTABLE", "LIST"};
  } else {
    fixed_ = {"CTABLE", random_.one_of({"DROP", "TRUNCATE"}),
              random_.percent(90) ? random_.one_of({"other", "third"}) : "main"};
  }
}

void Generator::add_families() {
  const std::string chosen = family();
  for (const char* name : {"f", "f-x", "g"}) {
    if (name != chosen && !random_.percent(25)) continue;
    Words clause = {"FAMILY", name};
    const int64_t scale = profile_.long_histories ? 20 : 1;
    if (random_.percent(60))
      clause.insert(clause.end(), {"VERSIONS", random_.percent(25) ? "ALL" : count(scale, 5 * scale)});
    if (random_.percent(40))
      clause.insert(clause.end(), {"MINVERSIONS", random_.percent(40) ? "0" : count(1, 2 * scale)});
    if (random_.percent(50)) clause.insert(clause.end(), {"TTL", random_.percent(40) ? "0" : time_to_live(40)});
    if (random_.percent(40)) clause.insert(clause.end(), {"COMPRESS", random_.one_of({"zstd", "zstd", "none"})});
    add(clause);
  }
}

Words Generator::selector() {
  if (random_.percent(60)) return {column()};
  if (random_.percent(40)) return {"FAMILY", family()};
  const std::string name = column();
  return {"COLPREFIX", name.substr(0, name.find(':') + 1 + random_.below(3))};
}

void Generator::add_columns() {
  while (random_.percent(40)) add(selector());
  for (const char* bound : {"COLFROM", "COLAFTER", "COLTO", "COLBEFORE"}) maybe(8, {bound, column()});
}

void Generator::add_time(bool reads) {
  for (const char* bound : {"SINCE", "UNTIL"}) maybe(18, {bound, timestamp()});
  maybe(8, {"TS", timestamp()});
  if (reads) maybe(18, {"AT", timestamp()});
}

void Generator::add_shape() {
  maybe(50, {"VERSIONS", random_.percent(50) ? "ALL" : count(1, 4)});
  maybe(25, {"COLLIMIT", count(1, 6)});
  for (const char* flag : {"OLDEST", "COLREV", "WITHEXPIRY"}) maybe(25, {flag});
  add_value_tests();
}

Words Generator::row_group(size_t chance) {
  Words group;
  for (const char* bound : {"FROM", "AFTER", "TO", "BEFORE", "PREFIX", "TOPREFIX", "AFTERPREFIX"}) {
    // Bounds that share a start with each other are the ones that can fix a salt.
    const std::string text = random_.percent(50) ? row_ : key();
    if (!random_.percent(chance)) continue;
    group.insert(group.end(), {bound, random_.percent(40) ? text : text.substr(0, 1 + random_.below(text.size()))});
  }
  for (const char* keyword : {"HOST", "DOMAIN"}) {
    if (random_.percent(chance / 2))
      group.insert(group.end(), {keyword, random_.one_of({"cnn.com", "www.cnn.com", "com"})});
  }
  return group;
}

void Generator::add_rows() {
  if (random_.percent(75)) return add(row_group(fixed_[0] == "CAGG" ? 4 : 14));
  Words groups;
  for (int64_t left = random_.between(2, 6); left > 0; --left) {
    const std::string row = key();
    Words group = row_group(5);
    if (group.empty() && random_.percent(98))
      group = random_.one_of<Words>({{"PREFIX", row}, {"FROM", row, "TO", row}});
    groups.insert(groups.end(), group.begin(), group.end());
    if (left > 1) groups.emplace_back("UNION");
  }
  add(groups);
}

Words Generator::test_of_value() {
  const std::string how = random_.one_of({"EQ", "NE", "LT", "LE", "GT", "GE"});
  Words list = {"IN", random_.percent(3) ? "0" : count(1, 6)};
  while (list.size() < 2 + std::stoul(list[1])) list.push_back(value());
  return random_.one_of<Words>({
      {random_.one_of({"EQ", "NE"}), value()},
      {"NUM", how, random_.one_of({"0", "3", "-2.5", "1e2", "9007199254740992", "9007199254740992.0"})},
      {"NUM", how, long_number()},
      {"BYTES", how, value()},
      {"PREFIX", value().substr(0, random_.below(3))},
      {"MATCH", random_.one_of({"*", "?", "a*", "*b", "*a*b?", "-?"})},
      {"CONTAINS", value().substr(0, random_.below(3))},
      list,
  });
}

void Generator::add_value_tests() {
  while (random_.percent(20)) {
    add(random_.percent(3) ? Words{"EXISTS"} : test_of_value());
    clauses_.back().insert(clauses_.back().begin(), "VALUE");
  }
}

void Generator::add_tests(const std::string& keyword, const std::string& usual_column) {
  do {
    Words clause;
    do {
      clause.push_back(clause.empty() ? keyword : "OR");
      if (random_.percent(25)) clause.insert(clause.end(), random_.percent(3) ? 2 : 1, "NOT");
      const std::string presence = random_.one_of({"EXISTS", "MISSING"});
      Words test = random_.percent(80) ? test_of_value() : random_.one_of<Words>({{presence}, {"TS", timestamp()}});
      test.insert(test.begin(), usual_column.empty() || random_.percent(10) ? column() : usual_column);
      if (random_.percent(keyword == "IF" ? 15 : 1)) test = {"ROW", presence};
      if (random_.percent(keyword == "IF" ? 1 : 12))
        test = {"KEY", "MATCH", random_.one_of({"com*", "*1*", "s|*|?", "?"})};
      clause.insert(clause.end(), test.begin(), test.end());
    } while (random_.percent(30));
    add(clause);
  } while (random_.percent(20));
}

void Generator::add_changes() {
  for (int64_t left = random_.percent(3) ? 0 : random_.between(1, 4); left > 0; --left) {
    add(random_.one_of<Words>({{"PUT", column(), value()},
                               {"APPEND", column(), value()},
                               {"INCRBY", column(), count(-9, 9)},
                               {"INCRBYFLOAT", column(), random_.one_of({"0.5", "-1.25", "3"})}}));
  }
  while (clauses_.empty() || random_.percent(2 * profile_.removals)) {
    add(selector());
    clauses_.back().insert(clauses_.back().begin(), "DEL");
  }
  maybe(2 * profile_.removals, expiry());
}

void Generator::add_aggregates() {
  while (random_.percent(50)) {
    add(random_.one_of<Words>({{"GROUPBY", column()},
                               {"GROUPBY", column()},
                               {"GROUPBY", "KEY"},
                               {"GROUPBY", "PREFIX", count(1, 9)},
                               {"GROUPBY", "FIELDS", count(1, 3), random_.one_of({"|", "./", "s"})},
                               {"GROUPBY", "TIME", random_.one_of({"1", "7", "1000000", "60000000"})}}));
  }
  const int64_t aggregates = random_.percent(2) ? 0 : random_.between(1, 4);
  for (int64_t i = 0; i < aggregates; ++i) {
    const std::string how =
        random_.one_of({"ROWS", "COUNT", "DISTINCT", "SUM", "SUM", "AVG", "MIN", "MAX", "FIRST", "LAST"});
    add(how == "ROWS" ? Words{how} : Words{how, column()});
  }
  maybe(65, {"VALUE", "NUM", "GT", "-1e300"});  // or most sums would meet text
  if (random_.percent(40)) {
    add({"ORDERBY", random_.percent(95) ? count(1, std::max<int64_t>(aggregates, 1)) : "5"});
    if (random_.percent(50)) clauses_.back().emplace_back("DESC");
  }
  maybe(30, {"LIMIT", count(1, 5)});
}

Words Generator::expiry() {
  const int64_t now = model_.now() / 1000;
  if (profile_.for_cluster) return {"PXAT", random_.percent(15) ? count(1, 9) : count(2 * now, 3 * now)};
  return random_.one_of<Words>({{"EX", count(1, 20)}, {"PX", count(1, 3000)}, {"PXAT", count(now - 1000, now + 9000)}});
}

std::string Generator::key() {
  const size_t number = random_.below(profile_.rows);
  static const Words starts = {
      "com.cnn", "com.cnn.www", "com.cnn/", "com.cnn.www:81/", "com.cnnfn",    "com.cnn-foo",        "s|2010|",
      "s|2011|", "s|",          "\0"s,      "\xff\xff",        "com.cnn.www/", std::string(200, 'k')};
  const size_t round = number / starts.size();
  return starts[number % starts.size()] + (round == 0   ? ""
                                           : round == 1 ? "\0"s
                                           : round == 2 ? "\xff"
                                                        : std::to_string(round));
}

std::string Generator::family() { return random_.one_of({"f", "f", "f", "f-x", "g"}); }

const Row::value_type* Generator::stored_column() {
  const auto table = model_.tables().find(table_);
  if (table == model_.tables().end() || !table->second.rows.contains(row_)) return nullptr;
  const Row& row = table->second.rows.at(row_);
  return &*std::next(row.begin(), static_cast<int64_t>(random_.below(row.size())));
}

std::string Generator::column() {
  if (const auto* stored = random_.percent(40) ? stored_column() : nullptr) {
    return stored->first.first + ":" + stored->first.second;
  }
  static const Words odd = {"a", "", "a\0"s, "\xff", "a:b", std::string(300, 'q')};
  const size_t number = random_.below(profile_.qualifiers);
  return family() + ":" + (number < odd.size() ? odd[number] : std::to_string(number));
}

std::string Generator::value() {
  if (random_.percent(profile_.large_values)) return random_.text(random_.between(100, 700), "ab\0"sv);
  if (random_.percent(50)) return count(-5, 5);
  if (random_.percent(25)) return long_number();
  if (random_.percent(20)) return random_.one_of({"1e2", "-2.50", "+3", "03", ".5", "9007199254740993", "1e"});
  return random_.text(random_.below(5), "ab\xff");
}

// These lie at 2^63 and 2^64, so that many share their nearest double.
std::string Generator::long_number() {
  const std::string start = random_.one_of({"922337203685477580", "1844674407370955161", "01844674407370955161"});
  return (random_.percent(30) ? "-" : "") + start + count(5, 9) + (random_.percent(15) ? ".0" : "");
}

std::string Generator::timestamp() {
  if (const auto* stored = random_.percent(45) ? stored_column() : nullptr) {
    const Versions& versions = stored->second.versions;
    const int64_t near = std::next(versions.begin(), static_cast<int64_t>(random_.below(versions.size())))->first;
    return count(std::max<int64_t>(near - 1, 0), near + 1);
  }
  if (random_.percent(25)) return count(0, 60);
  if (random_.percent(2)) return count(int64_t{1} << 52, (int64_t{1} << 52) + 9);
  return count(model_.now() - 20'000'000, model_.now() + 2'000'000);
}

}  // namespace cellar::model
