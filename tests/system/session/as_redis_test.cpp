// The same conversations with Cellar and with Redis, whose replies must agree byte for byte.
#include <array>

#include "base/text.h"
#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

using Lines = std::vector<std::string_view>;

// A line is a command for the first client, or after "2:" for the second. With no command, it reads one more reply.
std::string say(std::array<Client, 2>& clients, std::string_view line) {
  const bool second = line.starts_with("2:");
  Client& client = clients[second ? 1 : 0];
  line.remove_prefix(second ? 2 : 0);
  if (line.starts_with("lua ")) return client.call({"EVAL", std::string(line.substr(4)), "1", "key", "arg"}).raw;
  return line.empty() ? client.read().raw : raw(client, line);
}

// A line that starts with "8:" has another reply in Redis 7. That is still sent the line, but cannot judge the reply.
// It also has other words for every NOPERM error, so there only the code is compared.
void expect_same(const Lines& lines) {
  for (const char* hello : {"HELLO 2", "HELLO 3"}) {
    const TestServer cellar;
    const TestServer redis({}, redis_program("redis-server"));
    std::array ours = {cellar.connect(), cellar.connect()};
    std::array theirs = {redis.connect(), redis.connect()};
    for (Client* client : {&ours[0], &ours[1], &theirs[0], &theirs[1]}) (*client)(hello);
    for (size_t i = 0; i < lines.size(); ++i) {
      INFO(hello << ", line " << i << ": " << lines[i]);
      const bool needs_redis_8 = lines[i].starts_with("8:");
      const std::string_view line = lines[i].substr(needs_redis_8 ? 2 : 0);
      const std::string expected = printable(say(theirs, line), 1000);
      const std::string got = printable(say(ours, line), 1000);
      if (redis_is_before(8) && expected.starts_with("-NOPERM ")) {
        CHECK(got.starts_with("-NOPERM "));
      } else if (!needs_redis_8 || !redis_is_before(8)) {
        CHECK(got == expected);
      }
    }
  }
}

// clang-format off
TEST_CASE("transactions reply as Redis's do") {
  expect_same({
      "EXEC", "DISCARD", "MULTI", "EXEC",
      "MULTI", "SET a 1", "INCR a", "LPUSH a x", "HGETALL none", "BLPOP none 0", "SELECT 2", "GET a", "EXEC", "SELECT 0",
      "MULTI", "MULTI", "INCR a", "EXEC",
      "MULTI", "WATCH a", "INCR a", "EXEC",
      "MULTI", "INCR a", "NOSUCH 1", "INCR a", "EXEC", "GET a",
      "MULTI", "GET", "EXEC", "MULTI", "SAVE", "EXEC", "MULTI", "MONITOR", "EXEC",
      "MULTI", "INCR a", "EXEC now", "EXEC", "MULTI", "INCR a", "DISCARD", "GET a",
      "MULTI", "EVAL \"return redis.call('INCR', 'a')\" 0", "EVAL \"error('no')\" 0", "UNWATCH", "PING", "EXEC",
      "MULTI", "INCR a", "RESET", "EXEC", "GET a"});
}

TEST_CASE("WATCH notices the changes that Redis's does, and no others") {
  Lines lines;
  for (const char* change : {"2:SET k 2", "2:SET k 1", "SET k 2", "2:DEL k", "2:GET k", "2:SETNX k 3", "2:EXPIRE k 100",
                             "2:PERSIST k", "2:SET other 1", "2:SET absent 1", "2:DEL absent", "2:RENAME k j", "2:MOVE k 1",
                             "2:FLUSHDB", "2:FLUSHALL", "2:SWAPDB 0 1", "2:SWAPDB 1 2", "2:SADD s a", "2:SADD s b",
                             "2:LPUSH k x", "2:lua return redis.call('INCR', 'k')", "UNWATCH"}) {
    lines.insert(lines.end(), {"FLUSHALL", "SET k 1", "SADD s a", "WATCH k absent", "WATCH k s", change, "MULTI", "PING", "EXEC"});
  }
  lines.insert(lines.end(), {
      "WATCH absent", "2:FLUSHALL", "MULTI", "EXEC",
      "WATCH k", "2:SELECT 1", "2:SET k 1", "MULTI", "EXEC",
      "WATCH k", "2:SWAPDB 0 1", "MULTI", "EXEC",
      "WATCH k", "SET k 5", "MULTI", "DISCARD", "MULTI", "EXEC"});
  expect_same(lines);
}

