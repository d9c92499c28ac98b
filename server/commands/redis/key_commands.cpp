#include "base/number.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"
#include "server/dispatch/admission.h"

// Commands on keys of any type.
namespace cellar {
namespace {

// Replies with the number of keys for which `visit` is true.
template <typename Visit>
Status count_keys(Session& session, Arguments& args, Reply& reply, Key::Intent intent, Visit visit) {
  size_t count = 0;
  if (args.remaining() == 1) {
    count = visit(LockedKey(session, args.next(), intent)) ? 1 : 0;
  } else {
    const KeyLock keys(session, args.rest());
    for (size_t i = 0; i < keys.size(); ++i) count += visit(keys.open(i, intent)) ? 1 : 0;
  }
  reply.integer(count);
  return {};
}

Status del(Session& session, Arguments& args, Reply& reply) {
  return count_keys(session, args, reply, Key::kWrite, [](OpenKey&& key) { return key.remove(); });
}

template <Key::Intent kIntent>
Status exists(Session& session, Arguments& args, Reply& reply) {
  return count_keys(session, args, reply, kIntent, [](const OpenKey& key) {
    if (kIntent == Key::kPeek) key.count_lookup();
    return key.exists();
  });
}

Status touch(Session& session, Arguments& args, Reply& reply) {
  const bool counted = std::exchange(session.context().counts_uses, true);  // even after CLIENT NO-TOUCH
  Status outcome = exists<Key::kRead>(session, args, reply);
  session.context().counts_uses = counted;
  return outcome;
}

Status type(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kPeek);
  key.count_lookup();
  reply.simple(key.exists() ? name_of(key.type()) : "none");
  return {};
}

Result<ExpireCondition> parse_expire_condition(Arguments& args) {
  ExpireCondition when;
  while (!args.done()) {
    if (!when.take(args)) return error("Unsupported option {}", printable(args.peek()));
  }
  if (when.has_none && (when.has_one || when.later || when.earlier)) {
    return error("NX and XX, GT or LT options at the same time are not compatible");
  }
  if (when.later && when.earlier) return error("GT and LT options at the same time are not compatible");
  return when;
}

template <const TimeUnit& kUnit>
Status expire(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::optional<int64_t> amount = parse_integer(args.next());
  const ExpireCondition condition = CELLAR_TRY(parse_expire_condition(args));
  if (!amount) return not_an_integer();
  const Deadline deadline = CELLAR_TRY(kUnit.deadline(session, *amount));
  const bool allowed = key.exists() && condition.allows(key.deadline(), deadline);
  if (allowed && is_due(session, deadline)) {
    key.remove();
  } else if (allowed) {
    key.set_deadline(deadline);
    key.notify(KeyEvent::kGeneric, "expire");
  }
  reply.integer(allowed);
  return {};
}

template <const TimeUnit& kUnit>
Status ttl(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kPeek);
  key.count_lookup();
  if (key.deadline() == kNever) {
    reply.integer(key.exists() ? -1 : -2);
  } else {
    const uint64_t millis = key.deadline() - (kUnit.absolute ? 0 : session.context().now() / kMicrosPerMilli);
    reply.integer((millis + kUnit.millis / 2) / kUnit.millis);
  }
  return {};
}

Status persist(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  reply.integer(key.deadline() != kNever);
  if (key.deadline() == kNever) return {};
  key.set_deadline(kNever);
  key.notify(KeyEvent::kGeneric, "persist");
  return {};
}

size_t bytes_of(const Key& key) {
  return size_class(key.row().size()) + (key.object() != nullptr ? key.object()->bytes() : 0);
}

enum class Transfer : uint8_t { kCopy, kRename, kMove };

// From the first key to the second, which is another. Returns whether it did.
bool transfer(const KeyLock& keys, Transfer how, bool replace) {
  OpenKey source = keys.open(0, Key::kWrite);
  OpenKey destination = keys.open(1, Key::kWrite);
  if (!source.exists() || (destination.exists() && !replace)) return false;
  how == Transfer::kCopy ? destination.copy_from(source) : destination.move_from(source);
  if (how != Transfer::kCopy) source.notify(KeyEvent::kGeneric, how == Transfer::kMove ? "move_from" : "rename_from");
  constexpr std::string_view kArrivals[] = {"copy_to", "rename_to", "move_to"};
  destination.notify(KeyEvent::kGeneric, kArrivals[static_cast<size_t>(how)]);
  destination.offer();
  return true;
}

