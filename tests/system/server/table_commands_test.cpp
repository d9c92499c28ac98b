// The parts of the table commands that the model in tests/model does not cover.
#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

std::string repeated(size_t size, char byte = 'x') { return std::string(size, byte); }

// Each command must be refused with a message that holds its text.
void check_refusals(Client& client, std::initializer_list<std::pair<std::string, const char*>> cases) {
  for (const auto& [command, named] : cases) {
    const std::string reply = raw(client, command);
    INFO(command.substr(0, 200) << " gave " << reply.substr(0, 300));
    CHECK((reply.starts_with("-ERR ") && contains(reply, named) && reply.size() < 1000));
  }
}

void check_accepted(Client& client, std::initializer_list<std::string> commands) {
  for (const std::string& command : commands) {
    const std::string reply = raw(client, command);
    INFO(command.substr(0, 200) << " gave " << reply.substr(0, 300));
    CHECK(reply[0] != '-');
  }
}

// The buckets whose count of reads a command raises.
std::vector<size_t> buckets_read(Client& client, const std::string& command) {
  const Value before = ask(client, "CTABLE BUCKETS t");
  check_accepted(client, {command});
  const Value after = ask(client, "CTABLE BUCKETS t");
  std::vector<size_t> read;
  for (size_t i = 0; i < after.elements.size(); ++i) {
    read.insert(read.end(), after[i].field("reads").integer() - before[i].field("reads").integer(), i);
  }
  return read;
}