TEST_CASE("subscribers get what Redis's get") {
  expect_same({
      "UNSUBSCRIBE", "PUNSUBSCRIBE x", "SUBSCRIBE a b", "", "SUBSCRIBE a", "PSUBSCRIBE a* [", "",
      "2:PUBLISH a one", "", "", "2:PUBLISH ab \"\\x00\\r\\n\"", "", "2:PUBLISH c none",
      "2:PUBSUB CHANNELS a*", "2:PUBSUB NUMSUB a c", "2:PUBSUB NUMSUB", "2:PUBSUB NUMPAT", "2:PUBSUB CHANNELS a b", "2:PUBSUB X",
      "PING", "PING hi", "GET k", "GET", "CLIENT GETNAME",
      "2:MULTI", "2:PUBLISH b 1", "2:PUBLISH b 2", "2:EXEC", "", "", "2:lua return redis.call('PUBLISH', 'b', 3)", "",
      "UNSUBSCRIBE a", "UNSUBSCRIBE", "PUNSUBSCRIBE [", "PING", "PUNSUBSCRIBE", "PING", "GET k",
      "MULTI", "SUBSCRIBE me", "PUBLISH me hello", "PING", "8:EXEC", "8:",
      "RESET", "2:PUBLISH me gone", "GET k"});
}

TEST_CASE("scripts convert values as Redis's do") {
  expect_same({
      "lua return {KEYS[1], ARGV[1], #KEYS, 3.99, -3.99, true, false, 'x', nil, 5}", "lua return", "lua return {}",
      "lua return {ok='FINE'}", "lua return {err='MINE bad'}", "lua return {err='word'}", "lua return {1, {err='E inner'}, {2}}",
      "lua return {double=3.5}", "lua return {map={a=1}}", "lua return {set={a=true}}", "lua return {big_number='123'}",
      "lua return {verbatim_string={format='md', string='hi'}}", "lua return function() end",
      "lua return redis.status_reply('A\\r\\nB')", "lua return redis.error_reply('MINE bad')", "lua return redis.error_reply('bad')",
      "lua return redis.error_reply('-X y')", "lua return redis.error_reply(1)", "lua return redis.sha1hex('')",
      "lua return redis.call('SET', KEYS[1], 1790000000123456)", "GET key", "lua redis.call('SET', 'f', 0.1)", "8:GET f",
      "8:lua return {redis.call('GET', 'none') == false, redis.call('PING').ok, redis.call('MGET', 'f', 'none')}",
      "HSET h a 1", "ZADD z 1.5 m", "SADD s x", "lua return {redis.call('HGETALL', 'h'), redis.call('ZSCORE', 'z', 'm')}",
      "lua redis.setresp(3) return {redis.call('HGETALL', 'h'), redis.call('ZSCORE', 'z', 'm'), redis.call('SMEMBERS', 's'), true, false}",
      "lua redis.setresp(3) return redis.call('GET', 'none') == nil", "8:lua return redis.call('BLPOP', 'none', 0)",
      "lua redis.call('SELECT', 3) return redis.call('GET', 'f')", "8:GET f",
      "lua return {cjson.encode({1, 'a', {b=cjson.null}}), cjson.decode('{\"a\":[7]}').a[1], bit.band(12, 6), bit.tohex(255)}",
      "lua local t = {3, 1} table.insert(t, 2) table.sort(t) return {unpack(t, 1, 3)}",
      "lua return {('a,b'):gsub(',', ';'), string.match('k=v', '=(.*)'), math.floor(2.5), loadstring('return 4')()}",
      "lua redis.log(redis.LOG_DEBUG, 'a', 1) return {redis.replicate_commands(), redis.acl_check_cmd('GET', 'k'), type(_G.redis)}"});
}

