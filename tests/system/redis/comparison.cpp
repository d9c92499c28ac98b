#include "tests/system/redis/comparison.h"

#include <algorithm>
#include <set>

#include "base/number.h"
#include "base/text.h"
#include "engine/keys/slot.h"
#include "tests/system/redis/command_generator.h"

namespace cellar::test {
namespace {

using Strings = std::vector<std::string>;

std::string first_line(const Value& reply) { return reply.raw.substr(0, reply.raw.find('\r')); }

// Shows long replies from just before they differ.
void require_same(const Value& ours, const Value& theirs) {
  const auto differs = std::mismatch(ours.raw.begin(), ours.raw.end(), theirs.raw.begin(), theirs.raw.end()).first;
  const size_t from = std::max<ptrdiff_t>(differs - ours.raw.begin(), 40) - 40;
  REQUIRE(printable(ours.raw.substr(from), 200) == printable(theirs.raw.substr(from), 200));
}

void flatten(const Value& value, Strings& out) {
  if (value.type == '$' || value.type == ',') out.push_back(value.text);
  for (const Value& element : value.elements) flatten(element, out);
}

Strings strings_in(const Value& value) {
  Strings all;
  flatten(value, all);
  return all;
}

// Joins each `width` strings, so that a field stays with its value.
std::multiset<std::string> unordered(const Strings& strings, size_t width = 1) {
  std::multiset<std::string> groups;
  for (size_t i = 0; i < strings.size(); i += width)
    groups.insert(strings[i] + (width > 1 ? "=" + strings.at(i + 1) : ""));
  return groups;
}

// Redis 7.0 prints scores with 17 digits. This gives each number that could be affected one spelling.
void respell_scores(Value& value) {
  if (value.is_null()) return;
  const bool is_small_integer = value.text.size() < 16 && value.text.find_first_of(".e") == std::string::npos;
  if (const auto score = parse_double(value.text); score && !is_small_integer) value.text = fmt::format("{}", *score);
  value.raw = fmt::format("{}{} {}\r\n", value.type, value.elements.size(), value.text);
  for (Value& element : value.elements) {
    respell_scores(element);
    value.raw += element.is_null() ? "_\r\n" : element.raw;
  }
}

// Whether Redis 7 reads this request by other rules: its ZRANK has no options, its XREAD has no "+", its LPOS takes any
// rank, and its cursors need not be numbers.
bool is_read_otherwise_by_redis_7(const Request& request) {
  if (is_any(request[0], "ZRANK ZREVRANK")) return request.size() > 3;
  if (request[0] == "XREAD") return std::count(request.begin(), request.end(), "+") > 0;
  if (request[0] == "LPOS") return std::count(request.begin(), request.end(), "-9223372036854775808") > 0;
  const size_t cursor = request[0] == "SCAN" ? 1 : 2;
  return request[0].ends_with("SCAN") && cursor < request.size() && request[cursor] != "0";
}

// Redis 8.0 counts such an offset from the end of a large sorted set. Redis 7.0 and 8.8 return nothing.
bool has_negative_offset(const Request& request) {
  const auto is_offset = [](const std::string& a, const std::string& b) {
    return upper_case(a) == "LIMIT" && b.starts_with('-');
  };
  return request[0].starts_with('Z') && std::adjacent_find(request.begin(), request.end(), is_offset) != request.end();
}

// Whether this is one of Redis 7's errors that Redis 8 words differently.
bool is_reworded(const Value& error) {
  return contains(error.raw, "Unbalanced XREAD") || contains(error.raw, "Elements are too large");
}

bool has_word(const Request& request, std::string_view word) {
  return std::any_of(request.begin(), request.end(), [&](const std::string& one) { return same_word(one, word); });
}

// The generator's absolute deadlines start here, and its others end far below.
constexpr int64_t kFixedFrom = 9'000'000'000'000;

// A time this short could pass between the two servers' turns.
bool is_brief(const std::string& word) { return parse_integer(word) > 0 && parse_integer(word) < 100000; }

// Whether the outcome depends on when the request runs.
bool races_the_clock(const Request& request) {
  const auto is_brief_at = [&](size_t place) { return place < request.size() && is_brief(request[place]); };
  if (is_any(request[0], "XCLAIM XAUTOCLAIM")) return is_brief_at(4);
  if (is_any(request[0], "HEXPIRE HPEXPIRE")) return is_brief_at(2);
  for (size_t i = 2; is_any(request[0], "HGETEX HSETEX MSETEX") && i < request.size(); ++i) {
    if (is_any(upper_case(request[i]), "EX PX") && is_brief_at(i + 1)) return true;
  }
  return request[0] == "XPENDING" && is_brief_at(4) && same_word(request[3], "IDLE");
}

// Leaves out what XINFO says of Redis's radix tree, and of features that only Redis has.
void drop_internals(Value& value) {
  constexpr std::string_view kNames =
      "radix-tree-nodes idmp-duration idmp-maxsize pids-tracked iids-tracked iids-added iids-duplicates nacked-count";
  for (auto at = value.elements.begin(); at != value.elements.end();) {
    drop_internals(*at);
    at = !at->text.empty() && is_any(at->text, kNames) ? value.elements.erase(at, at + 2) : at + 1;
  }
}

// For XINFO and XPENDING, whose times may differ a little.
void require_same_but_times(const Value& ours, const Value& theirs) {
  REQUIRE(fmt::format("{}{} {}", ours.type, ours.elements.size(), ours.elements.empty() ? ours.text : "") ==
          fmt::format("{}{} {}", theirs.type, theirs.elements.size(), theirs.elements.empty() ? theirs.text : ""));
  const size_t size = ours.elements.size();
  for (size_t i = 0; i < size; ++i) {
    const std::string name = i > 0 ? theirs[i - 1].text : "";
    INFO(name);
    // A pending entry ends with a time and a count.
    const bool is_time =
        is_any(name, "idle inactive seen-time active-time") || (i + 2 == size && theirs[i + 1].type == ':');
    if (is_time && theirs[i].type == ':' && ours[i].type == ':' &&
        std::min(ours[i].integer(), theirs[i].integer()) >= 0) {
      REQUIRE(std::abs(ours[i].integer() - theirs[i].integer()) < 60000);
    } else {
      require_same_but_times(ours[i], theirs[i]);
    }
  }
}

// The events since the last call, but for those that the background may raise at any time. Misses come last and once
// each, since Redis looks some keys up twice, or in the order of a hash table.
std::string take_events(Client& listener) {
  listener.send(encode({"PING"}));
  std::string events;
  std::set<std::string> misses;
  for (Value event = listener.read(); event[0].text != "pong"; event = listener.read()) {
    const std::string line = fmt::format("{} {}\n", printable(event[2].text), event[3].text);
    if (event[3].text == "keymiss") {
      misses.insert(line);
    } else if (event[3].text != "expired") {
      events += line;
    }
  }
  for (const std::string& miss : misses) events += miss;
  return events;
}

}  // namespace

bool is_any(std::string_view word, std::string_view list) {
  return contains(" " + std::string(list) + " ", " " + std::string(word) + " ");
}

// Redis checks timeouts only `hz` times a second.
TestServer start_redis() { return TestServer({"--save", "", "--hz", "500"}, redis_program("redis-server")); }

Comparison::Comparison(const TestServer& cellar, const TestServer& redis, const std::string& protocol)
    : cellar_(cellar.connect()), redis_(redis.connect()) {
  for (Client* client : {&cellar_, &redis_}) REQUIRE(!client->call({"HELLO", protocol}).is_error());
}

void Comparison::compare_events(const TestServer& cellar, const TestServer& redis) {
  exactly({"CONFIG", "SET", "notify-keyspace-events", "KAnm"});
  cellar_events_.emplace(cellar.connect()).call({"PSUBSCRIBE", "__keyspace@*"});
  redis_events_.emplace(redis.connect()).call({"PSUBSCRIBE", "__keyspace@*"});
}

void Comparison::run(uint64_t seed, int commands, std::string_view family) {
  CommandGenerator generator(seed, family);
  for (int step = 0; step < commands; ++step) {
    CAPTURE(seed, step);
    const Request request = is_cluster_ ? fit_for_cluster(generator.next(), step) : generator.next();
    if (!request.empty()) compare(request);
  }
}

// Gives nothing for a command that a cluster must refuse, after checking that it does.
Request Comparison::fit_for_cluster(Request request, size_t step) {
  if (request[0] == "SWAPDB" || request[0].starts_with("SORT")) return {};
  if (request[0] == "XREADGROUP" && (request.size() < 2 || !same_word(request[1], "GROUP"))) return {};
  Request question = {"COMMAND", "GETKEYS"};
  question.insert(question.end(), request.begin(), request.end());
  const Value keys = redis_.call(question);
  if (keys.is_error() && !contains(keys.text, "no key arguments")) return {};
  const Strings names = strings_in(keys);
  if (step % 4 != 0) {
    for (size_t i = 1; i < request.size(); ++i) {
      if (std::count(names.begin(), names.end(), request[i]) > 0)
        request[i] = fmt::format("{{{}}}{}", step / 200 % 3, request[i]);
    }
    return request;
  }
  const auto is_apart = [&](const std::string& name) { return slot_of(name) != slot_of(names[0]); };
  if (is_any(request[0], "MGET DEL UNLINK EXISTS TOUCH") || std::none_of(names.begin(), names.end(), is_apart))
    return request;
  CAPTURE(request);
  REQUIRE_THAT(cellar_.call(request).raw, says("-CROSSSLOT") || says("-ERR value is not an integer"));
  return {};
}

void Comparison::exactly(const Request& request) { require_same(cellar_.call(request), redis_.call(request)); }

bool Comparison::any_key_is(const Request& request, std::string_view encodings) {
  return std::any_of(request.begin() + 1, request.end(), [&](const std::string& key) {
    return is_any(redis_.call({"OBJECT", "ENCODING", key}).text, encodings);
  });
}

bool Comparison::encodings_differ(const Request& request) {
  return std::any_of(request.begin() + 1, request.end(), [&](const std::string& key) {
    return cellar_.call({"OBJECT", "ENCODING", key}).raw != redis_.call({"OBJECT", "ENCODING", key}).raw;
  });
}

Value Comparison::call(Client& client, const Request& request) const {
  Value reply = client.call(request);
  if (is_redis_7_ && (request[0].starts_with("Z") || request[0].starts_with("BZ"))) respell_scores(reply);
  if (request[0] == "XINFO") drop_internals(reply);
  return reply;
}

// Returns Cellar's reply and Redis's.
std::pair<Value, Value> Comparison::call_both(const Request& request) {
  const auto events = [&] {
    if (!cellar_events_ || !redis_events_) return std::pair<std::string, std::string>();
    return std::pair(take_events(*cellar_events_), take_events(*redis_events_));
  };
  events();  // those of the comparison's own commands
  std::pair replies(call(cellar_, request), call(redis_, request));
  const auto [our_events, their_events] = events();
  if (!replies.first.is_error() && !replies.second.is_error()) REQUIRE(our_events == their_events);
  return replies;
}

void Comparison::compare(const Request& request) {
  std::string shown;
  for (const std::string& word : request) shown += " '" + printable(word, 24) + "'";
  INFO(shown.substr(0, 400));
  const std::string& name = request[0];
  if (name == "SPOP" && request.size() > 1) return compare_pop(request);

  // Cellar does not keep lists and strings in Redis's forms, so it can only estimate those. Redis 7 chooses the forms
  // of the other collections by other rules.
  const char* const estimated = is_redis_7_ ? "list string hash set zset" : "list string";
  if (name == "OBJECT" && request.size() == 3 && is_any(redis_.call({"TYPE", request[2]}).text, estimated)) return;
  if (is_redis_7_ && is_read_otherwise_by_redis_7(request)) return;
  if (!is_redis_7_ && redis_is_before(8, 8) && has_negative_offset(request)) return;
  if (races_the_clock(request)) return;
  if (name.starts_with("SORT") && is_sorted_by_chance(request)) return;
  // Redis's SORT leaves a sorted set in its large form, so it is put back afterwards.
  const bool restores =
      name.starts_with("SORT") && request.size() > 1 && redis_.call({"TYPE", request[1]}).text == "zset";
  if (restores) redis_.call({"COPY", request[1], "copy"});
  // The next entry would make Redis's counters negative.
  if (name == "XSETID" && has_word(request, "9223372036854775807")) return;

  const bool combines = is_any(name, "SUNION SDIFF");
  const bool has_no_order =
      name == "KEYS" || (combines && any_key_is(request, "listpack")) ||
      ((combines || is_any(name, "HGETALL HKEYS HVALS SMEMBERS SINTER SINTERSTORE SUNIONSTORE SDIFFSTORE")) &&
       (any_key_is(request, "hashtable") || (is_redis_7_ && encodings_differ(request))));
  const auto [ours, theirs] = call_both(request);
  if (restores)
    redis_.call(redis_.call({"TYPE", request[1]}).text == "zset" ? Request{"RENAME", "copy", request[1]}
                                                                 : Request{"DEL", "copy"});
  if (is_redis_7_ && ours.is_error() && is_reworded(theirs)) return;
  if (theirs.is_error() || ours.is_error()) return require_same(ours, theirs);
  if (name.ends_with("SCAN")) {
    compare_scan(request, ours, theirs);
  } else if (is_any(name, "HRANDFIELD SRANDMEMBER ZRANDMEMBER RANDOMKEY") && !theirs.is_null()) {
    REQUIRE((theirs.type == '$' ? ours.type == '$' : first_line(ours) == first_line(theirs)));
    REQUIRE(strings_in(ours).size() == strings_in(theirs).size());
    compare_sample(request, ours);
  } else if (is_any(name, "TTL PTTL") && theirs.integer() > 0) {
    REQUIRE(std::abs(ours.integer() - theirs.integer()) <= (name == "TTL" ? 60 : 60000));
  } else if (is_any(name, "HTTL HPTTL")) {
    REQUIRE(first_line(ours) == first_line(theirs));
    for (size_t i = 0; i < ours.elements.size(); ++i) {
      const int64_t slack = theirs[i].integer() < 0 ? 0 : name == "HTTL" ? 60 : 60000;
      REQUIRE(std::abs(ours[i].integer() - theirs[i].integer()) <= slack);
    }
  } else if (is_any(name, "XINFO XPENDING")) {
    require_same_but_times(ours, theirs);
  } else if (has_no_order) {
    const size_t width = name == "HGETALL" ? 2 : 1;
    REQUIRE(first_line(ours) == first_line(theirs));
    REQUIRE(unordered(strings_in(ours), width) == unordered(strings_in(theirs), width));
    if (name.ends_with("STORE")) align_order(request[1]);
  } else {
    require_same(ours, theirs);
  }
  if (is_any(name, "SET SETEX PSETEX GETEX EXPIRE PEXPIRE EXPIREAT PEXPIREAT")) align_deadline(request);
  if (is_any(name, "HEXPIRE HPEXPIRE HGETEX HSETEX")) align_field_deadlines(request);
  for (size_t i = 0; name == "MSETEX" && i < std::stoul(request[1]); ++i)
    align_deadline({"EXPIRE", request[2 + 2 * i]});
}

// Whether the order may be that of a hash table, or that in which Redis's partial sort leaves equal weights.
bool Comparison::is_sorted_by_chance(const Request& request) {
  if (!has_word(request, "BY")) return false;
  return any_key_is({"", request[1]}, "hashtable") ||
         (has_word(request, "ALPHA") &&
          (has_word(request, "LIMIT") || any_key_is({"", request[1]}, "listpack skiplist")));
}

// Redis pops from a copy, for the shape of the reply, and then loses the members that Cellar chose.
void Comparison::compare_pop(Request request) {
  const Value ours = cellar_.call(request);
  const std::string key = std::exchange(request[1], "copy");
  redis_.call({"COPY", key, "copy"});
  const Value theirs = redis_.call(request);
  redis_.call({"DEL", "copy"});
  REQUIRE((theirs.type == '$' ? ours.type == '$' : first_line(ours) == first_line(theirs)));
  for (const std::string& member : strings_in(ours)) REQUIRE(redis_.call({"SREM", key, member}).integer() == 1);
}

void Comparison::compare_scan(const Request& request, const Value& ours, const Value& theirs) {
  const size_t cursor = request[0] == "SCAN" ? 1 : 2;
  const Request key = {"", request[1]};
  if (cursor == 2 && !any_key_is(key, "hashtable skiplist") && !(is_redis_7_ && encodings_differ(key))) {
    require_same(ours, theirs);
    return;
  }
  if (request[cursor] != "0") return;
  const auto scan_all = [&](Client& client, Value page) {
    Strings all = strings_in(page[1]);
    for (Request next = request; page[0].text != "0"; flatten(page[1], all)) {
      REQUIRE(std::stoull(page[0].text) < uint64_t{1} << 53);
      next[cursor] = page[0].text;
      page = client.call(next);
    }
    // Redis prints a large sorted set's scores with more digits than they need.
    for (size_t i = 1; request[0] == "ZSCAN" && i < all.size(); i += 2)
      all[i] = fmt::format("{}", parse_double(all[i]).value());
    const auto items = unordered(all, is_any(request[0], "HSCAN ZSCAN") && !has_word(request, "NOVALUES") ? 2 : 1);
    return std::set(items.begin(), items.end());
  };
  REQUIRE(scan_all(cellar_, ours) == scan_all(redis_, theirs));
}

void Comparison::compare_sample(const Request& request, const Value& ours) {
  const size_t width = request.size() > 3 ? 2 : 1;
  const Request read = request.size() == 1 ? Request{"KEYS", "*"} : read_all(request[1]);
  Strings whole = strings_in(call(redis_, read));
  if (width == 1 && is_any(read[0], "HGETALL ZRANGE")) {
    for (size_t i = 1; i < whole.size(); i += 2) whole[i] = whole[i - 1];
  }
  const auto population = unordered(whole, width);
  const auto sample = unordered(strings_in(ours), width);
  const bool repeats = request.size() > 2 && request[2][0] == '-';
  REQUIRE(std::all_of(sample.begin(), sample.end(), [&](const std::string& item) {
    return population.contains(item) && (repeats || sample.count(item) == 1);
  }));
}

// A deadline that was counted from now differs a little between the servers.
void Comparison::align_deadline(const Request& request) {
  const std::string& key = request[1];
  const size_t first_time = request[0] == "SET" ? 3 : 2;
  const size_t end_of_times = request[0].ends_with("SETEX") ? 3 : request.size();
  if (std::any_of(request.begin() + first_time, request.begin() + end_of_times, is_brief)) {
    for (Client* client : {&cellar_, &redis_}) client->call({"DEL", key});
    return;
  }
  const int64_t theirs = redis_.call({"PEXPIRETIME", key}).integer();
  const int64_t ours = cellar_.call({"PEXPIRETIME", key}).integer();
  if (theirs < 0 || (theirs >= kFixedFrom && theirs < 2 * kFixedFrom)) {
    REQUIRE(ours == theirs);
    return;
  }
  REQUIRE(std::abs(ours - theirs) < 60000);
  exactly({"PEXPIREAT", key, std::to_string(kFixedFrom)});
}

void Comparison::align_field_deadlines(const Request& request) {
  for (size_t i = 2; i < request.size(); ++i) {
    const Request read = {"HPEXPIRETIME", request[1], "FIELDS", "1", request[i]};
    const int64_t theirs = redis_.call(read)[0].integer();
    const bool is_fixed = theirs < 0 || theirs >= kFixedFrom;
    REQUIRE(std::abs(cellar_.call(read)[0].integer() - theirs) <= (is_fixed ? 0 : 60000));
    if (!is_fixed) exactly({"HPEXPIREAT", request[1], std::to_string(kFixedFrom), "FIELDS", "1", request[i]});
  }
}

void Comparison::compare_field_deadlines(const std::string& key) {
  const Strings names = strings_in(redis_.call({"HKEYS", key}));
  Request read = {"HPEXPIRETIME", key, "FIELDS", std::to_string(names.size())};
  read.insert(read.end(), names.begin(), names.end());
  exactly(read);
}

// A small set that was made from a hash table is in an order of chance.
void Comparison::align_order(const std::string& key) {
  const auto members = unordered(strings_in(redis_.call({"SMEMBERS", key})));
  REQUIRE(unordered(strings_in(cellar_.call({"SMEMBERS", key}))) == members);
  exactly({"DEL", key});
  Request add = {"SADD", key};
  add.insert(add.end(), members.begin(), members.end());
  exactly(add);
}

Request Comparison::read_all(const std::string& key) {
  const std::string type = redis_.call({"TYPE", key}).text;
  if (type == "hash") return {"HGETALL", key};
  if (type == "list") return {"LRANGE", key, "0", "-1"};
  if (type == "set") return {"SMEMBERS", key};
  if (type == "zset") return {"ZRANGE", key, "0", "-1", "WITHSCORES"};
  if (type == "stream") return {"XRANGE", key, "-", "+"};
  return {"GET", key};
}

void Comparison::compare_all_data() {
  for (int database = 15; database >= 0; --database) {
    exactly({"SELECT", std::to_string(database)});
    compare({"KEYS", "*"});
    for (const std::string& key : strings_in(redis_.call({"KEYS", "*"}))) {
      compare({"PEXPIRETIME", key});
      const Request read = read_all(key);
      compare(read);
      compare({"OBJECT", "ENCODING", key});
      if (redis_is_before(8, 8)) continue;
      if (read[0] == "HGETALL") compare_field_deadlines(key);
      if (read[0] == "XRANGE") compare({"XINFO", "STREAM", key, "FULL", "COUNT", "0"});
    }
  }
}

}  // namespace cellar::test
