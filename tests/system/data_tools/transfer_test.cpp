#include "tests/system/data_tools/cellar.h"

namespace cellar::test {
namespace {

const Request kImport = {"import", "t", "-", "--key", "{id}"};

Request with(Request command, const Request& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

TEST_CASE("each data tool has an example, and says when the server is not there") {
  const TempDir dir;
  for (const Request& command : {kImport, {"export", "t"}, {"sql", "SELECT 1"}, {"balance", "t"}}) {
    CHECK_THAT(run(with({program("cellar"), "-s", dir / "none"}, command), "id\n1\n").err,
               says("no server is listening"));
    CHECK_THAT(run({program("cellar"), command[0], "--help"}).out, says("Example:"));
  }
}

TEST_CASE("balance names a hot bucket, and shows how another design would spread the keys") {
  Cellar cellar;
  std::string file = "id\n";
  for (int i = 0; i < 400; ++i) file += "a<" + std::to_string(i) + "\n";
  cellar.ok(with(kImport, {"--salt", "FIELDS 1 <"}), file + "z\n");
  const TempDir dir;
  const std::string shown =
      cellar.ok({"balance", "t", "--salt", "PREFIX 1", "--buckets", "2", "--svg", dir / "t.svg"}).out;
  // The MD5 of "a" starts with 0, and that of "z" with f. The keys have 1,891 bytes.
  for (const std::string part :
       {"Bucket 0 is hot: rows 16.0x", "Keys take 1.8 KiB", "     0       400 ############!       400",
        "     1         1 #                     1"}) {
    CHECK_THAT(shown, says(part));
  }
  CHECK_THAT(read_file(dir / "t.svg"), says("SALT FIELDS 1 &lt;") && says("Bucket 0 is hot"));
  cellar.ok({"import", "even", "-", "--key", "{id}"}, file);
  CHECK_THAT(cellar.ok({"balance", "even"}).out, says("No bucket is hot"));
}

TEST_CASE("migrate copies every type with its expiry, and reports what it could not") {
  const TestServer redis({}, redis_program("redis-server"));
  Client source = redis.connect();
  Request list = {"RPUSH", "list"};
  Request scores = {"ZADD", "zset"};
  for (int i = 0; i < 1200; ++i) {
    list.push_back(std::to_string(i));
    scores.insert(scores.end(), {std::to_string(i) + ".1", std::to_string(i)});
    source("XADD stream " + std::to_string(i + 1) + "-0 f v");
  }
  source.call(list);
  source.call(scores);
  for (const auto* command :
       {R"(SET "\x00" "\xff" EX 1000)", "SADD set 1 2", "HSET hash a 1", "HSET user:1 name Ada token t",
        "EXPIRE user:1 1000", "XGROUP CREATE stream g 0", "XDEL stream 1200-0", "XADD empty MAXLEN 0 * f v",
        "SET taken new", "SELECT 3", "SET far away", "SELECT 0"}) {
    REQUIRE(!source.call(split(command)).is_error());
  }
  const bool fields_expire = !redis_is_before(7, 4);
  if (fields_expire) {
    for (const auto* command :
         {"HEXPIRE user:1 100 FIELDS 1 token", "HSET brief a 1", "HEXPIRE brief 100 FIELDS 1 a"}) {
      REQUIRE(!source.call(split(command)).is_error());
    }
  }
  Cellar cellar;
  cellar.given({"SET taken old"});
  const Request migrate = {"migrate",  "--from", "redis://127.0.0.1:" + std::to_string(redis.port()),
                           "--hashes", "user:*", "--into",
                           "users"};
  const std::string complaint = cellar.complaint(migrate);
  CHECK_THAT(complaint, says("not copied: 'taken'") && says("8 keys copied") && says("consumer group 'g'"));
  if (fields_expire) CHECK_THAT(complaint, says("'brief' in database 0: its fields expire"));
  CHECK(cellar.client("GET taken") == "\"old\"");

  source("XGROUP DESTROY stream g");
  source("DEL brief");
  cellar.ok(with(migrate, {"--replace"}));
  for (const auto* command :
       {R"(GET "\x00")", "GET taken", "TTL taken", "LRANGE list 0 -1", "ZRANGE zset 0 -1 WITHSCORES", "SMEMBERS set",
        "HGETALL hash", "XRANGE stream - +", "XADD stream 1200-* f v", "XLEN empty", "TYPE empty"}) {
    CAPTURE(command);
    CHECK(cellar.client(command) == source(command));
  }
  CHECK(cellar.client("DBSIZE") == "8");
  CHECK(cellar.rows("users") == "user:1 d:name=Ada d:token=t\n");
  CHECK(cellar.client.call(split(R"(TTL "\x00")")).integer() == Approx(950).margin(51));
  CHECK(cellar.client.call(split("CTTL users user:1 d:name")).integer() == Approx(950).margin(51));
  CHECK(cellar.client.call(split("CTTL users user:1 d:token")).integer() ==
        Approx(fields_expire ? 50 : 950).margin(51));
  cellar.given({"SELECT 3"});
  CHECK(cellar.client("GET far") == "\"away\"");
}

}  // namespace
}  // namespace cellar::test
