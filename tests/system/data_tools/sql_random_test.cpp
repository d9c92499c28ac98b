// Random queries on random tables, against SQLite with the same data in ordinary tables.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include "tests/support/random.h"
#include "tests/system/data_tools/sqlite.h"

namespace cellar::test {
namespace {

struct SampleColumn {
  std::string name;
  std::string type;
  Request values;  // the first is always stored, and settles the type
};

const Request kSampleKeys = {"7", "007", "7.0", "+7", " 7", "123", "000123", "1.23e2", "-3",   "0.3",
                             "5", "100", "a",   "A",  "a ", "ab",  "aB",     "Ab",     "abc",  "a_",
                             "b", "B|1", "b|1", "[",  "é",  "!",   "2.5",    "0",      "12E3", "9007199254740993"};

const SampleColumn kSampleColumns[] = {
    {"d:int", "INTEGER", {"7", "5", "-3", "0", "100", "123", "12000", ""}},
    {"d:big", "INTEGER", {"9007199254740993", "9007199254740992", "-9223372036854775808", "9223372036854775807", "7"}},
    {"d:real", "REAL", {"2.5", "7", "7.0", "0.3", "0.1", "-3", "1e+2", "0.002877", "-0.0", "1.10", "123", ""}},
    {"d:name", "TEXT", {"abc", "ABC", "a", "a ", "Ab", "é", "007", "+7", "12E3", "!", "b|1", ""}},
    {"e:bytes", "TEXT", {"\xff", "A\xff", "abc", "a", "b", "é"}},
    {"e:code", "TEXT", {"007", "7", "7.0", "123", "000123", "0.3", "5", "abc", "100", ""}},
};

// Writes tables x and y to the server, and returns the SQL that makes them as ordinary tables.
std::string fill_sample_tables(Cellar& cellar, Random& random) {
  std::string sql;
  cellar.given({"FLUSHALL"});
  for (const std::string table : {"x", "y"}) {
    sql += fmt::format(
        "CREATE TABLE {0}_cells(key TEXT, family TEXT, qualifier TEXT, ts INTEGER, value);"
        "CREATE TABLE {0}(key TEXT",
        table);
    for (const SampleColumn& column : kSampleColumns) sql += fmt::format(", \"{}\" {}", column.name, column.type);
    sql += ");\n";
    bool is_first = true;
    for (const std::string& key : kSampleKeys) {
      if (random.percent(35)) continue;
      const std::string time = std::to_string(random.below(8));
      Request put = {"CPUT", table, key, "TS", time};
      std::string values;
      for (const SampleColumn& column : kSampleColumns) {
        if (!is_first && random.percent(30)) {
          values += ", NULL";
          continue;
        }
        const std::string& value = column.values[is_first ? 0 : random.below(column.values.size())];
        put.insert(put.end(), {column.name, value});
        const std::string literal = value.empty()      ? "NULL"
                                    : value == "\xff"  ? "x'ff'"
                                    : value == "A\xff" ? "x'41ff'"
                                                       : "'" + value + "'";
        values += ", " + literal;
        sql += fmt::format(
            "INSERT INTO {0}_cells SELECT '{1}', '{2}', '{3}', {4}, CASE {5} WHEN CAST({5} AS INTEGER) || '' THEN "
            "CAST({5} AS INTEGER) WHEN CAST({5} AS REAL) || '' THEN CAST({5} AS REAL) ELSE {5} END;\n",
            table, key, column.name[0], column.name.substr(2), time, literal);
      }
      is_first = false;
      if (put.size() == 5) continue;
      REQUIRE(!cellar.client.call(put).is_error());
      sql += fmt::format("INSERT INTO {} VALUES('{}'{});\n", table, key, values);
    }
    for (const SampleColumn& column : kSampleColumns) {
      const bool by_number = random.percent(column.type == "TEXT" ? 20 : 80);
      if (random.percent(50))
        cellar.given({fmt::format("CINDEX CREATE {} {} {}", table, column.name, by_number ? "NUM" : "")});
    }
  }
  return sql;
}

// Each query gives one column of text, and the same rows whatever the plan. None compares the order of e:code, which
// has numbers and text, with a number, since that is refused.
class QueryMaker {
 public:
  explicit QueryMaker(Random& random) : random_(random) {}

  struct Made {
    std::string sql;
    bool is_ordered = false;
  };

