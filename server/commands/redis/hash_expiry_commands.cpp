#include <algorithm>

#include "base/number.h"
#include "server/commands/groups.h"
#include "server/commands/redis/hash_access.h"

// The commands that set and read the deadlines of a hash's fields, and the others that name fields after FIELDS.
namespace cellar {
namespace {

// What they answer for each field.
enum FieldOutcome : int8_t {
  kNoField = -2,
  kNoDeadline = -1,
  kConditionFailed = 0,
  kDeadlineSet = 1,
  kFieldRemoved = 2
};

Result<Deadline> parse_field_deadline(const Session& session, const TimeUnit& unit, std::string_view text) {
  constexpr Deadline kLatest = (Deadline{1} << 46) - 1;  // in Redis; Valkey takes any
  const std::optional<int64_t> amount = parse_integer(text);
  if (!amount) return not_an_integer();
  if (*amount < 0) return error("invalid expire time, must be >= 0");
  const Deadline deadline = CELLAR_TRY(unit.deadline(session, *amount));
  if (deadline > kLatest && !repeats_redis(session)) return invalid_expire_time(session);
  return std::max<Deadline>(deadline, 1);
}

// FIELDS count name..., as the last arguments.
Result<Arguments::List> parse_last_fields(Arguments& args) {
  if (!args.take("FIELDS")) return error("Mandatory argument FIELDS is missing or not at the right position");
  const int64_t count = CELLAR_TRY(integer_in(args, 1, INT64_MAX, "Number of fields must be a positive integer"));
  if (static_cast<size_t>(count) != args.remaining()) {
    return error("The `numfields` parameter must match the number of arguments");
  }
  return args.rest();
}

// What follows a FIELDS that options may come after: a count, and `width` arguments for each field.
Result<Arguments::List> take_counted_fields(Arguments& args, size_t width, std::string_view bad_count) {
  const auto count = static_cast<size_t>(CELLAR_TRY(integer_in(args, 1, INT32_MAX, bad_count)));
  if (count * width > args.remaining()) return error("wrong number of arguments");
  return args.next(count * width);
}

Status fields_given_twice() { return error("FIELDS keyword specified multiple times"); }
Status fields_missing() { return error("missing FIELDS argument"); }
Status unknown_field_option(const Arguments& args) { return error("unknown argument: {}", args.peek()); }

// The arguments of HEXPIRE and its kin after the key.
struct FieldExpiry {
  static Result<FieldExpiry> parse(const Session& session, Arguments& args, const TimeUnit& unit) {
    FieldExpiry request{CELLAR_TRY(parse_field_deadline(session, unit, args.next()))};
    while (!args.done()) {
      if (args.take("FIELDS")) {
        if (!request.names.empty()) return fields_given_twice();
        if (args.remaining() < 2) return error("FIELDS requires at least numfields and one field argument");
        request.names = CELLAR_TRY(take_counted_fields(args, 1, "Parameter `numFields` should be greater than 0"));
      } else if (!request.when.take(args)) {
        return unknown_field_option(args);
      }
    }
    if (request.names.empty()) return fields_missing();
    const ExpireCondition& when = request.when;
    if (int{when.has_none} + int{when.has_one} + int{when.later} + int{when.earlier} > 1) {
      return error("Multiple condition flags specified");
    }
    return request;
  }

