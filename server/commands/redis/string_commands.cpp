#include <algorithm>

#include "base/number.h"
#include "server/commands/groups.h"
#include "server/commands/redis/string_access.h"

namespace cellar {
namespace {

Status reply_with_string(const OpenKey& key, Reply& reply) {
  CELLAR_TRY(key.expect(Type::kString));
  key.exists() ? reply.bulk(key.string()) : reply.null();
  return {};
}

Result<Deadline> parse_deadline(const Session& session, const TimeUnit& unit, std::string_view text) {
  const std::optional<int64_t> amount = parse_integer(text);
  if (!amount) return not_an_integer();
  if (*amount <= 0) return invalid_expire_time(session);
  return unit.deadline(session, *amount);
}

// The expiry clause of SET, MSETEX or GETEX. As in Redis, one kind may be repeated, and the last counts.
struct ExpiryOption {
  // `bare` is the command's word that takes no time.
  bool take(Arguments& args, std::string_view bare) {
    if (unit == nullptr && args.take(bare)) return has_bare_word = true;
    for (const auto& [word, named] : kExpiryWords) {
      if (has_bare_word || (unit != nullptr && unit != named) || args.remaining() < 2 || !args.take(word)) continue;
      unit = named;
      amount = args.next();
      return true;
    }
    return false;
  }
  Result<Deadline> deadline(const Session& session) const {
    return unit != nullptr ? parse_deadline(session, *unit, amount) : kNever;
  }

  const TimeUnit* unit = nullptr;
  std::string_view amount;
  bool has_bare_word = false;
};

// NX, XX, and for SET also IFEQ and IFNE.
struct SetCondition {
  bool take_presence(Arguments& args) {
    if (!if_present && args.take("NX")) return if_missing = true;
    if (!if_missing && args.take("XX")) return if_present = true;
    return false;
  }
  // As in Redis, NX or XX may come after one of these, but not before.
  bool take_comparison(Arguments& args) {
    if (if_missing || if_present || args.remaining() < 2) return false;
    const bool equal = (!compared || if_equal) && args.take("IFEQ");
    if (!equal && (if_equal || !args.take("IFNE"))) return false;
    if_equal = equal;
    compared = args.next();
    return true;
  }
  Result<bool> allows(const OpenKey& key) const {
    if (key.exists() ? if_missing : if_present) return false;
    return !compared || (CELLAR_TRY(string_in(key)) == compared) == if_equal;
  }

  bool if_missing = false;
  bool if_present = false;
  bool if_equal = false;
  std::optional<std::string_view> compared;
};

void store_string(OpenKey& key, std::string_view value, Deadline deadline, std::string_view event = "set") {
  key.set_string(value, deadline);
  key.notify(KeyEvent::kString, event);
}

CELLAR_FLATTEN Status get(Session& session, Arguments& args, Reply& reply) {
  return reply_with_string(LockedKey(session, args.next(), Key::kRead), reply);
}

[[gnu::noinline]] Status set_with_options(Session& session, std::string_view name, std::string_view value,
                                          Arguments& args, Reply& reply) {
  SetCondition condition;
  bool returns_old = false;
  ExpiryOption expiry;
  while (!args.done()) {
    if (args.take("GET")) {
      returns_old = true;
    } else if (!condition.take_presence(args) && !condition.take_comparison(args) && !expiry.take(args, "KEEPTTL")) {
      return syntax_error();
    }
  }
  LockedKey key(session, name, Key::kWrite);
  const Deadline deadline = expiry.has_bare_word ? key.deadline() : CELLAR_TRY(expiry.deadline(session));
  const bool refused = !CELLAR_TRY(condition.allows(key));
  if (returns_old) {
    key.count_lookup();
    CELLAR_TRY(reply_with_string(key, reply));
  } else {
    refused ? reply.null() : reply.ok();
  }
  if (refused) return {};
  if (expiry.unit != nullptr && is_due(session, deadline)) {
    key.remove();
  } else {
    store_string(key, value, deadline);
    if (expiry.unit != nullptr) key.notify(KeyEvent::kGeneric, "expire");
  }
  return {};
}

CELLAR_FLATTEN Status set(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const std::string_view value = args.next();
  if (!args.done()) return set_with_options(session, name, value, args, reply);
  LockedKey key(session, name, Key::kWrite);
  store_string(key, value, kNever);
  reply.ok();
  return {};
}

bool has_get_option(Arguments::List all) {
  return std::any_of(all.begin() + 3, all.end(), [](std::string_view word) { return same_word(word, "GET"); });
}

Status setnx(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  reply.integer(!key.exists());
  if (!key.exists()) store_string(key, args.next(), kNever);
  return {};
}

template <const TimeUnit& kUnit>
Status setex(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const Deadline deadline = CELLAR_TRY(parse_deadline(session, kUnit, args.next()));
  store_string(key, args.next(), deadline);
  key.notify(KeyEvent::kGeneric, "expire");
  reply.ok();
  return {};
}

Status getset(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  key.count_lookup();
  CELLAR_TRY(reply_with_string(key, reply));
  store_string(key, args.next(), kNever);
  return {};
}

Status getdel(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  CELLAR_TRY(reply_with_string(key, reply));
  key.remove();
  return {};
}

Status getex(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  ExpiryOption expiry;
  while (!args.done()) {
    if (!expiry.take(args, "PERSIST")) return syntax_error();
  }
  LockedKey key(session, name, Key::kRead);
  CELLAR_TRY(reply_with_string(key, reply));
  if (!key.exists()) return {};
  const Deadline deadline = CELLAR_TRY(expiry.deadline(session));
  if (is_due(session, deadline)) {
    key.remove();
  } else if (expiry.unit != nullptr || (expiry.has_bare_word && key.deadline() != kNever)) {
    key.set_deadline(deadline);
    key.notify(KeyEvent::kGeneric, expiry.unit != nullptr ? "expire" : "persist");
  }
  return {};
}

Status mget(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.rest());
  reply.array(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    CELLAR_TRY(session.check_reply_size(reply));
    const OpenKey key = keys.open(i, Key::kRead);
    key.holds(Type::kString) ? reply.bulk(key.string()) : reply.null();
  }
  return {};
}

template <bool kIfAllMissing>
Status mset(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() % 2 != 0) return wrong_arity(session.command->name);
  const Arguments::List pairs = args.rest();
  const KeyLock keys(session, pairs, 2);
  bool refused = false;
  for (size_t i = 0; kIfAllMissing && !refused && i < keys.size(); ++i) refused = keys.open(i, Key::kWrite).exists();
  for (size_t i = 0; !refused && i < keys.size(); ++i) {
    OpenKey key = keys.open(i, Key::kWrite);
    store_string(key, pairs[2 * i + 1], kNever);
  }
  kIfAllMissing ? reply.integer(!refused) : reply.ok();
  return {};
}