template <bool kReplace>
Status rename(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.rest());
  if (!keys.open(0, Key::kWrite).exists()) return error("no such key");
  const bool moved = keys.name(0) != keys.name(1) && transfer(keys, Transfer::kRename, kReplace);
  kReplace ? reply.ok() : reply.integer(moved);
  return {};
}

Status same_object() { return error("source and destination objects are the same"); }

Status copy(Session& session, Arguments& args, Reply& reply) {
  const std::string_view source = args.next();
  const std::string_view destination = args.next();
  size_t database = session.database_number;
  bool replace = false;
  while (!args.done()) {
    if (args.take("REPLACE")) {
      replace = true;
    } else if (args.take("DB")) {
      database = CELLAR_TRY(parse_database(session, args));
    } else {
      return syntax_error();
    }
  }
  if (database == session.database_number && source == destination) return same_object();
  const KeyLock keys(session, source, session.engine().database(database), destination);
  // The whole value goes into the log.
  if (const OpenKey key = keys.open(0, Key::kRead); key.exists()) {
    CELLAR_TRY(admit_write(session, bytes_of(key)));
    CELLAR_TRY(check_room(session.context(), bytes_of(key), "the copy"));
  }
  reply.integer(transfer(keys, Transfer::kCopy, replace));
  return {};
}

Status move(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const size_t database = CELLAR_TRY(parse_database(session, args));
  if (database == session.database_number) return same_object();
  reply.integer(transfer(KeyLock(session, name, session.engine().database(database), name), Transfer::kMove, false));
  return {};
}

// Replies with null, or with what `kDescribe` says of the key, without counting that as a use.
template <Status (*kDescribe)(const Session&, const Key&, Reply&)>
Status inspect(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kPeek);
  // MEMORY USAGE's option. Sizes are exact, so there is nothing to sample.
  while (args.take("SAMPLES")) {
    if (CELLAR_TRY(args.integer()) < 0) return syntax_error();
  }
  CELLAR_TRY(args.end());
  if (key.exists()) return kDescribe(session, key, reply);
  reply.null();
  return {};
}

Status encoding(const Session& /*session*/, const Key& key, Reply& reply) {
  constexpr size_t kLongestEmbedded = 44;
  if (key.object() != nullptr) {
    reply.bulk(key.object()->encoding());
  } else {
    reply.bulk(parse_integer(key.string()) ? "int" : key.string().size() <= kLongestEmbedded ? "embstr" : "raw");
  }
  return {};
}

Status idle_time(const Session& session, const Key& key, Reply& reply) {
  const auto idle = static_cast<int32_t>(session.context().now() / kMicrosPerSecond - last_use_of(key.row()));
  reply.integer(std::max(idle, 0));  // the last use may have been while the clock was ahead
  return {};
}

Status frequency(const Session& session, const Key& key, Reply& reply) {
  const EvictionPolicy policy = session.config().eviction_policy;
  if (policy == EvictionPolicy::kAllKeysLfu || policy == EvictionPolicy::kVolatileLfu) {
    reply.integer(key.row().usage);
    return {};
  }
  return error(
      "An LFU maxmemory policy is not selected, access frequency not tracked. Please note that when switching between "
      "policies at runtime LRU and LFU data will take some time to adjust.");
}

Status references(const Session& /*session*/, const Key& /*key*/, Reply& reply) {
  reply.integer(1);  // keys never share a value
  return {};
}

Status memory(const Session& /*session*/, const Key& key, Reply& reply) {
  constexpr size_t kIndexSlot = sizeof(uint64_t);
  reply.integer(kIndexSlot + bytes_of(key));
  return {};
}

constexpr KeyPositions kAfterSubcommand = {2, 2, 1};

