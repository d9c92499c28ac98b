#include <algorithm>

#include "base/number.h"
#include "engine/redis/set.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"

namespace cellar {
namespace {

using Sets = std::vector<const Set*>;

void write_members(Reply& reply, const Set& set) {
  reply.set(set.size());
  set.for_each([&](std::string_view member) { reply.bulk(member); });
}

Status sadd(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  return key.edit<Set>("sadd", [&](Set& set, Buffer* changes) {
    const size_t before = set.size();
    const size_t count = args.remaining();
    if (before == 0) set.add(args.next(), changes);  // the first member decides a new set's form
    set.expect(count, changes);
    for (const std::string_view member : args.rest()) set.add(member, changes);
    reply.integer(set.size() - before);
  });
}

template <bool kMany>
Status sismember(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const Set& set = *CELLAR_TRY(key.as<Set>());
  if (kMany) reply.array(args.remaining());
  for (const std::string_view member : args.rest()) reply.integer(set.contains(member));
  return {};
}

Status smembers(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  write_members(reply, *CELLAR_TRY(key.as<Set>()));
  return {};
}

Status smove(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.next(2));
  const std::string_view member = args.next();
  OpenKey source = keys.open(0, Key::kWrite);
  OpenKey destination = keys.open(1, Key::kWrite);
  const bool found = CELLAR_TRY(source.as<Set>())->contains(member);
  if (source.exists()) CELLAR_TRY(destination.expect(Type::kSet));
  reply.integer(found);
  if (!found || keys.name(0) == keys.name(1)) return {};
  CELLAR_TRY(source.edit<Set>("srem", [&](Set& set, Buffer* changes) { set.erase(member, changes); }));
  return destination.edit<Set>("sadd", [&](Set& set, Buffer* changes) { set.add(member, changes); });
}

Status spop(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return syntax_error();
  LockedKey key(session, args.next(), Key::kWrite);
  const std::optional<size_t> count = CELLAR_TRY(optional_count(args));
  const Set& members = *CELLAR_TRY(key.as<Set>());
  if (count && *count >= members.size()) {
    write_members(reply, members);
    if (key.erase()) key.notify_edit(Type::kSet, "spop");
    return {};
  }
  if (!key.exists()) {
    reply.null();
    return {};
  }
  if (count) reply.set(*count);
  return key.edit<Set>("spop", [&](Set& set, Buffer* changes) {
    std::string chosen;
    for (size_t left = count.value_or(1); left > 0; --left) {
      set.sample({}, [&](std::string_view member) { chosen = member; });
      set.erase(chosen, changes);
      reply.bulk(chosen);
    }
  });
}

Status srandmember(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return syntax_error();
  const LockedKey key(session, args.next(), Key::kRead);
  const SampleRequest request = CELLAR_TRY(SampleRequest::parse(args, {}));
  const Set& set = *CELLAR_TRY(key.as<Set>());
  return request.reply_with(reply, set.size(), [&](SampleRequest::Emit emit) {
    set.sample(request.sample, [&](std::string_view member) { emit(member, [] {}); });
  });
}

Status sscan(Session& session, Arguments& args, Reply& reply) {
  return scan_collection<Set>(session, args, reply,
                              [](const Set& set, uint64_t cursor, const ScanRequest& request, EmitString emit) {
                                return set.scan(cursor, request.count, [&](std::string_view member) {
                                  if (request.matches(member)) emit(member);
                                });
                              });
}

Result<Sets> open_sets(const KeyLock& keys, size_t first) {
  Sets sets;
  for (size_t i = first; i < keys.size(); ++i) sets.push_back(CELLAR_TRY(keys.open(i, Key::kRead).as<Set>()));
  return sets;
}

// Visits up to `most` members that all the sets have, in the order of the smallest, and returns how many.
size_t for_each_common(Sets sets, size_t most, Set::Visit visit) {
  std::stable_sort(sets.begin(), sets.end(), [](const Set* a, const Set* b) { return a->size() < b->size(); });
  size_t count = 0;
  uint64_t cursor = 0;
  do {
    cursor = sets[0]->scan(cursor, most, [&](std::string_view member) {
      const auto has_it = [&](const Set* set) { return set->contains(member); };
      if (count == most || !std::all_of(sets.begin() + 1, sets.end(), has_it)) return;
      visit(member);
      ++count;
    });
  } while (cursor != 0 && count < most);
  return count;
}

void intersect(const Sets& sets, Set& result) {
  std::vector<std::string> common;
  for_each_common(sets, SIZE_MAX, [&](std::string_view member) { common.emplace_back(member); });
  const auto is_integer = [](const std::string& member) { return parse_integer(member).has_value(); };
  // Unlike a union, Redis's intersection does not sort the integers that come before its first other member.
  if (!std::all_of(common.begin(), common.end(), is_integer)) result.leave_integers();
  for (const std::string& member : common) result.add(member, nullptr);
}

void unite(const Sets& sets, Set& result) {
  for (const Set* set : sets) set->for_each([&](std::string_view member) { result.add(member, nullptr); });
}

// Either looks each member up in the other sets, or copies the first and removes theirs, whichever is less work.
void subtract(const Sets& sets, Set& result) {
  size_t lookups = 0;
  size_t members = 0;
  for (const Set* set : sets) {
    lookups += set->size() > 0 ? sets[0]->size() : 0;
    members += set->size();
  }
  Sets others;
  std::copy_if(sets.begin() + 1, sets.end(), std::back_inserter(others),
               [](const Set* set) { return set->size() > 0; });
  if (lookups / 2 <= members) {
    sets[0]->for_each([&](std::string_view member) {
      const auto has_it = [&](const Set* set) { return set->contains(member); };
      if (std::none_of(others.begin(), others.end(), has_it)) result.add(member, nullptr);
    });
    return;
  }
  unite({sets[0]}, result);
  for (const Set* set : others) set->for_each([&](std::string_view member) { result.erase(member, nullptr); });
}

template <void (*kOperation)(const Sets&, Set&), bool kStores>
Status combine(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.rest());
  auto result = std::make_unique<Set>();
  kOperation(CELLAR_TRY(open_sets(keys, kStores ? 1 : 0)), *result);
  if (kStores) return store_result(keys, std::move(result), reply);
  write_members(reply, *result);
  return {};
}

