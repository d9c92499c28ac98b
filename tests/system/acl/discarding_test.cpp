// Who may throw data away.
#include <csignal>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

Client app_user(const TestServer& server, const std::string& rules) {
  Client client = server.connect();
  REQUIRE(client("ACL SETUSER app reset on >secret " + rules) == "+OK");
  REQUIRE(client("AUTH app secret") == "+OK");
  return client;
}

TEST_CASE("an ALTER that can discard data needs the right to truncate its table") {
  const TestServer server;
  Client admin = server.connect();
  Client app = app_user(server, "~* +@all -@dangerous (+ctable|truncate ~own)");
  const std::string families =
      " FAMILY f VERSIONS 5 FAMILY all VERSIONS ALL FAMILY aged VERSIONS 5 MINVERSIONS 2 TTL 1000";
  admin("CTABLE CREATE t" + families);
  const std::string before = admin("CTABLE INFO t");
  for (const std::string change :
       {"DROPFAMILY f", "FAMILY f VERSIONS 4", "FAMILY all VERSIONS 1000", "FAMILY f TTL 9999", "FAMILY aged TTL 999",
        "FAMILY aged MINVERSIONS 1", "CACHE yes", "FAMILY new FAMILY f VERSIONS 1"}) {
    CAPTURE(change);
    const std::string alter = "CTABLE ALTER t " + change;
    CHECK(app(alter).starts_with("-NOPERM"));
    CHECK(contains(app("EVAL 'return redis.call(unpack(ARGV))' 0 " + alter), "ACL failure in script"));
    CHECK(app("EVAL 'return redis.acl_check_cmd(unpack(ARGV))' 0 " + alter) == "nil");
    CHECK(contains(admin("ACL DRYRUN app " + alter), "'ctable|truncate'"));
    app("MULTI");
    CHECK(app(alter).starts_with("-NOPERM"));
    CHECK(app("EXEC").starts_with("-EXECABORT"));
    CHECK(admin("CTABLE INFO t") == before);

    admin("CTABLE DROP own");
    admin("CTABLE CREATE own" + families);
    CHECK(app("CTABLE ALTER own " + change) == "+OK");
  }
  for (const std::string change :
       {"FAMILY f VERSIONS 5 COMPRESS zstd", "FAMILY f VERSIONS ALL", "FAMILY aged TTL 1001 MINVERSIONS 3",
        "FAMILY aged TTL 0 MINVERSIONS 0", "FAMILY new VERSIONS 1 TTL 5", "STRICT yes CACHE no"}) {
    CAPTURE(change);
    CHECK(app("CTABLE ALTER t " + change) == "+OK");
  }
}

TEST_CASE("whether an ALTER discards data is judged by the table as it is when the ALTER runs") {
  const TestServer server;
  Client admin = server.connect();
  Client app = app_user(server, "~* +@all -@dangerous");
  admin("CTABLE CREATE t FAMILY f VERSIONS 3");
  for (const char* line : {"MULTI", "CTABLE ALTER t FAMILY f VERSIONS 9", "CTABLE ALTER t FAMILY f VERSIONS 5"})
    app(line);
  CHECK(app("EXEC").starts_with("[+OK, -NOPERM"));

  app("MULTI");
  CHECK(app("CTABLE ALTER t FAMILY f VERSIONS 10") == "+QUEUED");
  admin("CTABLE ALTER t FAMILY f VERSIONS ALL");
  CHECK(app("EXEC").starts_with("-EXECABORT"));
}

TEST_CASE("FLUSHALL drops only the tables that its user may write") {
  TestServer server;
  Client admin = server.connect();
  Client app = app_user(server, "+@all ~app* %R~ref (+cput ~log)");
  for (const std::string name : {"app1", "log", "pay", "ref"}) admin("CPUT " + name + " r f:c 1");
  admin("SET app:key 1");
  CHECK(app(GENERATE("FLUSHALL", "EVAL \"return redis.call('FLUSHALL')\" 0")) == "+OK");
  CHECK(admin("CTABLE LIST") == R"(["log", "pay", "ref"])");
  server.stop(SIGKILL);
  server.start();
  CHECK(server.connect()("CTABLE LIST") == R"(["log", "pay", "ref"])");
  CHECK(server.connect()("DBSIZE") == "0");
}

TEST_CASE("the manual's read-only users cannot write, administer or disconnect anyone") {
  const std::string page = read_file(source_path(GENERATE("docs/security.md", "docs/embedding.md")));
  const size_t start = page.find("+@read +@connection");
  REQUIRE(start != std::string::npos);
  const TestServer server;
  Client admin = server.connect();
  Client reader = app_user(server, "~* " + page.substr(start, page.find_first_of("`\n", start) - start));
  admin("CPUT orders r f:c 1");
  CHECK(reader("CVAL orders r f:c") == "\"1\"");
  CHECK(reader("CLIENT SETNAME reports") == "+OK");
  for (const char* line :
       {"CLIENT KILL USER default", "CLIENT LIST", "CPUT orders r f:c 2", "SCRIPT KILL", "SHUTDOWN"}) {
    CHECK(reader(line).starts_with("-NOPERM"));
  }
  CHECK(admin("PING") == "+PONG");
}

}  // namespace
}  // namespace cellar::test