TEST_CASE("a malformed table command gets an error that names the word at fault, and creates nothing") {
  TestServer server;
  Client client = server.connect();
  check_refusals(client, {
                             {"CGET t r anchor", "FAMILY anchor"},
                             {"CSCAN t anchor", "FAMILY anchor"},
                             {"CDEL t r anchor", "FAMILY anchor"},
                             {"CGET t r what?", "what?"},
                             {"CGET t r VERSIONS", "VERSIONS"},
                             {"CGET t r FAMILY", "FAMILY"},
                             {"CGET t r COLPREFIX f", "'f'"},
                             {"CGET t r OLDEST OLDEST", "OLDEST"},
                             {"CGET t r URL URL", "URL"},
                             {"CGET t r SINCE 1 SINCE 2", "SINCE"},
                             {"CGET t r COLFROM f:a COLFROM f:b", "COLFROM"},
                             {"CGET t r VERSIONS 0", "VERSIONS"},
                             {"CGET t r COLLIMIT 0", "COLLIMIT"},
                             {"CGET t r COLLIMIT +1", "+1"},
                             {"CGET t r COLLIMIT 01", "01"},
                             {"CGET t r REV", "REV"},
                             {"CGET t r IF f:a EXISTS", "IF"},
                             {"CGET t r SINCE 5 UNTIL 4", "REV"},
                             {"CGET t r SINCE 5 AT 4", "REV"},
                             {"CGET t r COLAFTER f:b COLTO f:a", "REV"},
                             {"CMGET t 3 a b", ""},
                             {"CMGET t 0 a", ""},
                             {"CVAL t r f", "f"},
                             {"CVAL t r f:a SINCE 1", "SINCE"},
                             {"CPUT t r f:a 1 f:b", "f:b"},
                             {"CPUT t r TS 1", ""},
                             {"CPUT t r f:a 1 TS 1 TS 2", "TS"},
                             {"CPUT t r f:a 1 TS -1", "-1"},
                             {"CPUT t r f:a 1 TS 1700000000000000000", "microseconds"},
                             {"CPUT t r f:a 1 EX 0", "EX"},
                             {"CPUT t r f:a 1 EX 1 PX 1", "PX"},
                             {"CPUT t r f:a 1 EX 1 KEEPTTL", "KEEPTTL"},
                             {"CPUT t r f:a 1 DEL", "DEL"},
                             {"CPUT t r f:a 1 DEL ALL", "ALL"},
                             {"CPUT t r f:a 1 IF f:a GT 1", "NUM"},
                             {"CPUT t r f:a 1 IF f:a GT 1", "BYTES"},
                             {"CPUT t r f:a 1 IF f:a NUM GT one", "one"},
                             {"CPUT t r f:a 1 IF f:a NUM GT 1e999", "1e999"},
                             {"CPUT t r f:a 1 IF f:a", ""},
                             {"CPUT t ftp://example.com f:a 1 URL", "ftp"},
                             {"CDEL t r URL", "ALL"},
                             {"CDEL t r COLFROM f:a", "ALL"},
                             {"CDEL t r ALL AT 5", "AT"},
                             {"CEXPIRE t r f:a", "PERSIST"},
                             {"CEXPIRE t r EX 1 PERSIST", "PERSIST"},
                             {"CINCRBY t r f:a 1.5", "integer"},
                             {"CINCRBY t r f:a 1 KEEPTTL", "KEEPTTL"},
                             {"CINCRBYFLOAT t r f:a nan", "float"},
                             {"CINCRBYFLOAT t r f:a inf", ""},
                             {"CSCAN t FROM b TO a", "REV"},
                             {"CSCAN t AFTER b BEFORE a REV", "REV"},
                             {"CSCAN t PREFIX a PREFIX b", "PREFIX"},
                             {"CSCAN t COUNT 0", "COUNT"},
                             {"CSCAN t HOST cnn.com:81", "port"},
                             {"CSCAN t DOMAIN cnn.com/world", "path"},
                             {"CSCAN t WHERE ROW EXISTS", "ROW"},
                             {"CCOUNT t COUNT 5", "COUNT"},
                             {"CSCAN t LIMIT 5", "say COUNT"},
                             {"CGET t r LIMIT 5", "COLLIMIT"},
                             {"CSCAN t WHERE f:a EXISTS AND f:b EXISTS", "say WHERE"},
                             {"CPUT t r f:a 1 WHERE f:a EXISTS", "say IF"},
                             {"CSCAN t f:a EQ 1", "starts with WHERE"},
                             {"CDEL t r f:a IN 1 a", "starts with IF"},
                             {"CGET t r f:a CONTAINS a", "starts with VALUE"},
                             {"CGET t r ASOF 5", "say AT"},
                             {"CSCAN t JOIN u", "cellar sql"},
                             {"CSCAN t VALUE EQ a OR EQ b", "say VALUE IN"},
                             {"CSCAN t ORDER BY f:a", "say REV"},
                             {"CAGG t ROWS ORDER BY 1", "say ORDERBY"},
                             {"CCOUNT t OLDEST", "expected one of"},
                             {"CSCAN t PREFIX a OR PREFIX b", "UNION"},
                             {"CSCAN t PREFIX a UNION", "each side"},
                             {"CDELRANGE t PREFIX '' UNION PREFIX a", "CTABLE TRUNCATE"},
                             {"CSCAN t WHERE f:a IN 3 a b", "only 2"},
                             {"CSCAN t WHERE f:a EXISTS OR", "OR"},
                             {"CSCAN t WHERE f:a NOT IN 1 a", "before the column"},
                             {"CMUTATE t r f:a 1", "say PUT"},
                             {"CMUTATE t r PUT f:a 1 INCRBY f:b x", "integer"},
                             {"CMUTATE t r PUT f:a 1 APPEND f:a 2", "twice"},
                             {"CAGG t", "needs an aggregate"},
                             {"CAGG t ROWS GROUPBY TIME 0", "TIME"},
                             {"CAGG t ROWS GROUPBY FIELDS 1 ''", "delimiter"},
                             {"CDELRANGE t", "CTABLE TRUNCATE"},
                             {"CDELRANGE t PREFIX ''", "CTABLE TRUNCATE"},
                             {"CDELRANGE t FROM '' TO z", "CTABLE TRUNCATE"},
                             {"CDELRANGE t PREFIX a AT 5", "AT"},
                             {"CTABLE CREATE t BUCKETS 0", "BUCKETS"},
                             {"CTABLE CREATE t BUCKETS 2 BUCKETS 2", "BUCKETS"},
                             {"CTABLE CREATE t SALT PEPPER", "PEPPER"},
                             {"CTABLE CREATE t SALT PREFIX 0", "PREFIX"},
                             {"CTABLE CREATE t STRICT maybe", "maybe"},
                             {"CTABLE CREATE t VERSIONS 2", "VERSIONS"},
                             {"CTABLE CREATE t FAMILY f TTL 1 TTL 2", "TTL"},
                             {"CTABLE CREATE t FAMILY f MINVERSIONS 4", "MINVERSIONS"},
                             {"CTABLE CREATE t DROPFAMILY f", "DROPFAMILY"},
                             {"CTABLE ALTER t FAMILY f", "'t'"},
                             {"CTABLE INFO t", "'t'"},
                             {"CTABLE BUCKETS t", "'t'"},
                             {"CTABLE POLISH t", "POLISH"},
                         });
  CHECK(raw(client, "CTABLE LIST") == "*0\r\n");

  check_accepted(client, {"ctable create t strict yes family f ttl 60", "cput t r f:a 1 if row missing",
                          "CGET t r COLFROM other:a", "CSCAN t FROM a TO a SINCE 4 UNTIL 4 COLFROM f:a COLBEFORE f:a"});
  check_refusals(client, {{"CPUT t r f:a 1 TS 1700000000", "microseconds"},
                          {"CPUT t r other:a 1", "other"},
                          {"CTABLE CREATE t", "'t'"},
                          {"CTABLE ALTER t BUCKETS 0", "BUCKETS"},
                          {"CTABLE ALTER t DROPFAMILY other", "other"}});
}