Status sinter(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.rest());
  const size_t opened = reply.open();
  reply.close_set(opened, for_each_common(CELLAR_TRY(open_sets(keys, 0)), SIZE_MAX,
                                          [&](std::string_view member) { reply.bulk(member); }));
  return {};
}

Status sintercard(Session& session, Arguments& args, Reply& reply) {
  const size_t key_count = CELLAR_TRY(parse_key_count(args));
  if (key_count > args.remaining()) return error("Number of keys can't be greater than number of args");
  const KeyLock keys(session, args.next(key_count));
  size_t most = SIZE_MAX;
  while (args.take("LIMIT")) most = CELLAR_TRY(cardinality_limit(args));
  CELLAR_TRY(args.end());
  reply.integer(for_each_common(CELLAR_TRY(open_sets(keys, 0)), most, [](std::string_view) {}));
  return {};
}

constexpr CommandSpec kSetCommands[] = {
    {"sadd", -3, kGrows | kFast, acl::kSet, kFirstKey, sadd, "key member...", "Adds members, and counts the new ones."},
    {"srem", -3, kFastWrite, acl::kSet, kFirstKey, erase_members<Set>, "key member...", "Removes members."},
    {"scard", 2, kFastRead, acl::kSet, kFirstKey.with(kProbing), collection_size<Set>, "key",
     "Counts a set's members."},
    {"sismember", 3, kFastRead, acl::kSet, kFirstKey.with(kProbing), sismember<false>, "key member",
     "Says whether a set has a member."},
    {"smismember", -3, kFastRead, acl::kSet, kFirstKey, sismember<true>, "key member...",
     "Says whether a set has each of several members."},
    {"smembers", 2, kReadOnly, acl::kSet, kFirstKey, smembers, "key", "Returns every member."},
    {"smove", 4, kFastWrite, acl::kSet, kTwoKeys.with(kMoving), smove, "source destination member",
     "Moves a member to another set."},
    {"spop", -2, kFastWrite, acl::kSet, kFirstKey.with(kRevealing), spop, "key [count]", "Takes random members."},
    {"srandmember", -2, kReadOnly, acl::kSet, kFirstKey, srandmember, "key [count]", "Returns random members."},
    {"sscan", -3, kReadOnly, acl::kSet, kFirstKey, sscan, "key cursor [MATCH pattern] [COUNT count]",
     "Lists members a page at a time."},
    {"sinter", -2, kReadOnly, acl::kSet, kAllKeys, sinter, "key...", "Returns the members that all the sets have."},
    {"sunion", -2, kReadOnly, acl::kSet, kAllKeys, combine<unite, false>, "key...",
     "Returns the members that any of the sets has."},
    {"sdiff", -2, kReadOnly, acl::kSet, kAllKeys, combine<subtract, false>, "key...",
     "Returns the members that only the first set has."},
    {"sinterstore", -3, kGrows, acl::kSet, kAllKeys.with(kStoring), combine<intersect, true>, "destination key...",
     "Stores what SINTER would return."},
    {"sunionstore", -3, kGrows, acl::kSet, kAllKeys.with(kStoring), combine<unite, true>, "destination key...",
     "Stores what SUNION would return."},
    {"sdiffstore", -3, kGrows, acl::kSet, kAllKeys.with(kStoring), combine<subtract, true>, "destination key...",
     "Stores what SDIFF would return."},
    {"sintercard", -3, kReadOnly, acl::kSet, kCountedKeys, sintercard, "numkeys key... [LIMIT limit]",
     "Counts what SINTER would return."},
};

}  // namespace

CommandSpecs set_commands() { return kSetCommands; }

}  // namespace cellar