TEST_CASE("scripts fail as Redis's do") {
  expect_same({
      "SET key text", "lua return redis.call('INCR', KEYS[1])", "lua \n\nredis.call('LPUSH', KEYS[1], 1)",
      "lua return redis.pcall('INCR', KEYS[1])", "lua return {pcall(redis.call, 'INCR', KEYS[1])}",
      "lua redis.call()", "lua redis.call('NOSUCH')", "lua redis.call('GET')", "lua redis.call('GET', {})", "lua redis.call('MULTI')",
      "lua redis.call('EVAL', 'return 1', 0)", "lua redis.call('SUBSCRIBE', 'a')", "lua redis.setresp(4)", "lua redis.sha1hex()",
      "lua error('mine')", "lua error({err='CODE mine'})", "lua return nil + 1", "lua return (", "lua return missing",
      "lua x = 1", "lua redis.call = nil", "lua string.len = nil", "lua return loadfile", "lua return io", "lua return debug",
      "lua return string.rep()", "lua return cjson.decode('{')",
      "lua #!lua flags=no-writes\nredis.call('DEL', 'key')", "lua #!lua\nreturn 1", "lua #!js\nreturn 1", "lua #!lua flags=x\nreturn 1",
      "lua #!lua name=x\nreturn 1", "lua #!lua",
      "EVAL_RO \"return redis.call('GET', 'key')\" 0", "EVAL_RO \"return redis.call('DEL', 'key')\" 0",
      "EVAL 'return 1' -1", "EVAL 'return 1' 2 a", "EVAL 'return 1' x", "EVALSHA abc 0", "SCRIPT KILL",
      "SCRIPT LOAD 'return 1'", "SCRIPT LOAD '('", "EVALSHA E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0",
      "2:EVALSHA_RO e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0", "SCRIPT EXISTS e0e1f9fabfc9d4800c877a703b823ac0578ff8db x",
      "SCRIPT FLUSH NOW", "SCRIPT FLUSH ASYNC", "EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0"});
}

TEST_CASE("CLIENT, CONFIG, SLOWLOG and LATENCY reply as Redis's do") {
  expect_same({
      "CLIENT GETNAME", "CLIENT SETNAME 'a b'", "CLIENT SETNAME app", "CLIENT GETNAME", "CLIENT SETNAME ''", "CLIENT GETNAME",
      "8:CLIENT SETINFO lib-name x", "8:CLIENT SETINFO lib-ver 'a b'", "8:CLIENT SETINFO colour red", "CLIENT", "CLIENT NOSUCH",
      "CLIENT LIST TYPE x", "CLIENT LIST TYPE pubsub", "CLIENT LIST ID x", "CLIENT LIST ID 9999", "CLIENT LIST x",
      "CLIENT KILL 1.2.3.4:5", "CLIENT KILL ID 0", "CLIENT KILL ID 9999", "CLIENT KILL TYPE master", "CLIENT KILL USER x",
      "CLIENT KILL SKIPME maybe", "CLIENT KILL ID 1 TYPE", "8:CLIENT KILL MAXAGE 9999",
      "CONFIG SET timeout 100 slowlog-log-slower-than -1", "CONFIG GET timeout", "CONFIG GET slowlog-log-*",
      "CONFIG SET timeout 5 nosuch 1", "CONFIG SET timeout 5 timeout 6", "CONFIG SET timeout x", "CONFIG SET timeout -1",
      "CONFIG SET timeout 5 maxclients", "CONFIG SET timeout 5 databases 4", "CONFIG GET timeout", "CONFIG REWRITE",
      "CONFIG RESETSTAT", "SLOWLOG RESET", "SLOWLOG LEN", "SLOWLOG GET", "SLOWLOG GET -2", "SLOWLOG GET x", "SLOWLOG GET 1 2",
      "LATENCY LATEST", "LATENCY RESET", "TIME now", "INFO nosuch", "INFO cluster",
      "MULTI", "CLIENT KILL TYPE normal", "CLIENT KILL TYPE pubsub", "EXEC",
      "CLIENT SETNAME app", "SELECT 1", "SET k v", "RESET", "CLIENT GETNAME", "GET k"});
}

TEST_CASE("AUTH and HELLO log in as Redis's do") {
  expect_same({
      "AUTH x", "AUTH default x", "AUTH a b c", "AUTH nobody x", "CONFIG SET requirepass pw", "2:PING", "8:ACL LIST", "2:RESET",
      "2:PING", "2:GET", "2:NOSUCH a", "2:MULTI", "2:EXEC", "8:2:HELLO 3", "2:HELLO 4", "2:HELLO 3 AUTH default no",
      "2:HELLO 3 AUTH default pw x", "2:AUTH no", "2:AUTH ''", "8:2:GET k", "2:AUTH pw", "2:AUTH no", "2:GET k", "2:RESET",
      "CONFIG SET requirepass ''", "2:ACL WHOAMI",
      "ACL SETUSER u >one >two +@all", "2:AUTH u one", "ACL SETUSER u on <two", "2:AUTH u two", "2:AUTH u one",
      "2:ACL WHOAMI", "ACL SETUSER u off", "2:PING", "ACL SETUSER default off", "2:RESET", "2:PING", "2:AUTH default x",
      "2:AUTH x", "PING"});
}

