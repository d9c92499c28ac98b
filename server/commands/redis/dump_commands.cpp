#include "base/number.h"
#include "persistence/rdb/payload.h"
#include "persistence/rdb/value_reader.h"
#include "persistence/rdb/value_writer.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"
#include "server/replication/link.h"

// Commands that carry keys between servers, in Redis's payloads.
namespace cellar {
namespace {

// The payload lies in `out`.
Result<std::string_view> payload_of(const Key& key, rdb::Output& out) {
  CELLAR_TRY(rdb::write_value(out, key, false));
  return rdb::Payload::seal(out);
}

Status dump(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  rdb::Output out(session.config());
  key.exists() ? reply.bulk(CELLAR_TRY(payload_of(key, out))) : reply.null();
  return {};
}

struct RestoreOptions {
  static Result<RestoreOptions> parse(Arguments& args) {
    RestoreOptions options;
    KeyUsage& usage = options.usage;
    while (!args.done()) {
      const bool has_value = args.remaining() > 1;
      if (args.take("REPLACE")) {
        options.replaces = true;
      } else if (args.take("ABSTTL")) {
        options.unit = kAtMillis;
      } else if (has_value && !usage.frequency && args.take("IDLETIME")) {
        const int64_t seconds = CELLAR_TRY(args.integer());
        if (seconds < 0) return error("Invalid IDLETIME value, must be >= 0");
        usage.idle_seconds = seconds;
      } else if (has_value && !usage.idle_seconds && args.take("FREQ")) {
        const int64_t frequency = CELLAR_TRY(args.integer());
        if (frequency < 0 || frequency > UINT8_MAX) return error("Invalid FREQ value, must be >= 0 and <= 255");
        usage.frequency = static_cast<uint8_t>(frequency);
      } else {
        return syntax_error();
      }
    }
    return options;
  }

  bool replaces = false;
  TimeUnit unit = kMillis;
  KeyUsage usage;
};

Status busy_key() { return {"BUSYKEY", "Target key name already exists."}; }

Status restore(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const std::optional<int64_t> ttl = parse_integer(args.next());
  const std::string_view bytes = args.next();
  const RestoreOptions options = CELLAR_TRY(RestoreOptions::parse(args));
  if (!options.replaces && LockedKey(session, name, Key::kPeek).exists()) return busy_key();
  if (!ttl) return not_an_integer();
  if (*ttl < 0) return error("Invalid TTL value, must be >= 0");

  // The value is built with no bucket locked.
  const std::optional<rdb::Payload> payload = rdb::Payload::open(bytes);
  if (!payload) return error("DUMP payload version or checksum are wrong");
  rdb::Input in(payload->body);
  rdb::Value value = rdb::Value::read(in, in.fixed<rdb::Tag>(), payload->version);
  if (in.status().code() == rdb::kUnsupported) return error("Bad data format: {}", in.status().message());
  if (!in.ok() || value.is_empty()) return error("Bad data format");
  CELLAR_TRY(admit_write(session, value.bytes()));  // it may be far larger than the request that was admitted
  CELLAR_TRY(check_room(session.context(), value.bytes(), "the value"));

  LockedKey key(session, name, Key::kWrite);
  if (key.exists() && !options.replaces) return busy_key();
  const Deadline deadline = *ttl == 0 ? kNever : CELLAR_TRY(options.unit.deadline(session, *ttl));
  if (is_due(session, deadline)) {
    key.remove();
  } else {
    key.erase();
    value.move_to(key, deadline);
    key.set_usage(options.usage);
    key.notify(KeyEvent::kGeneric, "restore");
    key.offer();
  }
  reply.ok();
  return {};
}

struct Migration {
  static Result<Migration> parse(Arguments& args) {
    Migration migration;
    migration.host = args.next();
    migration.port = args.next();
    migration.keys = args.next(1);
    const std::optional<int64_t> database = parse_integer(args.next());
    const std::optional<int64_t> timeout = parse_integer(args.next());
    while (!args.done()) {
      if (args.take("COPY")) {
        migration.copies = true;
      } else if (args.take("REPLACE")) {
        migration.replaces = true;
      } else if (args.remaining() > 1 && args.take("AUTH")) {
        migration.login = args.next(1);
      } else if (args.remaining() > 2 && args.take("AUTH2")) {
        migration.login = args.next(2);
      } else if (!args.take("KEYS")) {
        return syntax_error();
      } else if (!migration.keys[0].empty()) {
        return error("When using MIGRATE KEYS option, the key argument must be set to the empty string");
      } else {
        migration.keys = args.rest();
      }
    }
    if (!database || !timeout) return not_an_integer();
    constexpr int64_t kUsualTimeoutMillis = 1000;
    migration.database = *database;
    migration.timeout_millis = static_cast<uint64_t>(*timeout > 0 ? *timeout : kUsualTimeoutMillis);
    return migration;
  }

  std::string_view host;
  std::string_view port;
  int64_t database = 0;
  uint64_t timeout_millis = 0;
  Arguments::List keys;
  Arguments::List login;  // nothing, a password, or a user and a password
  bool copies = false;
  bool replaces = false;
};

// With KEYS, the key in the usual place is none.
void find_migrated_keys(Arguments::List all, std::vector<std::string_view>& keys) {
  Arguments args(all, 1);
  const Result<Migration> migration = Migration::parse(args);
  const Arguments::List found = migration ? migration->keys : all.subspan(3, 1);
  keys.assign(found.begin(), found.end());
}

// A thread's connection to the server that it last migrated keys to. Tools move keys in many small calls.
class MigrationTarget {
 public:
  static constexpr auto kSlot = WorkerSlot::kMigrationTarget;
  static MigrationTarget& of(Worker& worker) {
    MigrationTarget* found = worker.locals.find<MigrationTarget>();
    return found != nullptr ? *found : worker.locals.emplace<MigrationTarget>();
  }