Status msetex(Session& session, Arguments& args, Reply& reply) {
  const auto count = static_cast<size_t>(CELLAR_TRY(integer_in(args, 1, INT32_MAX, "invalid numkeys value")));
  if (2 * count > args.remaining()) return error("wrong number of key-value pairs");
  const Arguments::List pairs = args.next(2 * count);
  SetCondition condition;
  ExpiryOption expiry;
  while (!args.done()) {
    if (!condition.take_presence(args) && !expiry.take(args, "KEEPTTL")) return syntax_error();
  }
  const KeyLock keys(session, pairs, 2);
  const Deadline deadline = CELLAR_TRY(expiry.deadline(session));
  bool allowed = true;
  for (size_t i = 0; (condition.if_missing || condition.if_present) && allowed && i < count; ++i) {
    allowed = CELLAR_TRY(condition.allows(keys.open(i, Key::kWrite)));
  }
  for (size_t i = 0; allowed && i < count; ++i) {
    OpenKey key = keys.open(i, Key::kWrite);
    key.set_string(pairs[2 * i + 1], expiry.has_bare_word ? key.deadline() : deadline);
    if (expiry.unit != nullptr) key.notify(KeyEvent::kGeneric, "expire");
    key.notify(KeyEvent::kString, "set");
  }
  reply.integer(allowed);
  return {};
}

void find_msetex_keys(Arguments::List all, std::vector<std::string_view>& keys) {
  const auto count = static_cast<size_t>(parse_integer(all[1]).value_or(0));
  for (size_t i = 0; count <= (all.size() - 1) / 2 && i < count; ++i) keys.push_back(all[2 + 2 * i]);
}

template <int kSign>
Status incrby(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const int64_t amount = args.done() ? 1 : CELLAR_TRY(args.integer());
  if (kSign < 0 && amount == INT64_MIN) return error("decrement would overflow");
  LockedKey key(session, name, Key::kWrite);
  const int64_t sum = CELLAR_TRY(increment(CELLAR_TRY(string_in(key)), kSign * amount));
  store_string(key, IntegerText(sum), key.deadline(), "incrby");
  reply.integer(sum);
  return {};
}

Status incrbyfloat(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const auto old = CELLAR_TRY(string_in(key));
  const std::optional<long double> amount = parse_float(args.next());
  if (!amount) return not_a_float();
  const std::string sum = CELLAR_TRY(increment_float(old, *amount));
  store_string(key, sum, key.deadline(), "incrbyfloat");
  reply.bulk(sum);
  return {};
}

Status string_length(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  reply.integer(CELLAR_TRY(string_in(key)).value_or("").size());
  return {};
}

Status getrange(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  IndexRange range = CELLAR_TRY(IndexRange::parse(args));
  const std::string_view text = CELLAR_TRY(string_in(key)).value_or("");
  // Unlike a list's, a range that stops before the beginning still has the first byte, unless it is backward.
  if (range.start >= 0 || range.start <= range.stop)
    range.stop = std::max(range.stop, -static_cast<int64_t>(text.size()));
  const auto [first, count] = range.within(text.size());
  reply.bulk(text.substr(first, count));
  return {};
}