  Deadline deadline;
  ExpireCondition when;
  Arguments::List names;
};

// Gives deadlines to fields, or removes the fields if the deadline is not in the future. `report` hears of each one
// before it changes.
template <typename Report>
void expire_named_fields(const Session& session, OpenKey& key, const FieldExpiry& request, const Report& report) {
  const bool removes = is_due(session, request.deadline);
  bool changed = false;
  key.change<Hash>([&](Hash& hash, Buffer* changes) {
    hash.allow_deadlines(changes);
    for (const std::string_view name : request.names) {
      const std::optional<FieldMap::Stored> field = hash.fields().find_stored(name);
      const bool allowed = field && request.when.allows(field->deadline, request.deadline);
      report(field, !field ? kNoField : !allowed ? kConditionFailed : removes ? kFieldRemoved : kDeadlineSet);
      if (!allowed) continue;
      removes ? hash.erase(name, changes) : hash.set_deadline(name, request.deadline, changes);
      changed = true;
    }
  });
  if (changed) key.notify_edit(Type::kHash, removes ? "hdel" : "hexpire");
}

void persist_named_fields(OpenKey& key, Arguments::List names, FunctionRef<void(FieldOutcome)> report) {
  const bool changed = key.change<Hash>([&](Hash& hash, Buffer* changes) {
    for (const std::string_view name : names) {
      const std::optional<FieldMap::Stored> field = hash.fields().find_stored(name);
      const bool persists = field && field->deadline != kNever;
      report(persists ? kDeadlineSet : field ? kNoDeadline : kNoField);
      if (persists) hash.set_deadline(name, kNever, changes);
    }
  });
  if (changed) key.notify(KeyEvent::kHash, "hpersist");
}

template <const TimeUnit& kUnit>
Status hexpire(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  CELLAR_TRY(key.expect(Type::kHash));
  const FieldExpiry request = CELLAR_TRY(FieldExpiry::parse(session, args, kUnit));
  CELLAR_TRY(fields_to_write(session, key, request.names));
  reply.array(request.names.size());
  expire_named_fields(session, key, request,
                      [&](const auto& /*field*/, FieldOutcome outcome) { reply.integer(outcome); });
  return {};
}

template <const TimeUnit& kUnit>
Status httl(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  const FieldMap& fields = *CELLAR_TRY(fields_to_read(session, key));
  const Arguments::List names = CELLAR_TRY(parse_last_fields(args));
  reply.array(names.size());
  for (const std::string_view name : names) {
    const std::optional<FieldMap::Stored> field = fields.find_stored(name);
    if (!field || has_passed(field->deadline, field_time(session))) {
      reply.integer(kNoField);
    } else if (field->deadline == kNever) {
      reply.integer(kNoDeadline);
    } else {
      const uint64_t millis = field->deadline - (kUnit.absolute ? 0 : now_in_millis(session));
      reply.integer((millis + kUnit.millis - 1) / kUnit.millis);
    }
  }
  return {};
}

Status hpersist(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  CELLAR_TRY(key.expect(Type::kHash));
  const Arguments::List names = CELLAR_TRY(parse_last_fields(args));
  CELLAR_TRY(fields_to_write(session, key, names));
  reply.array(names.size());
  persist_named_fields(key, names, [&](FieldOutcome outcome) { reply.integer(outcome); });
  return {};
}

Status hgetdel(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  CELLAR_TRY(key.expect(Type::kHash));
  const Arguments::List names = CELLAR_TRY(parse_last_fields(args));
  CELLAR_TRY(fields_to_write(session, key, names));
  reply.array(names.size());
  return key.edit<Hash>("hdel", [&](Hash& hash, Buffer* changes) {
    for (const std::string_view name : names) {
      reply.bulk_or_null(hash.fields().find(name));
      hash.erase(name, changes);
    }
  });
}

// The arguments of HGETEX or HSETEX after the key.
struct FieldOptions {
  static Result<FieldOptions> parse(const Session& session, Arguments& args, bool sets) {
    FieldOptions options;
    while (!args.done()) {
      if (args.take("FIELDS")) {
        if (!options.fields.empty()) return fields_given_twice();
        if (args.done()) return wrong_arity(session.command->name);
        options.fields = CELLAR_TRY(take_counted_fields(args, sets ? 2 : 1, "invalid number of fields"));
      } else if (const bool missing = sets && args.take("FNX"); missing || (sets && args.take("FXX"))) {
        if (options.must_exist) return error("Only one of FXX or FNX arguments can be specified");
        options.must_exist = !missing;
      } else {
        CELLAR_TRY(options.take_expiry(session, args, sets ? "KEEPTTL" : "PERSIST"));
      }
    }
    if (options.fields.empty()) return fields_missing();
    return options;
  }

  Status take_expiry(const Session& session, Arguments& args, std::string_view bare_word) {
    const TimeUnit* unit = nullptr;
    for (const auto& [word, named] : kExpiryWords) {
      if (unit == nullptr && args.take(word)) unit = named;
    }
    if (unit == nullptr && !args.take(bare_word)) return unknown_field_option(args);
    if (deadline != kNever || has_bare_word) {
      return error("Only one of EX, PX, EXAT, PXAT or {} arguments can be specified", bare_word);
    }
    has_bare_word = unit == nullptr;
    if (has_bare_word) return {};
    if (args.done()) return error("missing expire time");
    deadline = CELLAR_TRY(parse_field_deadline(session, *unit, args.next()));
    return {};
  }