  // Makes the connection ready for that migration's RESTOREs.
  Status open(const Session& session, const Migration& migration) {
    // As in Redis. A firewall may have forgotten an older one, and its password may have changed.
    constexpr int64_t kLongestIdle = 10 * kMicrosPerSecond;
    const int64_t now = session.node().time().elapsed();
    const bool is_recent = now - std::exchange(used_at_, now) < kLongestIdle;
    std::vector<std::string> wanted = {std::string(migration.host), std::string(migration.port),
                                       std::to_string(migration.timeout_millis), std::to_string(migration.database)};
    wanted.insert(wanted.end(), migration.login.begin(), migration.login.end());
    if (std::exchange(opened_for_, {}) != wanted || !is_recent || !link_.is_still_open()) {
      CELLAR_TRY(connect(session.config(), migration));
    }
    opened_for_ = std::move(wanted);
    return {};
  }

  Link& link() { return link_; }

  Status explain(const Status& failure, std::string_view step) const {
    if (link_.has_failed()) return {"IOERR", fmt::format("error or timeout {} to target instance", step)};
    return error("Target instance replied with error: {} {}", failure.code(), failure.message());
  }

 private:
  Status connect(const Config& config, const Migration& migration) {
    const Result<Address> address = Address::parse(std::array{migration.host, migration.port});
    if (!address || !address->is_set()) return {"IOERR", "error or timeout writing to target instance"};
    OutboundClient::Options options = Link::options_for(config, *address);
    options.timeout_millis = migration.timeout_millis;
    link_.connect(std::move(options));
    const Arguments::List login = migration.login;
    Status outcome = login.empty() ? Status() : link_.log_in(login.size() > 1 ? login[0] : "", login.back());
    if (outcome) outcome = link_.call({"SELECT", std::to_string(migration.database)}).status();
    return outcome ? outcome : explain(outcome, "writing");
  }

  Link link_;
  std::vector<std::string> opened_for_;
  int64_t used_at_ = 0;  // TimeSource::elapsed()
};

// As in Redis, nothing else runs meanwhile, so that a key cannot change between its copy and its removal.
Status migrate(Session& session, Arguments& args, Reply& reply) {
  const Migration migration = CELLAR_TRY(Migration::parse(args));
  const Context::AtomicScope at_one_time(session.context());
  struct Leaving {
    std::string_view name;
    int64_t ttl;
    Buffer payload;
  };
  std::vector<Leaving> leaving;
  for (const std::string_view name : migration.keys) {
    const LockedKey key(session, name, Key::kRead);
    if (!key.exists()) continue;
    rdb::Output out(session.config());
    CELLAR_TRY(payload_of(key, out));
    const int64_t left = key.deadline() - session.context().now() / kMicrosPerMilli;
    leaving.push_back({name, key.deadline() == kNever ? 0 : std::max<int64_t>(left, 1), std::move(out.bytes())});
  }
  if (leaving.empty()) {
    reply.simple("NOKEY");
    return {};
  }

  MigrationTarget& target = MigrationTarget::of(session.worker());
  CELLAR_TRY(target.open(session, migration));
  for (Leaving& key : leaving) {
    const std::string ttl = std::to_string(key.ttl);
    const Buffer payload = std::move(key.payload);
    migration.replaces ? target.link().post({"RESTORE", key.name, ttl, payload.view(), "REPLACE"})
                       : target.link().post({"RESTORE", key.name, ttl, payload.view()});
  }
  // Each key that has arrived goes from here, whatever becomes of the others.
  Status outcome;
  for (const Leaving& key : leaving) {
    if (const Status arrived = target.link().take_answer().status(); !arrived) {
      if (outcome) outcome = target.explain(arrived, "reading");
    } else if (!migration.copies) {
      LockedKey(session, key.name, Key::kWrite).remove();
    }
  }
  CELLAR_TRY(outcome);
  reply.ok();
  return {};
}

constexpr uint32_t kCarriesKeys = acl::kKeyspace | acl::kDangerous;
constexpr std::string_view kRestoreSyntax =
    "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";

constexpr CommandSpec kDumpCommands[] = {
    {"dump", 2, kReadOnly, acl::kKeyspace, kFirstKey, dump, "key",
     "Returns a key's value in the form that RESTORE takes."},
    {"restore", -4, kGrows, kCarriesKeys, kFirstKey, restore, kRestoreSyntax,
     "Makes a key from what DUMP returned, here or on a Redis."},
    {"restore-asking", -4, kGrows, kCarriesKeys, kFirstKey, restore, kRestoreSyntax,
     "The same as RESTORE. A Redis cluster's MIGRATE sends it."},
    {"migrate", -6, kWrite | kExclusive | kSecret, kCarriesKeys,
     KeyPositions{.first = 3, .last = 3, .step = 1, .find = find_migrated_keys}.with(kRevealing), migrate,
     "host port key destination-db timeout [COPY] [REPLACE] [AUTH password|AUTH2 username password] [KEYS keys...]",
     "Moves keys to another server, while this one waits."},
};

}  // namespace

CommandSpecs dump_commands() { return kDumpCommands; }

}  // namespace cellar
