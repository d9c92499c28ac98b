#include <sqlite3.h>

#include <algorithm>

#include "tests/system/data_tools/cellar.h"

namespace cellar::test {
namespace {

std::string connect_to(const Cellar& cellar) {
  return "SELECT cellar_connect('redis://127.0.0.1:" + std::to_string(cellar.server.port()) + "');\n";
}

// Runs `script` with the extension loaded and connected, and prints rows as the sqlite3 shell does.
std::string with_extension(const Cellar& cellar, const std::string& script) {
  sqlite3* handle = nullptr;
  REQUIRE(sqlite3_open(":memory:", &handle) == SQLITE_OK);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(handle, sqlite3_close);
  sqlite3_enable_load_extension(handle, 1);
  REQUIRE(sqlite3_load_extension(handle, CELLAR_SQLITE_EXTENSION, nullptr, nullptr) == SQLITE_OK);
  REQUIRE(sqlite3_exec(handle, connect_to(cellar).c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  const auto print = [](void* to, int count, char** values, char** /*names*/) {
    for (int i = 0; i < count; ++i) {
      static_cast<std::string*>(to)->append(values[i] == nullptr ? "" : values[i]).append(i + 1 < count ? "|" : "\n");
    }
    return 0;
  };
  std::string rows;
  const int code = sqlite3_exec(handle, script.c_str(), print, &rows, nullptr);
  INFO(sqlite3_errmsg(handle));
  REQUIRE(code == SQLITE_OK);
  return rows;
}

std::string naming(std::string query, const std::string& table) {
  for (size_t at; (at = query.find('$')) != std::string::npos;) query.replace(at, 1, table);
  return query + ";\n";
}

std::vector<int64_t> reads_of(Cellar& cellar, const std::string& table) {
  std::vector<int64_t> reads;
  const Value buckets = cellar.client.call({"CTABLE", "BUCKETS", table});
  for (const Value& bucket : buckets.elements) reads.push_back(bucket.field("reads").integer());
  return reads;
}

TEST_CASE("SQL on the retail orders gives SQLite's own answers, and one customer is in one bucket") {
  const auto retail = shared_data("online-retail.csv");
  if (!retail) return;
  Cellar cellar;
  cellar.ok({"import", "orders", *retail, "--key", "{CustomerID}|{InvoiceDate}|{#:pad:6}", "--salt", "FIELDS 1 |"});
  const std::vector<int64_t> before = reads_of(cellar, "orders");
  CHECK(cellar.client.call(split("CSCAN orders PREFIX 17850.0|"))[1].elements.size() > 1);
  std::vector<int64_t> after = reads_of(cellar, "orders");
  std::transform(after.begin(), after.end(), before.begin(), after.begin(), std::minus());
  CHECK(std::count(after.begin(), after.end(), 0) == 15);

  cellar.given({"CINDEX CREATE orders d:Quantity NUM", "CINDEX CREATE orders d:Country"});
  std::string ours;
  std::string theirs = R"(CREATE TABLE csv(a NUMERIC, b, c, d NUMERIC, e, f NUMERIC, g REAL, h);
.import --csv --skip 1 ")" +
                       *retail + R"(" csv
CREATE TABLE o AS SELECT printf('%s|%s|%06d', g, e, rowid) key, a "d:InvoiceNo", nullif(c, '') "d:Description",
  d "d:Quantity", e "d:InvoiceDate", f "d:UnitPrice", nullif(g, '') "d:CustomerID", h "d:Country" FROM csv;
)";
  for (const auto* query :
       {R"(SELECT count(*), count("d:CustomerID"), count(DISTINCT "d:InvoiceNo") FROM $)",
        R"(SELECT count(*), sum("d:Quantity") FROM $ WHERE "d:Quantity" > 100)",
        R"(SELECT "d:Country", round(sum("d:Quantity" * "d:UnitPrice"), 2) FROM $ GROUP BY 1 ORDER BY 2 DESC)",
        R"(SELECT key, "d:Description" FROM $ WHERE key LIKE '17850.0|%' ORDER BY key DESC LIMIT 7 OFFSET 2)",
        R"(SELECT key, "d:Quantity" FROM $ WHERE "d:Country" = 'France' ORDER BY 2 DESC, 1 LIMIT 10)",
        R"(SELECT count(*) FROM $ WHERE "d:Description" IS NULL)",
        R"(SELECT date("d:InvoiceDate"), count(*) FROM $ WHERE "d:Quantity" < 0 GROUP BY 1)",
        R"(SELECT count(*) FROM $ WHERE "d:UnitPrice" BETWEEN 2.55 AND 3 AND "d:InvoiceNo" > 537000)",
        R"(SELECT "d:CustomerID", count(*) FROM $ WHERE key >= '13' AND key < '131' GROUP BY 1)",
        R"(SELECT b."d:Country", count(*) FROM $ a JOIN $ b ON b.key = a.key WHERE a."d:Quantity" = 48 GROUP BY 1)"}) {
    ours += naming(query, "orders");
    theirs += naming(query, "o");
  }
  const std::string expected = run({"sqlite3", "-bail", ":memory:"}, theirs).out;
  CHECK(expected.starts_with("14022|"));
  CHECK(with_extension(cellar, ours) == expected);
}

TEST_CASE("pushing a test down never changes an answer") {
  Cellar cellar;
  const Request values = {"5", "5.0", "-3", "007", "7", "1e2", "0.1", "abc", "ABC", "", "\xff", "9007199254740993"};
  const Request keys = {"5", "a", "A", "ab", "aB", "Ab", "a_", "b", "B|1", "b|1", "[", "é"};
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::string& value = values[i];
    cellar.client.call(
        {"CPUT", "t", keys[i], "d:plain", value, "d:num", value, "d:bytes", value, "TS", std::to_string(i)});
  }
  cellar.given({"CPUT t aa e:other 1 TS 5", "CINDEX CREATE t d:num NUM", "CINDEX CREATE t d:bytes"});

  std::string pushed;
  std::string local = "CREATE TABLE l AS SELECT * FROM t; CREATE TABLE l_cells AS SELECT * FROM t_cells;\n";
  const auto add = [&](const std::string& query) {
    pushed += naming(query, "t");
    local += naming(query, "l");
  };
  for (const auto* column : {"key", "\"d:plain\"", "\"d:num\"", "\"d:bytes\""}) {
    for (const auto* op :
         {"=", "<", "<=", ">", ">=", "LIKE", "GLOB", "BETWEEN 0 AND", "BETWEEN 'A' AND", "COLLATE NOCASE ="}) {
      for (const auto* operand : {"5", "7", "0.1", "9007199254740992.0", "'007'", "'ab'", "'abc'", "'a%'", "'b|%'",
                                  "'a*'", "''", "NULL", "x'ff'"}) {
        add(std::string("SELECT key, quote(\"d:plain\") FROM $ WHERE ") + column + " " + op + " " + operand +
            " ORDER BY key DESC");
      }
    }
  }
  add("SELECT key, \"e:other\" FROM $ ORDER BY key");
  add("SELECT key FROM $ WHERE key IN ('b', 'a', 'x') OR \"d:num\" = 5 ORDER BY key LIMIT 3");
  for (const auto* test : {"ts > 4", "ts <= 5 AND ts >= 5", "ts < 0", "family = 'e'", "family = 'no such'",
                           "family = 'd' AND qualifier = 'num' AND ts = 3"}) {
    add(std::string("SELECT key, family, qualifier, ts FROM $_cells WHERE ") + test + " ORDER BY 1, 2, 3");
  }
  CHECK(with_extension(cellar, pushed) == with_extension(cellar, local));
}

TEST_CASE("the sqlite3 shell loads the extension") {
  if (!std::string_view(CELLAR_SANITIZE).empty()) return skip("the shell cannot load a library built with a sanitizer");
  Cellar cellar;
  cellar.given({"CPUT t k d:a 1"});
  CHECK(run({"sqlite3", ":memory:"}, ".load " CELLAR_SQLITE_EXTENSION "\n" + connect_to(cellar) + "SELECT * FROM t;")
            .out == "t t_cells\nk|1\n");
}

TEST_CASE("EXPLAIN QUERY PLAN shows what the server does") {
  Cellar cellar;
  cellar.given({"CPUT t k d:a 1 d:b 2", "CINDEX CREATE t d:a NUM"});
  const auto plan = [&](const std::string& query) { return cellar.sql("EXPLAIN QUERY PLAN " + query); };
  CHECK_THAT(plan("SELECT * FROM t WHERE key = 'k'"), says("CGET"));
  CHECK_THAT(plan("SELECT key FROM t WHERE key LIKE 'k%'"), says("key PREFIX") && says("KEYSONLY"));
  CHECK_THAT(plan("SELECT \"d:b\" FROM t WHERE key > 'a' ORDER BY key DESC LIMIT 1"),
             says("key GT") && says("LIMIT") && says("REV") && says("columns d:b") && !says("TEMP B-TREE"));
  CHECK_THAT(plan("SELECT * FROM t WHERE \"d:a\" > 0"), says("BY d:a, WHERE d:a GT"));
}

TEST_CASE("SQL sees numbers as numbers, and prints a table, CSV or JSON") {
  Cellar cellar;
  cellar.given({"CPUT t a d:v 9 TS 1", "CPUT t a d:v 10 TS 2", "CPUT t b d:v 007", R"(CPUT t c d:v "\xff" d:V "=\x1b")",
                "CPUT t d d:v 2.5"});
  CHECK(cellar.ok({"sql", "--json", "SELECT \"d:v~2\" v FROM t"}).out ==
        "[{\"v\":10},\n{\"v\":\"007\"},\n{\"v\":{\"base64\":\"/w==\"}},\n{\"v\":2.5}]\n");
  CHECK(cellar.ok({"sql", "SELECT key, \"d:V\" FROM t WHERE key = 'c'"}).out == "key  d:V\nc    =\\x1b\n");
  CHECK(cellar.sql("SELECT * FROM t_cells WHERE key = 'a'") ==
        "key,family,qualifier,ts,value\na,d,v,2,10\na,d,v,1,9\n");
  CHECK(cellar.sql("SELECT key FROM t WHERE 0") == "key\n");
  CHECK(cellar.ok({"sql", "--csv"}, ".tables\nSELECT count(*)\n n FROM t;\nSELECT '=1' f").out ==
        "t\nt_cells\nn\n4\nf\n'=1\n");
}

TEST_CASE("SQL is read-only, and a misspelt column is an error") {
  Cellar cellar;
  cellar.given({"CPUT t a d:v 1"});
  CHECK_THAT(cellar.complaint({"sql", "DELETE FROM t"}), says("may not be modified"));
  CHECK_THAT(cellar.complaint({"sql", "CREATE TABLE x(y)"}), says("read-only"));
  CHECK_THAT(cellar.complaint({"sql", "SELECT * FROM t WHERE \"d:w\" = 1"}), says("no such column: d:w"));
  CHECK_THAT(cellar.complaint({"sql"}, "SELECT * FROM u;\nSELECT 1;"), says("no such table: u"));
}

TEST_CASE("SQL says when it may not show every column, and finds those that a query names") {
  Cellar cellar;
  Request wide = {"CPUT", "wide", "k"};
  for (int i = 1000; i < 3500; ++i) wide.insert(wide.end(), {"d:" + std::to_string(i), "1"});
  cellar.client.call(wide);
  const Finished last = cellar.ok({"sql", "--csv", "SELECT w.\"d:3499\" FROM wide w"});
  CHECK(last.out == "d:3499\n1\n");
  CHECK_THAT(last.err, says("too many columns"));

  cellar.given({"CPUT t a d:x 1", "CPUT t b d:late 2"});
  CHECK_THAT(cellar.ok({"sql", "--sample", "1", "SELECT * FROM t"}).err, says("--sample 0"));
  CHECK(cellar.ok({"sql", "--csv", "--sample", "1", "SELECT key, \"d:late\" FROM t"}).out == "key,d:late\na,\nb,2\n");
}

}  // namespace
}  // namespace cellar::test
