#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "tests/system/data_tools/sqlite.h"

namespace cellar::test {
namespace {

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
  std::string theirs = R"(CREATE TABLE csv(a TEXT, b TEXT, c, d NUMERIC, e, f NUMERIC, g REAL, h);
.import --csv --skip 1 ")" +
                       *retail + R"(" csv
CREATE TABLE o AS SELECT printf('%s|%s|%06d', g, e, rowid) key, a "d:InvoiceNo", b "d:StockCode", nullif(c, '') "d:Description",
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
        R"(SELECT count(*) FROM $ WHERE "d:UnitPrice" BETWEEN 2.55 AND 3 AND "d:InvoiceNo" > '537000')",
        R"(SELECT count(*) FROM $ WHERE "d:StockCode" IN ('71053', '85123A'))",
        R"(SELECT count(*), min(key) FROM $ WHERE "d:InvoiceNo" = '536365' OR "d:InvoiceNo" = 536366)",
        R"(SELECT count(*) FROM $ a JOIN $ b USING ("d:InvoiceNo") WHERE a."d:Quantity" > 500)",
        R"(SELECT "d:CustomerID", count(*) FROM $ WHERE key >= '13' AND key < '131' GROUP BY 1)",
        R"(SELECT b."d:Country", count(*) FROM $ a JOIN $ b ON b.key = a.key WHERE a."d:Quantity" = 48 GROUP BY 1)"}) {
    ours += naming(query, "orders");
    theirs += naming(query, "o");
  }
  const std::string expected = run({"sqlite3", "-bail", ":memory:"}, theirs).out;
  CHECK(expected.starts_with("14022|"));
  CHECK(Sqlite(cellar).rows(ours) == expected);
}

TEST_CASE("a column has one type, which all its rows decide") {
  Cellar cellar;
  cellar.ok({"import", "t", "-", "--key", "{id}"},
            "id,phone,code,version,n\na,+15550100123,12E3,1.10,1\nb,+15550100124,7e21,1.1,2\n");
  cellar.given({"CPUT t b d:n \"\""});
  CHECK(cellar.sql(R"(SELECT key, "d:phone", "d:code", "d:version", typeof("d:n") n FROM t)") ==
        "key,d:phone,d:code,d:version,n\na,+15550100123,12E3,1.1,integer\nb,+15550100124,7e21,1.1,null\n");
  CHECK(cellar.sql(R"(SELECT key FROM t WHERE "d:phone" = '+15550100123' AND "d:code" = '12E3' AND "d:n" = '1')") ==
        "key\na\n");
  CHECK(cellar.sql(R"(SELECT key FROM t WHERE "d:n" IS NULL)") == "key\nb\n");
  CHECK(cellar.ok({"sql", ".schema t"}).out ==
        "CREATE TABLE \"t\" (\n  key TEXT PRIMARY KEY,\n  \"d:code\" TEXT,\n  \"d:id\" TEXT,\n  \"d:n\" INTEGER,\n"
        "  \"d:phone\" TEXT,\n  \"d:version\" REAL\n);\n");
  CHECK_THAT(cellar.ok({"sql"}, ".schema\n").out, says("\"d:n\" INTEGER") && says("TABLE \"t_cells\""));
  CHECK_THAT(cellar.complaint({"sql", ".schema u"}), says("no such table: u"));
}

TEST_CASE("numbers as spreadsheets write them add up after an import") {
  Cellar cellar;
  const auto answer = [&](const std::string& file, const std::string& query) {
    cellar.given({"FLUSHALL"});
    cellar.ok({"import", "t", "-", "--key", "{id}"}, file);
    return cellar.sql("SELECT " + query + " AS n FROM t");
  };
  CHECK(answer("id;price\na;2,55\nb;0,99\nc;3,46\n", "sum(\"d:price\")") == "n\n7.0\n");
  CHECK(answer("id,amount\na,\"1,200.50\"\nb,\"100,000.00\"\nc,9.50\n", "sum(\"d:amount\")") == "n\n101210.0\n");
  CHECK(answer("id, qty\n1, 5\n2, 700\n", "sum(\"d:qty\" > 100)") == "n\n1\n");
  CHECK(answer("id,qty\na,5\nb,NULL\nc,15\n", "avg(\"d:qty\")") == "n\n10.0\n");
  cellar.ok({"import", "r", "-", "--key", "{id}"}, "id,status\n1,late\n");
  cellar.ok({"import", "r", "-", "--key", "{id}"}, "id,status\n1,\n");
  CHECK(cellar.sql("SELECT quote(\"d:status\") s FROM r") == "s\nNULL\n");
}