  Made make(const std::string& heading) {
    if (random_.percent(30)) return simple_select(heading);
    const Source a = source("a");
    const Source b = source("b");
    const auto select = [&](const Request& values) {
      std::string sql = "SELECT " + choose({"", "", "", "DISTINCT "}) + "'='";
      for (const std::string& value : values) sql += " || quote(" + value + ")";
      return sql + " AS " + heading + " FROM " + a.from;
    };
    const std::string where = " WHERE " + predicate(a, 2);
    switch (random_.below(7)) {
      case 0: return {select({column(a), column(a)}) + (random_.percent(85) ? where : "")};
      case 1: {
        const std::string order = " ORDER BY a.key" + choose({"", " DESC"}) + (a.is_cells ? ", a.qualifier" : "");
        return {select({"a.key", a.is_cells ? "a.qualifier" : column(a)}) + (random_.percent(70) ? where : "") + order +
                    choose({"", " LIMIT 3", " LIMIT 4 OFFSET 2"}),
                true};
      }
      case 2: {
        const std::string group = a.is_cells ? "a.qualifier" : column(a);
        const std::string number = a.is_cells ? "a.ts" : choose({"a.\"d:int\"", "a.\"d:real\""});
        const std::string sum = choose({"sum(", "total(", "avg(", "sum(DISTINCT "}) + number + ")";
        const std::string groups = group + (random_.percent(30) ? ", " + column(a) : "");
        const bool is_ordered = groups == group && random_.percent(40);
        const std::string start =
            select({group, "count(*)", "round(" + sum + " + 1e-7, 4)", "typeof(" + sum + ")", "max(a.key)"});
        const std::string order = is_ordered ? " ORDER BY " + group + choose({"", " DESC", " NULLS LAST"}) : "";
        return {start + (random_.percent(50) ? where : "") + " GROUP BY " + groups + order, is_ordered};
      }
      case 3: return {select({"a.key", "(SELECT count(*) FROM " + b.from + " WHERE " + link(a, b) + ")"})};
      case 4:
        return {select({"a.key"}) + " WHERE " + choose({"", "NOT "}) + "EXISTS (SELECT 1 FROM " + b.from + " WHERE " +
                link(a, b) + " AND " + predicate(b, 1) + ")"};
      default: {
        const std::string start = select({"a.key", "b.key", column(b)});
        const std::string join =
            choose({" JOIN ", " JOIN ", " LEFT JOIN ", " CROSS JOIN "}) + b.from + " ON " + link(a, b);
        return {start + join + (random_.percent(30) ? " AND " + predicate(b, 1) : "") +
                (random_.percent(50) ? where : "")};
      }
    }
  }

 private:
  struct Source {
    std::string alias;
    std::string from;
    bool is_cells;
  };

  std::string choose(std::initializer_list<const char*> choices) { return random_.one_of(choices); }

  Source source(const std::string& alias) {
    const bool is_cells = random_.percent(12);
    const std::string table = choose({"x", "y"}) + (is_cells ? "_cells" : "");
    return {alias, (random_.percent(10) ? "(SELECT * FROM " + table + ")" : table) + " " + alias, is_cells};
  }

  std::string column(const Source& of) {
    if (random_.percent(30)) return of.alias + ".key";
    if (of.is_cells) return of.alias + choose({".family", ".qualifier", ".ts", ".value"});
    return of.alias + ".\"" + kSampleColumns[random_.below(std::size(kSampleColumns))].name + "\"";
  }

  std::string text() {
    if (random_.percent(30)) return choose({"''", "'d'", "'int'", "'real'", "'ABC'", "'0.002877'", "'z'", "'1.10'"});
    return "'" + kSampleKeys[random_.below(kSampleKeys.size())] + "'";
  }

  std::string constant() {
    if (random_.percent(45)) return text();
    if (random_.percent(20)) return "CAST(" + text() + choose({" AS INTEGER)", " AS REAL)", " AS TEXT)", " AS BLOB)"});
    return choose({"7",
                   "7.0",
                   "5",
                   "123",
                   "-3",
                   "0",
                   "100",
                   "1e2",
                   "12000",
                   "0.1",
                   "0.1 + 0.2",
                   "0.3",
                   "2.5",
                   "1.1",
                   "0.002877",
                   "9007199254740993",
                   "9007199254740992.0",
                   "9223372036854775807",
                   "1e19",
                   "1e999",
                   "NULL",
                   "x'ff'",
                   "abs(-7)"});
  }