  Arguments::List fields;  // for HSETEX, each with its value
  Deadline deadline = kNever;
  bool has_bare_word = false;
  std::optional<bool> must_exist;
};

Status hgetex(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  CELLAR_TRY(key.expect(Type::kHash));
  const FieldOptions options = CELLAR_TRY(FieldOptions::parse(session, args, false));
  const FieldMap& fields = *CELLAR_TRY(fields_to_write(session, key, options.fields));
  reply.array(options.fields.size());
  // A field that is named twice is removed once. Otherwise the reply can outgrow the data, and so is written first.
  const bool removes = is_due(session, options.deadline);
  for (size_t i = 0; !removes && i < options.fields.size(); ++i) {
    CELLAR_TRY(session.check_reply_size(reply));
    reply.bulk_or_null(fields.find(options.fields[i]));
  }
  if (options.has_bare_word) {
    key.change<Hash>([](Hash& hash, Buffer* changes) { hash.allow_deadlines(changes); });  // unlike HPERSIST
    persist_named_fields(key, options.fields, [](FieldOutcome) {});
  }
  if (options.deadline == kNever) return {};
  expire_named_fields(session, key, {options.deadline, {}, options.fields}, [&](const auto& field, FieldOutcome) {
    if (removes) field ? reply.bulk(field->value) : reply.null();
  });
  return {};
}

Status hsetex(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const FieldOptions options = CELLAR_TRY(FieldOptions::parse(session, args, true));
  const Arguments::List pairs = options.fields;
  LockedKey key(session, name, Key::kWrite);
  const FieldMap& fields = *CELLAR_TRY(fields_to_write(session, key, pairs, 2));
  bool allowed = true;
  for (size_t i = 0; options.must_exist && allowed && i < pairs.size(); i += 2) {
    allowed = fields.find(pairs[i]).has_value() == options.must_exist;
  }
  reply.integer(allowed);
  if (!allowed) return {};
  const auto deadline = options.has_bare_word ? std::nullopt : std::optional(options.deadline);
  CELLAR_TRY(key.edit<Hash>("hset", [&](Hash& hash, Buffer* changes) {
    hash.expect(pairs.size() / 2, changes);
    for (size_t i = 0; i < pairs.size(); i += 2) hash.set(pairs[i], pairs[i + 1], deadline, changes);
  }));
  if (!is_due(session, options.deadline)) {
    if (options.deadline != kNever) key.notify(KeyEvent::kHash, "hexpire");
    return {};
  }
  return key.edit<Hash>("hdel", [&](Hash& hash, Buffer* changes) {
    for (size_t i = 0; i < pairs.size(); i += 2) hash.erase(pairs[i], changes);
  });
}

constexpr std::string_view kFieldsSyntax = "key FIELDS numfields field...";

constexpr CommandSpec kHashExpiryCommands[] = {
    {"hexpire", -6, kFastWrite, acl::kHash, kFirstKey, hexpire<kSeconds>,
     "key seconds [NX|XX|GT|LT] FIELDS numfields field...", "Makes fields expire after some seconds."},
    {"hpexpire", -6, kFastWrite, acl::kHash, kFirstKey, hexpire<kMillis>,
     "key milliseconds [NX|XX|GT|LT] FIELDS numfields field...", "Makes fields expire after some milliseconds."},
    {"hexpireat", -6, kFastWrite, acl::kHash, kFirstKey, hexpire<kAtSeconds>,
     "key unix-time-seconds [NX|XX|GT|LT] FIELDS numfields field...", "Makes fields expire at a given second."},
    {"hpexpireat", -6, kFastWrite, acl::kHash, kFirstKey, hexpire<kAtMillis>,
     "key unix-time-milliseconds [NX|XX|GT|LT] FIELDS numfields field...",
     "Makes fields expire at a given millisecond."},
    {"httl", -5, kFastRead, acl::kHash, kFirstKey, httl<kSeconds>, kFieldsSyntax,
     "Returns the seconds that fields have left."},
    {"hpttl", -5, kFastRead, acl::kHash, kFirstKey, httl<kMillis>, kFieldsSyntax,
     "Returns the milliseconds that fields have left."},
    {"hexpiretime", -5, kFastRead, acl::kHash, kFirstKey, httl<kAtSeconds>, kFieldsSyntax,
     "Returns the second at which each field expires."},
    {"hpexpiretime", -5, kFastRead, acl::kHash, kFirstKey, httl<kAtMillis>, kFieldsSyntax,
     "Returns the millisecond at which each field expires."},
    {"hpersist", -5, kFastWrite, acl::kHash, kFirstKey, hpersist, kFieldsSyntax, "Stops fields from expiring."},
    {"hgetdel", -5, kFastWrite, acl::kHash, kFirstKey.with(kRevealing), hgetdel, kFieldsSyntax,
     "Returns fields' values and deletes the fields."},
    {"hgetex", -5, kFastWrite, acl::kHash, kFirstKey.with(kRevealing), hgetex,
     "key [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST] FIELDS numfields "
     "field...",
     "Returns fields' values and changes when they expire."},
    {"hsetex", -6, kGrows | kFast, acl::kHash, kFirstKey, hsetex,
     "key [FNX|FXX] [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|KEEPTTL] FIELDS "
     "numfields (field value)...",
     "Sets fields, and when they expire."},
};

}  // namespace

CommandSpecs hash_expiry_commands() { return kHashExpiryCommands; }

}  // namespace cellar