TEST_CASE("ACL rules are read and shown as Redis's are") {
  expect_same({
      "8:ACL LIST", "8:ACL GETUSER default", "ACL GETUSER u", "ACL SETUSER u", "8:ACL GETUSER u", "ACL USERS",
      "ACL SETUSER u on >p +GET +@hash -hset +config|get ~a* %R~r* %w~w* &c* +get", "8:ACL LIST",
      "ACL SETUSER u +config -config|set %W~r* ~a* &c* skip-sanitize-payload +select|0 ''", "8:ACL LIST", "8:ACL GETUSER u",
      "ACL SETUSER u +nosuch", "ACL SETUSER u +@nosuch", "ACL SETUSER u +config|nosuch", "ACL SETUSER u -select|0",
      "ACL SETUSER u off foo", "ACL SETUSER u <no", "ACL SETUSER u #abc", "ACL SETUSER u !abc", "ACL SETUSER u %X~a",
      "ACL SETUSER u %~a", "ACL SETUSER u '~a b'", "ACL SETUSER u allkeys ~b", "ACL SETUSER u allchannels &b",
      "ACL SETUSER 'a b'", "ACL SETUSER v (+get ~x", "ACL SETUSER v (on)", "8:ACL LIST",
      "ACL SETUSER u !148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940 allcommands -@geo resetkeys &*",
      "ACL SETUSER v (+get ~x) '(+set %W~y &z)' %RW~* nopass", "8:ACL GETUSER v", "8:ACL LIST",
      "ACL SETUSER v clearselectors resetpass", "ACL SETUSER u reset", "8:ACL LIST",
      "ACL DELUSER v default", "ACL DELUSER v no v", "ACL USERS", "ACL CAT nosuch", "ACL CAT a b",
      "ACL GENPASS 0", "ACL GENPASS 4097", "ACL GENPASS x", "ACL GENPASS 1 2",
      "ACL DRYRUN no GET a", "ACL DRYRUN u nosuch", "ACL DRYRUN u GET", "8:ACL DRYRUN u GET a", "ACL DRYRUN u AUTH a"});
}

TEST_CASE("users are refused what Redis's are, also in transactions and scripts") {
  expect_same({
      "ACL SETUSER u on >p ~a* ~key %R~r* %W~w* &c* +@all -@hash +hget -config +config|get -select +select|1 (+hset ~h)",
      "2:AUTH u p", "2:GET a", "2:GET z", "2:MGET a z", "2:SET r 1", "2:SET w 1", "2:SET w 1 GET", "2:SET w GET", "2:GET w",
      "2:STRLEN w", "2:COPY r w", "2:COPY w a", "2:HGET a f", "2:HSET a f v", "2:HSET h f v", "2:HGET h f",
      "2:CONFIG SET timeout 0", "2:CONFIG GET timeout", "2:SELECT 0", "2:SELECT 1", "2:WATCH z", "2:XREAD STREAMS a z 0 0",
      "2:PUBLISH c1 z", "2:PUBLISH z c1", "2:SUBSCRIBE c1 z", "2:PSUBSCRIBE c1*", "8:ACL DRYRUN u PUBLISH z 1",
      "2:MULTI", "2:SET a 1", "2:GET z", "2:EXEC", "2:GET a", "2:EVAL 'return 1' 1 r", "2:EVAL_RO 'return 1' 1 r",
      "8:2:lua return redis.call('GET', 'z')", "8:2:lua return redis.pcall('HDEL', 'a', 'f')",
      "8:2:lua return redis.call('PUBLISH', 'z', 1)", "2:lua return redis.call('SET', 'a', 1)", "2:lua redis.call('AUTH', 'x')",
      "2:lua return {redis.acl_check_cmd('GET', 'a'), redis.acl_check_cmd('GET', 'z')}", "2:PSUBSCRIBE c*"});
}
// clang-format on

}  // namespace
}  // namespace cellar::test