TEST_CASE("a UNION whose groups each fix a salt source reads only their buckets") {
  TestServer server;
  Client client = server.connect();
  check_accepted(client,
                 {"CTABLE CREATE t SALT FIELDS 1 |", "CPUT t a|1 f:a 1", "CPUT t b|1 f:a 1", "CPUT t c|1 f:a 1"});
  for (const std::string command : {"CSCAN t", "CCOUNT t", "CAGG t ROWS"}) {
    // The MD5s of a, b and c start with 0, 9 and 4.
    CHECK(buckets_read(client, command + " PREFIX b| UNION PREFIX a|") == std::vector<size_t>{0, 9});
  }
}

TEST_CASE("each limit admits its last value and refuses the next") {
  TestServer server({"--max-tables", "3"});
  Client client = server.connect();
  std::string families;
  for (int i = 0; i < 256; ++i) families += " FAMILY f" + std::to_string(i);
  check_refusals(client, {
                             {"CPUT " + repeated(129) + " r f:a 1", "128"},
                             {"CPUT a/b r f:a 1", "a/b"},
                             {"CPUT '' r f:a 1", "table"},
                             {"CPUT t " + repeated(32768) + " f:a 1", "32767"},
                             {"CPUT t '' f:a 1", "key"},
                             {"CPUT t r " + repeated(65) + ":a 1", "64"},
                             {"CPUT t r :a 1", "family"},
                             {"CPUT t r f/g:a 1", "f/g"},
                             {"CPUT t r f:" + repeated(65536) + " 1", "65535"},
                             {"CPUT t r f:a 1 TS 9007199254740992", "9007199254740992"},
                             {"CPUT t r f:a 1 EX 3200000000", "EX"},
                             {"CPUT t r f:a 1 PX 3200000000000", "PX"},
                             {"CSCAN t WHERE f:a MATCH " + repeated(1025), "1024"},
                             {"CSCAN t WHERE f:a NUM EQ 0." + repeated(63, '1'), "number"},
                             {"CTABLE CREATE t BUCKETS 257", "256"},
                             {"CTABLE CREATE t FAMILY f TTL 3200000000", "TTL"},
                             {"CTABLE CREATE t FAMILY extra" + families, "256"},
                         });
  const std::string column = repeated(64) + ":" + repeated(65535, '\xff');
  check_accepted(client, {
                             "CPUT " + repeated(128) + " r f:a 1 EX 3150000000",
                             "CPUT A-z_0.9: " + repeated(32767, '\xff') + " " + column + " big TS 9007199254740991",
                             "CSCAN t WHERE f:a MATCH " + repeated(1024) + " WHERE f:a NUM EQ 0." + repeated(62, '1'),
                             "CTABLE CREATE t BUCKETS 256" + families,
                         });
  const Value row = ask(client, "CSCAN A-z_0.9:")[1][0];
  CHECK((row[0].text == repeated(32767, '\xff') && row[1][0][0].text == column));
  check_refusals(
      client,
      {{"CPUT t r extra:a 1", "256"}, {"CPUT fourth r f:a 1", "max-tables"}, {"CTABLE CREATE fourth", "max-tables"}});
}