  std::string bare_column() { return '"' + kSampleColumns[random_.below(std::size(kSampleColumns))].name + '"'; }

  // Mostly one that the server can decide exactly.
  std::string simple_test(bool is_of_key) {
    const std::string name = bare_column();
    const bool is_text = contains(name, "e:") || contains(name, "name");
    const auto literal = [&] {
      return is_text ? text() : random_.percent(10) ? constant() : choose({"7", "-3", "0", "100", "9007199254740993"});
    };
    Request parts;
    if (is_of_key) {
      parts = random_.percent(30) ? Request{"key GLOB ", choose({"'a*'", "'7*'", "'*'", "'?*'", "'é*'"})}
                                  : Request{"key", random_.percent(30) ? " = " : order_operator(), text()};
    } else if (random_.percent(25)) {
      parts = {name, random_.percent(15) ? " NOT" : "", " IN (", literal(), ", ", literal(), ")"};
    } else if (random_.percent(20)) {
      parts = {"instr(", name, ", ", choose({"'b'", "'A'", "'7'", "'é'", "''"}), choose({")", ") > 0", ") > 1"})};
    } else {
      parts = {name, random_.percent(is_text ? 85 : 30) ? choose({" = ", " == ", " = ", " <> "}) : order_operator(),
               literal()};
    }
    return std::accumulate(parts.begin(), parts.end(), std::string());
  }

  // Of one table with no alias, whose ORs and aggregates `cellar sql` can give to the server.
  Made simple_select(const std::string& heading) {
    std::string where;
    while (random_.percent(50)) {
      const bool is_of_key = random_.percent(30);
      std::string term = simple_test(is_of_key);
      while (random_.percent(40)) term += " OR " + simple_test(is_of_key && random_.percent(90));
      where += (where.empty() ? " WHERE " : " AND ") + (random_.percent(80) ? "(" + term + ")" : term);
    }
    const std::string from = " AS " + heading + " FROM " + choose({"x", "y"}) + where;
    if (random_.percent(25)) return {"SELECT '=' || key" + from};
    const std::string group =
        random_.percent(30) ? "" : choose({"\"d:int\"", "\"d:big\"", "\"d:name\"", "\"e:bytes\"", "\"e:code\""});
    std::string sql = "SELECT '=' || quote(" + (group.empty() ? "1.5" : group) + ")";
    do {
      const bool adds = random_.percent(40);
      sql += " || ' ' || quote(" +
             (adds ? choose({"sum(", "avg(", "total("}) : choose({"count(", "count(DISTINCT ", "min(", "max("}));
      sql += adds || random_.percent(40) ? "\"d:int\"))" : bare_column() + "))";
    } while (random_.percent(50));
    sql += " || count(*)" + from;
    if (group.empty()) return {sql};
    sql += " GROUP BY " + group + choose({"", "", ", \"e:code\""});
    if (random_.percent(25)) sql += " HAVING count(*) > 1";
    if (random_.percent(60)) return {sql};
    return {sql + " ORDER BY count(*) DESC, 1" + choose({"", " LIMIT 2"}), true};
  }

  std::string collation() { return random_.percent(12) ? choose({" COLLATE NOCASE", " COLLATE RTRIM"}) : ""; }
  std::string order_operator() { return choose({" < ", " <= ", " > ", " >= "}); }

  std::string link(const Source& a, const Source& b) {
    std::string left = column(a);
    std::string right = column(b);
    const bool can_order = !contains(left + right, "e:code");
    if (random_.percent(15)) left = choose({"+", "'' || "}) + left;
    if (random_.percent(10)) left = "CAST(" + left + choose({" AS INTEGER)", " AS TEXT)"});
    if (random_.percent(50)) std::swap(left, right);
    const std::string op = can_order && random_.percent(25) ? order_operator() : random_.percent(90) ? " = " : " IS ";
    return left + op + right + collation();
  }