TEST_CASE("a cell's value is a number only if it prints back the same") {
  Cellar cellar;
  cellar.given({"CPUT t k d:a 5 d:b 2.5 d:c 2.50 d:d +4915 d:e 12E3 d:f 007 d:g -0 d:h 17850.0 d:i \"\""});
  CHECK(Sqlite(cellar).rows("SELECT group_concat(quote(value), ' ') FROM t_cells") ==
        "5 2.5 '2.50' '+4915' '12E3' '007' '-0' 17850.0 NULL\n");
}

TEST_CASE("a stray value stops a sum, and a comparison of order with a number, and is named") {
  Cellar cellar;
  cellar.given({"CPUT t a d:q 9 d:name x", "CPUT t b d:q \"12 kg\" d:name y", "CPUT t c d:q 700 d:name x"});
  for (const auto* query :
       {R"(SELECT sum("d:q") FROM t)", R"(SELECT avg("d:q") OVER () FROM t)",
        R"(SELECT total(value) FROM t_cells WHERE qualifier = 'q')", R"(SELECT key FROM t WHERE "d:q" > 100)",
        R"(SELECT key FROM t WHERE 1.5 <= "d:q")", R"(SELECT key FROM t WHERE "d:q" BETWEEN 1 AND 10)",
        R"(SELECT key FROM t WHERE "d:q" > max(1, 2))"}) {
    CAPTURE(query);
    CHECK_THAT(cellar.complaint({"sql", query}), says("'12 kg'"));
    CHECK_THAT(Sqlite(cellar).rows(query), says("Error") && says("'12 kg'"));
  }
  for (const auto* query :
       {R"(SELECT "d:name", sum("d:q" > 100) FROM t GROUP BY 1)", R"(SELECT key FROM t WHERE NOT "d:q" < -5 * 2)",
        R"(SELECT CASE WHEN q >= 1e2 THEN 1 END FROM (SELECT DISTINCT "d:q" q FROM t))",
        R"(SELECT key FROM t WHERE "d:name" = 'z' OR "d:q" > (SELECT count(*) FROM t))",
        R"(SELECT "d:name" FROM t GROUP BY 1 HAVING max("d:q") > 100)",
        R"(SELECT key FROM t WHERE coalesce("d:q", 0) > 100)",
        R"(SELECT key FROM t WHERE nullif(trim("d:q"), '') < 100)",
        R"(WITH l(x) AS (VALUES (100), (200)) SELECT key FROM t, l WHERE "d:q" > x)",
        R"(SELECT "d:q" FROM t GROUP BY 1 HAVING "d:q" > 100 OR count(*) > 5)"}) {
    CAPTURE(query);
    CHECK_THAT(cellar.complaint({"sql", query}), says("\"d:q\"") && says("'12 kg' in row 'b'"));
  }
  CHECK(cellar.sql(R"(SELECT sum("d:q") s, sum("d:q" > '8') t, sum(CAST("d:q" AS REAL) > 100) r, sum("d:q" = 9) e,
                      sum("d:name" > 5) n, sum(length("d:q") > 1) l FROM t WHERE key != 'b')") ==
        "s,t,r,e,n,l\n709,1,1,1,2,1\n");
  CHECK(cellar.sql(R"(SELECT max(CAST(coalesce("d:q", 0) AS REAL)) > 100 a, count("d:q") > 2 b, max("d:q") > '8' c,
                      max("d:q" + 0) > 100 d FROM t)") == "a,b,c,d\n1,1,1,1\n");
}

TEST_CASE("sums are SQLite's own, in windows and at the ends of the integers") {
  const Cellar cellar;
  for (const auto* values : {"(1), (NULL), ('2'), (3)", "(0.1), (0.2), (1e16), (-1e16), (3)", "(NULL)",
                             "(9223372036854775807), (1)", "(0.5), (9223372036854775807), (1)"}) {
    const std::string from = std::string(" FROM (VALUES ") + values + ");";
    const std::string script = fmt::format(
        "SELECT total(column1), avg(column1){0}SELECT quote(sum(column1)){0}SELECT sum(column1) OVER (ROWS 1 "
        "PRECEDING){0}",
        from);
    CHECK(Sqlite(cellar).rows(script) == Sqlite().rows(script));
  }
}

TEST_CASE("the exact spelling of a name wins") {
  Cellar cellar;
  cellar.given({"CPUT t a d:n 2 d:N 3 d:Other 4", "CPUT u a d:n 5", "CPUT U a d:n 6"});
  CHECK(cellar.sql(R"(SELECT "d:n" FROM t)") == "d:n\n2\n");
  CHECK(cellar.sql(R"(SELECT "d:N", [d:n], "d:n" + 1, 'd:n' s FROM t)") ==
        "d:N,d:n,\"\"\"d:n\"\" + 1\",s\n3,2,3,d:n\n");
  CHECK(cellar.sql(R"(SELECT * FROM t WHERE "d:n" = 2)") == "key,d:N,d:Other,d:n\na,3,4,2\n");
  CHECK(cellar.sql(R"(SELECT "D:OTHER", "d:n~2" FROM t)") == "d:Other,d:n\n4,2\n");
  CHECK(cellar.sql(R"(SELECT t."d:N" a, t."d:n" b, u."d:n" c FROM t JOIN u USING (key))") == "a,b,c\n3,2,5\n");
  CHECK(cellar.sql(R"(SELECT "d:n" FROM U; SELECT value FROM u_cells)") == "d:n\n6\nvalue\n5\n");
}

TEST_CASE("a join with an ordinary table follows that table's affinity and collation") {
  Cellar cellar;
  cellar.given({"CPUT t 000123 d:v 1", "CPUT t 999 d:v 2", "CPUT t Ab d:v 3"});
  CHECK(Sqlite(cellar).rows(R"(
    CREATE TABLE n(v INTEGER); INSERT INTO n VALUES (123), ('2020-01-01');
    SELECT key FROM n CROSS JOIN t ON key = v;
    SELECT key FROM n CROSS JOIN t ON key < v WHERE v != 123;
    CREATE TABLE s(v TEXT COLLATE NOCASE); INSERT INTO s VALUES ('aB');
    SELECT key FROM s CROSS JOIN t ON v = key;
    CREATE VIEW w AS SELECT key FROM t WHERE key IN (SELECT v COLLATE NOCASE FROM s);
    SELECT * FROM w;)") == "000123\n000123\n999\nAb\nAb\n");
}

TEST_CASE("a key is compared with a number or a collation as a text column would be") {
  Cellar cellar;
  cellar.given({"CPUT t 000123 d:v 123", "CPUT t Ab d:v 3"});
  CHECK(cellar.sql("SELECT key FROM t WHERE key = CAST(123 AS INTEGER)") == "key\n000123\n");
  CHECK(cellar.sql("SELECT key FROM t WHERE key = 123") == "key\n");
  CHECK(cellar.sql("SELECT key FROM t WHERE key IN (SELECT 'aB' COLLATE NOCASE)") == "key\nAb\n");
  const std::string pairs = R"(SELECT key FROM t WHERE (key, "d:v") IN (SELECT "d:v", "d:v" FROM t))";
  CHECK(cellar.sql(pairs) == "key\n000123\n");
  CHECK_THAT(Sqlite(cellar).rows(pairs), says("use EXISTS"));
}

TEST_CASE("a value that no longer fits its column's type is an error until the next connection") {
  Cellar cellar;
  cellar.given({"CPUT t a d:v 1"});
  Sqlite database(cellar);
  CHECK(database.rows("SELECT * FROM t") == "a|1\n");
  cellar.given({"CPUT t b d:v 007"});
  CHECK_THAT(database.rows("SELECT * FROM t"), says("row 'b' now has '007'"));
  CHECK(database.rows(connect_to(cellar) + "SELECT * FROM t") == "t t_cells\na|1\nb|007\n");
}

TEST_CASE("a join on a column without an index reads the table a few times, not once for each row") {
  Cellar cellar;
  cellar.given({"CTABLE CREATE t BUCKETS 1"});
  for (int i = 0; i < 300; ++i) cellar.given({fmt::format("CPUT t {0:04} d:v {0}", i)});
  cellar.given({"CONFIG RESETSTAT"});
  CHECK(cellar.sql(R"(SELECT count(*) n FROM t a JOIN t b USING ("d:v");
                      SELECT sum((SELECT count(*) FROM t b WHERE b.key = a."d:v")) n FROM t a)") == "n\n300\nn\n300\n");
  const std::string stats = cellar.client.call(split("INFO commandstats")).text;
  constexpr std::string_view kScans = "cmdstat_cscan:calls=";
  CHECK(std::stoi(stats.substr(stats.find(kScans) + kScans.size())) < 20);
}

TEST_CASE("scans that read ahead share a connection, and give rows that lack the columns used") {
  Cellar cellar;
  std::string records = "id,n\n";
  for (int i = 0; i < 5000; ++i) records += fmt::format("{},{}\n", i, i % 7);
  cellar.ok({"import", "t", "-", "--key", "{id}"}, records);
  cellar.given({"CPUT t 25x e:other 1"});
  CHECK(cellar.sql(R"(SELECT count(*) n, count(b."d:n") v FROM t a JOIN t b USING (key);
                      SELECT sum((SELECT "d:id" FROM t b WHERE b."d:n" + 0 = a."d:n" LIMIT 1 OFFSET 400) > 0) n FROM t a
                      WHERE a."d:id" % 1000 = 0)") == "n,v\n5001,5000\nn\n5\n");
}

TEST_CASE("the server does the aggregates that it is sure of, and the tests that SQLite would make") {
  Cellar cellar;
  cellar.given({"CPUT t a d:g x d:n 1", "CPUT t b d:g x d:n 2", "CPUT t c d:g yz", "CONFIG RESETSTAT",
                "CONFIG SET slowlog-log-slower-than 0"});
  CHECK(cellar.sql(R"(SELECT "d:g", avg("d:n") a, count(*) FROM t WHERE key < 'b' OR key >= 'b' GROUP BY 1)") ==
        "d:g,a,count(*)\nx,1.5,2\nyz,,1\n");
  CHECK(!contains(cellar.client.call(split("INFO commandstats")).text, "cmdstat_cscan"));
  for (const auto& [where, words] : {std::pair(R"("d:n" = 3 OR instr("d:g", 'z'))", R"("OR", "d:g", "CONTAINS", "z")"),
                                     {R"("d:g" LIKE '%Z')", R"("MATCH", "*[Zz]*")"},
                                     {R"(t."d:g" IN ('yz', 'q'))", R"("IN", "2")"},
                                     {"key GLOB '*c'", R"("KEY", "MATCH", "*c*")"}}) {
    CHECK(cellar.sql(std::string("SELECT key FROM t WHERE ") + where) == "key\nc\n");
    CHECK_THAT(cellar.client("SLOWLOG GET 1"), says(words));
  }
  cellar.given({"CPUT t a d:n 9223372036854775807", "CPUT t c d:n -9"});
  CHECK_THAT(cellar.complaint({"sql", R"(SELECT sum("d:n") FROM t)"}), says("integer overflow"));
}

TEST_CASE("SQL has md5(), url_key() and key_url()") {
  const Cellar cellar;
  CHECK(
      cellar.sql("SELECT md5('abc') m, url_key('https://www.cnn.com/a') k, key_url('com.cnn.www/a') u, md5(NULL) n") ==
      "m,k,u,n\n900150983cd24fb0d6963f7d28e17f72,com.cnn.www/a,https://www.cnn.com/a,\n");
  CHECK_THAT(cellar.complaint({"sql", "SELECT url_key('ftp://a.example')"}), says("ftp"));
}

TEST_CASE("the prompt edits lines, survives an interrupt, and recalls an earlier session's statements") {
  Cellar cellar;
  const TempDir home;
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  const std::string command = fmt::format("HOME={0} TERM=xterm exec {1} -p {2} sql <{3} 2>{3}", home.path(),
                                          program("cellar"), cellar.server.port(), ptsname(terminal));
  std::string shown;
  const auto wait_for = [&](std::string_view text) {
    REQUIRE(eventually([&] {
      char byte = 0;
      while (!contains(shown, text) && read(terminal, &byte, 1) == 1) shown += byte;
      return contains(shown, text);
    }));
    shown.clear();
  };
  const auto type = [&](std::string_view keys) {
    wait_for("cellar> ");
    REQUIRE(write(terminal, keys.data(), keys.size()) == std::ssize(keys));
  };
  Process first({"sh", "-c", command});
  type("ELECT 6 * 7 n;\x01S\n");
  wait_for("\n");
  type("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r;\n");
  REQUIRE(eventually([&] { return contains(read_file(home / ".cellar_sql_history"), "RECURSIVE"); }));
  first.signal(SIGINT);
  wait_for("interrupted");
  type(".quit\n");
  CHECK(first.wait() == 0);
  CHECK(first.out() == "n\n42\n");
  using std::filesystem::perms;
  CHECK(std::filesystem::status(home / ".cellar_sql_history").permissions() ==
        (perms::owner_read | perms::owner_write));

  Process second({"sh", "-c", command});
  type("\x10\x10\x10\n.quit\n");
  CHECK(second.wait() == 0);
  CHECK(second.out() == "n\n42\n");
  close(terminal);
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
  CHECK_THAT(plan("SELECT * FROM t WHERE key IN ('k', 'l')"), says("CGET, key IN"));
  CHECK_THAT(plan("SELECT 1 FROM t a JOIN t b USING (\"d:b\")"), says("AUTOMATIC INDEX ON d:b"));
  CHECK_THAT(plan("SELECT key FROM t WHERE key LIKE 'k%'"), says("key PREFIX") && says("KEYSONLY"));
  CHECK_THAT(plan("SELECT \"d:b\" FROM t WHERE key > 'a' ORDER BY key DESC LIMIT 1"),
             says("key GT") && says("LIMIT") && says("REV") && says("columns d:b") && !says("TEMP B-TREE"));
  CHECK_THAT(plan("SELECT * FROM t WHERE \"d:a\" > 0"), says("BY d:a, WHERE d:a GT"));
}

TEST_CASE("SQL prints a table, CSV or JSON") {
  Cellar cellar;
  cellar.given({"CPUT t a d:v 9 TS 1", "CPUT t a d:v 10 TS 2", "CPUT t b d:v 007", R"(CPUT t c d:v "\xff" d:V "=\x1b")",
                "CPUT t d d:v 2.5"});
  CHECK(cellar.ok({"sql", "--json", "SELECT value v FROM t_cells WHERE qualifier GLOB 'v' AND ts > 1"}).out ==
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
  const Finished last = cellar.ok({"sql", "--csv", "SELECT w.\"d:3499\" FROM (SELECT * FROM wide) w"});
  CHECK(last.out == "d:3499\n1\n");
  CHECK_THAT(last.err, says("too many columns"));

  cellar.given({"CPUT t a d:x 1", "CPUT t b d:late 2"});
  CHECK(cellar.sql("SELECT * FROM t") == "key,d:late,d:x\na,,1\nb,2,\n");
  CHECK(cellar.sql("SELECT key, \"d:late\" FROM t") == "key,d:late\na,\nb,2\n");
}

}  // namespace
}  // namespace cellar::test
