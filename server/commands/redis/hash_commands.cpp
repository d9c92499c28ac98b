#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "server/commands/groups.h"
#include "server/commands/redis/hash_access.h"

namespace cellar {
namespace {

using Value = std::optional<std::string_view>;

// The value that a write is about to replace.
Result<Value> field_of(const Session& session, OpenKey& key, std::string_view name) {
  return CELLAR_TRY(fields_to_write(session, key, {&name, 1}))->find(name);
}

// The field keeps its deadline.
Status set_field(OpenKey& key, std::string_view event, std::string_view name, std::string_view value) {
  return key.edit<Hash>(event, [&](Hash& hash, Buffer* changes) { hash.set(name, value, std::nullopt, changes); });
}

template <bool kCounts>
Status hset(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() % 2 == 0) return wrong_arity(session.command->name);
  LockedKey key(session, args.next(), Key::kWrite);
  const Arguments::List pairs = args.rest();
  CELLAR_TRY(fields_to_write(session, key, pairs, 2));
  size_t added = 0;
  CELLAR_TRY(key.edit<Hash>("hset", [&](Hash& hash, Buffer* changes) {
    hash.expect(pairs.size() / 2, changes);
    for (size_t i = 0; i < pairs.size(); i += 2) added += hash.set(pairs[i], pairs[i + 1], changes) ? 1 : 0;
  }));
  kCounts ? reply.integer(added) : reply.ok();
  return {};
}

Status hsetnx(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::string_view name = args.next();
  const bool missing = !CELLAR_TRY(field_of(session, key, name));
  reply.integer(missing);
  return missing ? set_field(key, "hset", name, args.next()) : Status();
}

Status hdel(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const Arguments::List names = args.rest();
  CELLAR_TRY(fields_to_write(session, key, names));
  return key.edit<Hash>("hdel", [&](Hash& hash, Buffer* changes) {
    reply.integer(
        std::count_if(names.begin(), names.end(), [&](std::string_view name) { return hash.erase(name, changes); }));
  });
}

Status hlen(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  reply.integer(CELLAR_TRY(fields_to_read(session, key))->size_at(field_time(session)));
  return {};
}

void write_value(Reply& reply, Value value) { reply.bulk_or_null(value); }
void write_presence(Reply& reply, Value value) { reply.integer(value.has_value()); }
void write_size(Reply& reply, Value value) { reply.integer(value.value_or("").size()); }

template <void (*kWriteReply)(Reply&, Value)>
Status hget(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  kWriteReply(reply, CELLAR_TRY(fields_to_read(session, key))->find(args.next(), field_time(session)));
  return {};
}

Status hmget(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  const FieldMap& fields = *CELLAR_TRY(fields_to_read(session, key));
  reply.array(args.remaining());
  for (const std::string_view name : args.rest()) {
    CELLAR_TRY(session.check_reply_size(reply));
    reply.bulk_or_null(fields.find(name, field_time(session)));
  }
  return {};
}

template <bool kNames, bool kValues>
Status hgetall(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  const FieldMap& fields = *CELLAR_TRY(fields_to_read(session, key));
  const size_t size = fields.size_at(field_time(session));
  (kNames && kValues) ? reply.map(size) : reply.array(size);
  const auto write = [&](std::string_view name, std::string_view value) {
    if (kNames) reply.bulk(name);
    if (kValues) reply.bulk(value);
  };
  fields.for_each(write, field_time(session));
  return {};
}

Status hincrby(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::string_view name = args.next();
  const int64_t amount = CELLAR_TRY(args.integer());
  const Value old = CELLAR_TRY(field_of(session, key, name));
  if (old && !parse_integer(*old)) return error("hash value is not an integer");
  const int64_t sum = CELLAR_TRY(increment(old, amount));
  reply.integer(sum);
  return set_field(key, "hincrby", name, IntegerText(sum));
}

Status hincrbyfloat(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::string_view name = args.next();
  const std::optional<long double> amount = parse_float(args.next());
  if (!amount) return not_a_float();
  if (std::isinf(*amount)) return error("value is NaN or Infinity");
  const Value old = CELLAR_TRY(field_of(session, key, name));
  if (old && !parse_float(*old)) return error("hash value is not a float");
  const std::string sum = CELLAR_TRY(increment_float(old, *amount));
  reply.bulk(sum);
  return set_field(key, "hincrbyfloat", name, sum);
}

Status hrandfield(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  const SampleRequest request = CELLAR_TRY(SampleRequest::parse(args, "WITHVALUES"));
  const FieldMap& fields = *CELLAR_TRY(fields_to_read(session, key));
  return request.reply_with(reply, fields.size_at(field_time(session)), [&](SampleRequest::Emit emit) {
    fields.sample(
        request.sample, [&](std::string_view name, std::string_view value) { emit(name, [&] { reply.bulk(value); }); },
        field_time(session));
  });
}

Status hscan(Session& session, Arguments& args, Reply& reply) {
  return scan_collection<Hash>(session, args, reply,
                               [&](const Hash& hash, uint64_t cursor, const ScanRequest& request, EmitString emit) {
                                 const auto visit = [&](std::string_view name, std::string_view value) {
                                   if (!request.matches(name)) return;
                                   emit(name);
                                   if (request.with_values) emit(value);
                                 };
                                 return hash.fields().scan(cursor, request.count, visit, field_time(session));
                               });
}

constexpr CommandSpec kHashCommands[] = {
    {"hset", -4, kGrows | kFast, acl::kHash, kFirstKey, hset<true>, "key (field value)...",
     "Sets fields, and counts the new ones."},
    {"hmset", -4, kGrows | kFast, acl::kHash, kFirstKey, hset<false>, "key (field value)...", "Sets fields."},
    {"hsetnx", 4, kGrows | kFast, acl::kHash, kFirstKey, hsetnx, "key field value", "Sets a field if it is missing."},
    {"hget", 3, kFastRead, acl::kHash, kFirstKey, hget<write_value>, "key field", "Returns a field's value."},
    {"hexists", 3, kFastRead, acl::kHash, kFirstKey.with(kProbing), hget<write_presence>, "key field",
     "Says whether a field exists."},
    {"hstrlen", 3, kFastRead, acl::kHash, kFirstKey.with(kProbing), hget<write_size>, "key field",
     "Returns the size of a field's value."},
    {"hmget", -3, kFastRead, acl::kHash, kFirstKey, hmget, "key field...", "Returns several fields' values."},
    {"hdel", -3, kFastWrite, acl::kHash, kFirstKey, hdel, "key field...", "Deletes fields."},
    {"hlen", 2, kFastRead, acl::kHash, kFirstKey.with(kProbing), hlen, "key", "Counts a hash's fields."},
    {"hgetall", 2, kReadOnly, acl::kHash, kFirstKey, hgetall<true, true>, "key", "Returns every field with its value."},
    {"hkeys", 2, kReadOnly, acl::kHash, kFirstKey, hgetall<true, false>, "key", "Returns every field's name."},
    {"hvals", 2, kReadOnly, acl::kHash, kFirstKey, hgetall<false, true>, "key", "Returns every field's value."},
    {"hincrby", 4, kGrows | kFast, acl::kHash, kFirstKey.with(kRevealing), hincrby, "key field increment",
     "Adds to an integer field."},
    {"hincrbyfloat", 4, kGrows | kFast, acl::kHash, kFirstKey.with(kRevealing), hincrbyfloat, "key field increment",
     "Adds to a decimal field."},
    {"hrandfield", -2, kReadOnly, acl::kHash, kFirstKey, hrandfield, "key [count [WITHVALUES]]",
     "Returns random fields."},
    {"hscan", -3, kReadOnly, acl::kHash, kFirstKey, hscan, "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     "Lists fields and values a page at a time."},
};

}  // namespace

CommandSpecs hash_commands() { return kHashCommands; }

}  // namespace cellar