Status write_at(const Session& session, OpenKey& key, size_t offset, std::string_view bytes, Reply& reply) {
  CELLAR_TRY(check_string_growth(session, key, offset + bytes.size()));
  key.write_string(offset, bytes);
  key.notify(KeyEvent::kString, session.command->name);
  reply.integer(key.string().size());
  return {};
}

Status append(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const size_t size = CELLAR_TRY(string_in(key)).value_or("").size();
  return write_at(session, key, size, args.next(), reply);
}

Status setrange(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const int64_t offset = CELLAR_TRY(args.integer());
  if (offset < 0) return error("offset is out of range");
  const size_t size = CELLAR_TRY(string_in(key)).value_or("").size();
  if (!args.peek().empty()) return write_at(session, key, static_cast<size_t>(offset), args.next(), reply);
  reply.integer(size);
  return {};
}

constexpr KeyPositions kPairs = {1, -1, 2};
constexpr KeyPositions kCountedPairs = {.find = find_msetex_keys};

constexpr CommandSpec kStringCommands[] = {
    {"get", 2, kFastRead, acl::kString, kFirstKey, get, "key", "Returns a key's string."},
    {"set", -3, kGrows, acl::kString, kFirstKey.read_if(has_get_option), set,
     "key value [NX|XX|IFEQ old-value|IFNE old-value] [GET] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT "
     "unix-time-milliseconds|KEEPTTL]",
     "Stores a string, in place of whatever the key held."},
    {"setnx", 3, kGrows | kFast, acl::kString, kFirstKey, setnx, "key value", "Stores a string if the key is missing."},
    {"setex", 4, kGrows, acl::kString, kFirstKey, setex<kSeconds>, "key seconds value",
     "Stores a string for some seconds."},
    {"psetex", 4, kGrows, acl::kString, kFirstKey, setex<kMillis>, "key milliseconds value",
     "Stores a string for some milliseconds."},
    {"getset", 3, kGrows | kFast, acl::kString, kFirstKey.with(kRevealing), getset, "key value",
     "Stores a string and returns the one before."},
    {"getdel", 2, kFastWrite, acl::kString, kFirstKey.with(kRevealing), getdel, "key",
     "Returns a string and deletes its key."},
    {"getex", -2, kFastWrite, acl::kString, kFirstKey.with(kRevealing), getex,
     "key [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST]",
     "Returns a string and changes when it expires."},
    {"mget", -2, kFastRead, acl::kString, kAllKeys, mget, "key...", "Returns several strings, as of one moment."},
    {"mset", -3, kGrows, acl::kString, kPairs, mset<false>, "(key value)...", "Stores several strings at once."},
    {"msetnx", -3, kGrows, acl::kString, kPairs, mset<true>, "(key value)...",
     "Stores several strings if all their keys are missing."},
    {"msetex", -4, kGrows, acl::kString, kCountedPairs, msetex,
     "numkeys (key value)... [NX|XX] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT "
     "unix-time-milliseconds|KEEPTTL]",
     "Stores several strings at once, and says when they expire."},
    {"incr", 2, kGrows | kFast, acl::kString, kFirstKey.with(kRevealing), incrby<1>, "key", "Adds one to an integer."},
    {"decr", 2, kGrows | kFast, acl::kString, kFirstKey.with(kRevealing), incrby<-1>, "key",
     "Takes one from an integer."},
    {"incrby", 3, kGrows | kFast, acl::kString, kFirstKey.with(kRevealing), incrby<1>, "key increment",
     "Adds to an integer."},
    {"decrby", 3, kGrows | kFast, acl::kString, kFirstKey.with(kRevealing), incrby<-1>, "key decrement",
     "Takes from an integer."},
    {"incrbyfloat", 3, kGrows | kFast, acl::kString, kFirstKey.with(kRevealing), incrbyfloat, "key increment",
     "Adds to a decimal number."},
    {"strlen", 2, kFastRead, acl::kString, kFirstKey.with(kProbing), string_length, "key",
     "Returns a string's size in bytes."},
    {"getrange", 4, kReadOnly, acl::kString, kFirstKey, getrange, "key start end", "Returns part of a string."},
    {"substr", 4, kReadOnly, acl::kString, kFirstKey, getrange, "key start end", "The old name of GETRANGE."},
    {"append", 3, kGrows | kFast, acl::kString, kFirstKey, append, "key value", "Adds bytes to the end of a string."},
    {"setrange", 4, kGrows, acl::kString, kFirstKey, setrange, "key offset value",
     "Overwrites part of a string, padding it with zeros."},
};

}  // namespace

CommandSpecs string_commands() { return kStringCommands; }

}  // namespace cellar