TEST_CASE("a value or a row's reply cannot pass proto-max-bulk-len") {
  TestServer server({"--proto-max-bulk-len", "1mb"});
  Client client = server.connect();
  const std::string value = repeated(600'000);
  check_accepted(client, {"CPUT t r f:a " + value + " f:b " + value, "CGET t r COLLIMIT 1"});
  check_refusals(client, {{"CGET t r", "COLLIMIT"},
                          {"CMGET t 2 q r", "VERSIONS"},
                          {"CSCAN t", "COLLIMIT"},
                          {"CAPPEND t r f:a " + value, "proto-max-bulk-len"}});
  CHECK(ask(client, "CVAL t r f:a").text.size() == value.size());
}

TEST_CASE("replies have one shape in RESP2 and RESP3, but for maps and null") {
  TestServer server;
  Client client = server.connect();
  const bool resp3 = GENERATE(false, true);
  if (resp3) REQUIRE(raw(client, "HELLO 3")[0] == '%');
  const std::string null = resp3 ? "_\r\n" : "$-1\r\n";
  const std::string cells = "*1\r\n*3\r\n$3\r\nf:a\r\n:5\r\n$1\r\nv\r\n";
  CHECK(
      raw(client, "CTABLE CREATE t BUCKETS 2 SALT FIELDS 2 ./ STRICT yes FAMILY f VERSIONS ALL MINVERSIONS 2 TTL 9") ==
      "+OK\r\n");
  CHECK(raw(client, "CPUT t r f:a v TS 5") == ":5\r\n");
  CHECK(raw(client, "CGET t r") == cells);
  CHECK(raw(client, "CMGET t 2 r q") == "*2\r\n" + cells + "*0\r\n");
  CHECK(raw(client, "CSCAN t") == "*2\r\n$1\r\n0\r\n*1\r\n*2\r\n$1\r\nr\r\n" + cells);
  CHECK(raw(client, "CVAL t r f:b") == null);
  CHECK(raw(client, "CDEL t r ALL IF ROW MISSING") == null);
  CHECK(raw(client, "CINCRBYFLOAT t r f:n 1.5") == "$3\r\n1.5\r\n");
  CHECK(raw(client, "CTABLE INFO t").starts_with(resp3 ? "%13\r\n" : "*26\r\n"));
  CHECK(raw(client, "CTABLE BUCKETS t").starts_with(resp3 ? "*2\r\n%4\r\n" : "*2\r\n*8\r\n"));

  const Value info = ask(client, "CTABLE INFO t");
  CHECK(info.field("name").text == "t");
  CHECK(info.field("salt").str() == R"(["FIELDS", "2", "./"])");
  CHECK(info.field("indexes").elements.empty());
  CHECK(info.field("bytes").integer() > 0);
  CHECK(info.field("families").field("f").field("compress").text == "none");
  using Fields = std::initializer_list<std::pair<const char*, int64_t>>;
  for (const auto& [name, number] : Fields{{"buckets", 2}, {"strict", 1}, {"cache", 0}, {"rows", 1}, {"cells", 2}}) {
    CHECK(info.field(name).integer() == number);
  }
  for (const auto& [name, number] : Fields{{"versions", 0}, {"minversions", 2}, {"ttl", 9}}) {
    CHECK(info.field("families").field("f").field(name).integer() == number);
  }
}

TEST_CASE("every command with a row takes a URL for it") {
  TestServer server;
  Client client = server.connect();
  CHECK(raw(client, "CPUT t https://www.cnn.com/ f:a 1 TS 1 URL") == ":1\r\n");
  CHECK(raw(client, "CINCRBY t www.cnn.com f:a 1 URL") == ":2\r\n");
  CHECK(raw(client, "CAPPEND t www.cnn.com f:a 0 URL") == ":2\r\n");
  CHECK(raw(client, "CINCRBYFLOAT t www.cnn.com f:a 1 URL") == "$2\r\n21\r\n");
  CHECK(raw(client, "CVAL t www.cnn.com f:a URL") == "$2\r\n21\r\n");
  CHECK(raw(client, "CEXPIRE t www.cnn.com EX 5000 URL") == ":1\r\n");
  CHECK(ask(client, "CTTL t www.cnn.com f:a URL").integer() > 4000);
  CHECK(raw(client, "CGET t www.cnn.com URL") == raw(client, "CGET t com.cnn.www"));
  CHECK(raw(client, "CMGET t 2 cnn.com www.cnn.com URL") == raw(client, "CMGET t 2 com.cnn com.cnn.www"));
  CHECK(raw(client, "CKEY BUCKET t www.cnn.com URL") == raw(client, "CKEY BUCKET t com.cnn.www"));
  CHECK(raw(client, "CDEL t www.cnn.com ALL URL") == ":4\r\n");
}

TEST_CASE("a cursor works on another server, and only for its own table and direction") {
  TestServer first;
  TestServer second;
  Client here = first.connect();
  Client there = second.connect();
  for (Client* client : {&here, &there})
    check_accepted(*client, {"CPUT t a\xff/+? f:a 1", "CPUT t b f:a 1", "CPUT u b f:a 1"});
  const std::string cursor = ask(here, "CSCAN t COUNT 1")[0].text;
  CHECK(cursor.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.~") ==
        std::string::npos);
  CHECK(ask(there, "CSCAN t KEYSONLY CURSOR " + cursor)[1].str() == R"(["b"])");
  CHECK(ask(there, "CSCAN t KEYSONLY CURSOR 0")[1].elements.size() == 2);
  check_refusals(there, {{"CSCAN u CURSOR " + cursor, "cursor"},
                         {"CSCAN t REV CURSOR " + cursor, "cursor"},
                         {"CSCAN t CURSOR b", "cursor"},
                         {"CSCAN t CURSOR 17", "cursor"},
                         {"CSCAN t CURSOR ''", "cursor"}});
}

TEST_CASE("a page ends at COUNT rows, after 4 MiB, or after 10,000 rows skipped") {
  TestServer server;
  Client client = server.connect();
  pipeline(client, 12'000,
           [](size_t i) { return "CPUT t " + std::to_string(100'000 + i) + " f:a " + std::to_string(i); });
  CHECK(ask(client, "CSCAN t")[1].elements.size() == 100);
  CHECK(ask(client, "CSCAN t COUNT 11000 KEYSONLY")[1].elements.size() == 11'000);
  const std::string rare = "CSCAN t KEYSONLY WHERE f:a EQ 11999 CURSOR ";
  const Value empty = ask(client, rare + "0");
  CHECK((empty[1].elements.empty() && empty[0].text != "0"));
  CHECK(raw(client, rare + empty[0].text) == "*2\r\n$1\r\n0\r\n*1\r\n$6\r\n111999\r\n");
  CHECK(raw(client, "CCOUNT t WHERE f:a NUM GE 500") == ":11500\r\n");
  CHECK(raw(client, "CDELRANGE t WHERE f:a NUM GE 500") == ":11500\r\n");
  CHECK(raw(client, "CCOUNT t") == ":500\r\n");

  pipeline(client, 5, [](size_t i) { return "CPUT big " + std::to_string(i) + " f:a " + repeated(1'500'000); });
  const Value page = ask(client, "CSCAN big");
  CHECK(page[1].elements.size() == 3);
  CHECK(ask(client, "CSCAN big CURSOR " + page[0].text)[1].elements.size() == 2);
}

TEST_CASE("a scan whose row clauses fix the salt reads one bucket") {
  TestServer server;
  Client client = server.connect();
  // MD5 of "a" starts 0cc1, and of "abc" 9001 (RFC 1321).
  check_accepted(client, {"CTABLE CREATE t SALT FIELDS 1 |", "CPUT t abc|1 f:a 1"});
  const Value bucket = ask(client, "CTABLE BUCKETS t")[9];
  CHECK((bucket.field("rows").integer() == 1 && bucket.field("writes").integer() == 1));
  CHECK(buckets_read(client, "CSCAN t PREFIX abc|") == std::vector<size_t>{9});
  CHECK(buckets_read(client, "CSCAN t FROM a|1 TOPREFIX a|2 REV") == std::vector<size_t>{0});
  CHECK(buckets_read(client, "CSCAN t FROM abc TO abc") == std::vector<size_t>{9});
  CHECK(buckets_read(client, "CSCAN t PREFIX abc").size() == 16);
  check_accepted(client, {"CTABLE DROP t", "CTABLE CREATE t SALT FIELDS 2 ./:"});
  CHECK(buckets_read(client, "CSCAN t DOMAIN cnn.com").size() == 1);
  CHECK(buckets_read(client, "CSCAN t HOST www.cnn.com").size() == 1);
  CHECK(buckets_read(client, "CSCAN t DOMAIN com").size() == 16);
  check_accepted(client, {"CTABLE DROP t", "CTABLE CREATE t BUCKETS 100 SALT PREFIX 3"});
  CHECK(buckets_read(client, "CSCAN t PREFIX abc") == std::vector<size_t>{0x9001 * 100 / 65536});
}

TEST_CASE("CKEY builds keys") {
  TestServer server;
  Client client = server.connect();
  CHECK(ask(client, "CKEY URL http://www.cnn.com/").text == "com.cnn.www");
  CHECK(ask(client, "CKEY TOURL com.cnn.www/world").text == "https://www.cnn.com/world");
  CHECK(raw(client, "CKEY BUCKET missing abc") == ":9\r\n");
  CHECK(ask(client, "CKEY FORMAT {{{1:md5:4}}}{2:pad:3}{2:desc:3}{3:url} abc 42 cnn.com").text ==
        "{9001}042957com.cnn");
  check_refusals(client, {{"CKEY URL ftp://cnn.com", "ftp"},
                          {"CKEY TOURL COM.cnn", ""},
                          {"CKEY FORMAT {1}|{2} a|b c", "|"},
                          {"CKEY FORMAT {1:pad:2} 123", "123"},
                          {"CKEY FORMAT {2} a", ""}});
}

TEST_CASE("COMMAND describes every table command, with the table as its key") {
  TestServer server;
  Client client = server.connect();
  for (const std::string name : {"cput", "cget", "cmget", "cval", "cdel", "cincrby", "cincrbyfloat", "cappend",
                                 "cexpire", "cttl", "cscan", "ccount", "cdelrange", "cmutate", "cagg"}) {
    CAPTURE(name);
    const Value info = ask(client, "COMMAND INFO " + name)[0];
    CHECK((info[0].text == name && info[3].integer() == 1 && info[4].integer() == 1));
    const Value docs = ask(client, "COMMAND DOCS " + name).field(name);
    CHECK_FALSE(docs.field("summary").text.empty());
    CHECK(docs.field("arguments")[0].field("name").text == "table");
  }
  CHECK(ask(client, "COMMAND GETKEYS CPUT t r f:a 1").str() == R"(["t"])");
  CHECK(ask(client, "COMMAND GETKEYS CTABLE DROP t").str() == R"(["t"])");
  CHECK(ask(client, "COMMAND GETKEYS CKEY BUCKET t r").str() == R"(["t"])");
  CHECK(ask(client, "COMMAND COUNT").integer() == std::ssize(ask(client, "COMMAND").elements));
  CHECK(contains(raw(client, "COMMAND LIST"), "\r\ncscan\r\n"));
}

TEST_CASE("FLUSHALL drops tables") {
  TestServer server;
  Client client = server.connect();
  check_accepted(client, {"CPUT t r f:a 1", "FLUSHALL"});
  CHECK(raw(client, "CTABLE LIST") == "*0\r\n");
}

TEST_CASE("expired data is reclaimed without being read") {
  TestServer server;
  Client client = server.connect();
  check_accepted(client, {"CTABLE CREATE t FAMILY aging TTL 1"});
  pipeline(client, 3000, [](size_t i) {
    const std::string number = std::to_string(i);
    if (i % 3 == 0) return "CPUT t wide f:" + number + " v PX 200";
    return "CPUT t " + number + (i % 3 == 1 ? " aging:a v" : " f:a v PX 200");
  });
  CHECK(eventually([&] { return ask(client, "CTABLE INFO t").field("rows").integer() == 0; }));
  CHECK(ask(client, "CTABLE INFO t").field("cells").integer() == 0);
}

}  // namespace
}  // namespace cellar::test