constexpr CommandSpec kKeyCommands[] = {
    {"del", -2, kWrite, acl::kKeyspace, kAllKeys, del, "key...", "Deletes keys."},
    {"unlink", -2, kFastWrite, acl::kKeyspace, kAllKeys, del, "key...", "Deletes keys, as DEL does."},
    {"exists", -2, kFastRead, acl::kKeyspace, kAllKeys.with(kProbing), exists<Key::kPeek>, "key...",
     "Counts the keys that exist."},
    {"touch", -2, kFastRead, acl::kKeyspace, kAllKeys.with(kProbing), touch, "key...", "Marks keys as just used."},
    {"type", 2, kFastRead, acl::kKeyspace, kFirstKey.with(kProbing), type, "key", "Names the type of a key's value."},
    {"expire", -3, kFastWrite, acl::kKeyspace, kFirstKey, expire<kSeconds>, "key seconds [NX|XX|GT|LT]",
     "Makes a key expire after some seconds."},
    {"pexpire", -3, kFastWrite, acl::kKeyspace, kFirstKey, expire<kMillis>, "key milliseconds [NX|XX|GT|LT]",
     "Makes a key expire after some milliseconds."},
    {"expireat", -3, kFastWrite, acl::kKeyspace, kFirstKey, expire<kAtSeconds>, "key unix-time-seconds [NX|XX|GT|LT]",
     "Makes a key expire at a given second."},
    {"pexpireat", -3, kFastWrite, acl::kKeyspace, kFirstKey, expire<kAtMillis>,
     "key unix-time-milliseconds [NX|XX|GT|LT]", "Makes a key expire at a given millisecond."},
    {"ttl", 2, kFastRead, acl::kKeyspace, kFirstKey, ttl<kSeconds>, "key", "Returns the seconds that a key has left."},
    {"pttl", 2, kFastRead, acl::kKeyspace, kFirstKey, ttl<kMillis>, "key",
     "Returns the milliseconds that a key has left."},
    {"expiretime", 2, kFastRead, acl::kKeyspace, kFirstKey, ttl<kAtSeconds>, "key",
     "Returns the second at which a key expires."},
    {"pexpiretime", 2, kFastRead, acl::kKeyspace, kFirstKey, ttl<kAtMillis>, "key",
     "Returns the millisecond at which a key expires."},
    {"persist", 2, kFastWrite, acl::kKeyspace, kFirstKey, persist, "key", "Stops a key from expiring."},
    {"rename", 3, kWrite, acl::kKeyspace, kTwoKeys.with(kMoving), rename<true>, "key newkey",
     "Renames a key, replacing any of that name."},
    {"renamenx", 3, kFastWrite, acl::kKeyspace, kTwoKeys.with(kMoving), rename<false>, "key newkey",
     "Renames a key if the name is free."},
    {"copy", -3, kGrows | kReachesFurther, acl::kKeyspace, kTwoKeys.with(kCopying), copy,
     "source destination [DB destination-db] [REPLACE]", "Copies a key, with its deadline."},
    {"move", 3, kFastWrite | kReachesFurther, acl::kKeyspace, kFirstKey.with(kRevealing), move, "key db",
     "Moves a key to another database."},
    {"object|encoding", 3, kReadOnly, acl::kKeyspace, kAfterSubcommand.with(kProbing), inspect<encoding>, "key",
     "Names the form that Redis would keep a value in."},
    {"object|idletime", 3, kReadOnly, acl::kKeyspace, kAfterSubcommand.with(kProbing), inspect<idle_time>, "key",
     "Returns the seconds since a key was last used."},
    {"object|freq", 3, kReadOnly, acl::kKeyspace, kAfterSubcommand.with(kProbing), inspect<frequency>, "key",
     "Returns how often a key is used, under an LFU policy."},
    {"object|refcount", 3, kReadOnly, acl::kKeyspace, kAfterSubcommand.with(kProbing), inspect<references>, "key",
     "Returns how many keys share a value: always 1."},
    {"memory|usage", -3, kReadOnly, 0, kAfterSubcommand.with(kProbing), inspect<memory>, "key [SAMPLES count]",
     "Returns the bytes that a key and its value take."},
};

}  // namespace

CommandSpecs key_commands() { return kKeyCommands; }

}  // namespace cellar