  std::string predicate(const Source& of, int depth) {
    if (depth > 0 && random_.percent(40)) {
      const std::string left = predicate(of, depth - 1);
      const std::string op = choose({" AND ", " AND ", " OR ", " AND NOT "});
      return "(" + left + op + predicate(of, depth - 1) + ")";
    }
    const std::string name = column(of);
    const auto bound = [&] { return contains(name, "e:code") ? text() : constant(); };
    Request parts;  // in braces, they are made in order
    switch (random_.below(depth > 0 ? 10 : 7)) {
      case 0: parts = {name, choose({" = ", " = ", " = ", " != ", " IS "}), constant(), collation()}; break;
      case 1: parts = {name, order_operator(), bound(), collation()}; break;
      case 2: parts = {bound(), choose({" = ", " < ", " >= "}), name}; break;
      case 3: parts = {name, " BETWEEN ", bound(), " AND ", bound()}; break;
      case 4: parts = {name, collation(), " IN (", constant(), ", ", constant(), ", ", constant(), ")"}; break;
      case 5:
        parts = {name, choose({" LIKE ", " GLOB "}),
                 choose({"'a%'", "'a*'", "'A_'", "'b|%'", "'7%'", "'0*'", "7", "'%B%'", "'*b?'", "'_'", "'?'",
                         "'*[0-9]'", "'%é'", "'[%'"})};
        break;
      case 6: parts = {name, choose({" IS NULL", " IS NOT NULL"})}; break;
      default: {
        const Source inner = source(of.alias + "_");
        if (random_.percent(15)) {
          parts = {"(", name, ", ", column(of), ") IN (SELECT ", column(inner), collation(), ", ", column(inner)};
        } else if (random_.percent(20)) {
          parts = {name, " = (SELECT max(", inner.alias, inner.is_cells ? ".ts)" : choose({".key)", ".\"d:int\")"})};
        } else {
          parts = {name,       choose({" IN", " IN", " NOT IN"}), " (SELECT ", choose({"", "", "+"}), column(inner),
                   collation()};
        }
        parts.insert(parts.end(), {" FROM ", inner.from, " WHERE ", predicate(inner, depth - 1), ")"});
      }
    }
    std::string sql;
    for (const std::string& part : parts) sql += part;
    return sql;
  }

  Random& random_;
};

Request comparable_rows(const std::string& printed, bool is_ordered) {
  Request lines;
  std::istringstream stream(printed);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  if (!is_ordered) std::sort(lines.begin(), lines.end());
  return lines;
}

// CELLAR_SQL_QUERIES=20000 runs that many.
TEST_CASE("random queries, joins and subqueries give SQLite's own answers") {
  constexpr int kQueriesOnSameData = 200;
  const char* const asked = std::getenv("CELLAR_SQL_QUERIES");
  const int queries = asked == nullptr ? 400 : std::stoi(asked);
  const uint64_t used_seed = seed(1);
  CAPTURE(used_seed);
  Random random(used_seed);
  Cellar cellar;
  int with_rows = 0;
  for (int done = 0; done < queries; done += kQueriesOnSameData) {
    Sqlite plain;
    // SQLite 3.40's own automatic indexes miss rows in a join with COLLATE RTRIM.
    plain.rows("PRAGMA automatic_index = OFF");
    REQUIRE(plain.rows(fill_sample_tables(cellar, random)).empty());
    Sqlite extended(cellar);
    std::vector<QueryMaker::Made> made;
    std::string script;
    for (int i = 0; i < kQueriesOnSameData; ++i) {
      made.push_back(QueryMaker(random).make("answer"));
      script += made.back().sql + ";\n";
    }
    std::string printed = cellar.ok({"sql"}, script).out;
    for (const auto& [sql, is_ordered] : made) {
      INFO(sql);
      const Request expected = comparable_rows(plain.rows(sql), is_ordered);
      with_rows += expected.empty() ? 0 : 1;
      // The extension refuses these few, which only a program that sees the query first can plan for.
      const std::string extended_answer = extended.rows(sql);
      if (!contains(extended_answer, "(a, b) IN") || !contains(sql, ") IN (SELECT")) {
        CHECK(comparable_rows(extended_answer, is_ordered) == expected);
      }
      printed.erase(0, printed.find('\n') + 1);
      const std::string answer = printed.substr(0, printed.find("answer\n"));
      printed.erase(0, answer.size());
      CHECK(comparable_rows(answer, is_ordered) == expected);
    }
  }
  CHECK(with_rows > queries / 2);
  CHECK(contains(cellar.client.call(split("INFO commandstats")).text, "cmdstat_cagg"));
}

}  // namespace
}  // namespace cellar::test
