#include "engine/redis/list.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"
#include "server/dispatch/admission.h"

namespace cellar {
namespace {

Result<List::End> parse_end(Arguments& args) {
  if (args.take("LEFT")) return List::kFront;
  if (args.take("RIGHT")) return List::kBack;
  return syntax_error();
}

std::string_view push_event(List::End end) { return end == List::kFront ? "lpush" : "rpush"; }
std::string_view pop_event(List::End end) { return end == List::kFront ? "lpop" : "rpop"; }

// Nothing if it is beyond either end.
Result<std::optional<size_t>> parse_index(Arguments& args, const List& list) {
  const int64_t given = CELLAR_TRY(args.integer());
  const size_t index = static_cast<size_t>(given) + (given < 0 ? list.size() : 0);
  return index < list.size() ? std::optional(index) : std::nullopt;
}

template <List::End kEnd, bool kCreates>
Status push(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  return key.edit<List>(push_event(kEnd), [&](List& list, Buffer* changes) {
    while (!args.done() && (kCreates || list.size() > 0)) list.push(kEnd, args.next(), changes);
    reply.integer(list.size());
  });
}

// Pops one element, or an array of up to `count`, into the reply. The key must exist.
Status pop_into(Reply& reply, OpenKey& key, List::End end, std::optional<size_t> count) {
  return key.edit<List>(pop_event(end), [&](List& list, Buffer* changes) {
    const size_t taken = std::min(count.value_or(1), list.size());
    if (count) reply.array(taken);
    if (taken == 0) return;
    size_t left = taken;
    list.walk_from(end, [&](std::string_view element) {
      reply.bulk(element);
      return --left > 0;
    });
    list.pop(end, taken, changes, key.reclaimer());
  });
}

template <List::End kEnd>
Status pop(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return wrong_arity(session.command->name);
  LockedKey key(session, args.next(), Key::kWrite);
  const std::optional<size_t> count = CELLAR_TRY(optional_count(args));
  if (key.exists()) return pop_into(reply, key, kEnd, count);
  count ? reply.null_array() : reply.null();
  return {};
}

template <List::End kEnd>
Status blocking_pop(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List keys = args.next(args.remaining() - 1);
  const int64_t timeout = CELLAR_TRY(parse_timeout_seconds(session, args.next()));
  return pop_first(session, Type::kList, keys, timeout, reply, [](OpenKey& key, Reply& out) {
    out.array(2);
    out.bulk(key.at().key);
    return pop_into(out, key, kEnd, std::nullopt);
  });
}

template <bool kBlocks>
Status lmpop(Session& session, Arguments& args, Reply& reply) {
  const MultiPop request = CELLAR_TRY(MultiPop::parse(session, args, kBlocks, "LEFT", "RIGHT"));
  const List::End end = request.second_side ? List::kBack : List::kFront;
  return pop_first(session, Type::kList, request.keys, request.timeout, reply,
                   [end, count = request.count](OpenKey& key, Reply& out) {
                     out.array(2);
                     out.bulk(key.at().key);
                     return pop_into(out, key, end, count);
                   });
}

Result<bool> move_element(const KeyLock& keys, List::End from, List::End to, Reply& reply) {
  const List& source = *CELLAR_TRY(keys.open(0, Key::kWrite).as<List>());
  if (source.size() == 0) return false;
  const std::string element(source.at(from == List::kFront ? 0 : source.size() - 1));
  CELLAR_TRY(admit_write(keys.session(), element.size()));
  reply.bulk(element);
  // Pushing first keeps a list of one that rotates from losing its key, and so its deadline.
  CELLAR_TRY(keys.open(1, Key::kWrite).edit<List>(push_event(to), [&](List& list, Buffer* changes) {
    list.push(to, element, changes);
  }));
  CELLAR_TRY(keys.open(0, Key::kWrite).edit<List>(pop_event(from), [&](List& list, Buffer* changes) {
    list.pop(from, 1, changes, nullptr);
  }));
  return true;
}

// LMOVE and RPOPLPUSH, and their blocking forms, which end with a timeout.
template <bool kNamesEnds>
Status lmove(Session& session, Arguments& args, Reply& reply) {
  BlockedRequest blocked{.type = Type::kList, .keys = args.next(2), .moves = true};
  const List::End from = kNamesEnds ? CELLAR_TRY(parse_end(args)) : List::kBack;
  const List::End to = kNamesEnds ? CELLAR_TRY(parse_end(args)) : List::kFront;
  if (!args.done()) blocked.timeout = CELLAR_TRY(parse_timeout_seconds(session, args.next()));
  blocked.attempt = [=](const KeyLock& keys, Reply& out) { return move_element(keys, from, to, out); };
  return session.service<Waiters>().take_or_wait(session, std::move(blocked), reply);
}

Status lindex(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const List& list = *CELLAR_TRY(key.as<List>());
  const std::optional<size_t> index = key.exists() ? CELLAR_TRY(parse_index(args, list)) : std::nullopt;
  index ? reply.bulk(list.at(*index)) : reply.null();
  return {};
}

Status lset(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  if (!key.exists()) return error("no such key");
  const std::optional<size_t> index = CELLAR_TRY(parse_index(args, *CELLAR_TRY(key.as<List>())));
  if (!index) return error("index out of range");
  reply.ok();
  return key.edit<List>("lset", [&](List& list, Buffer* changes) { list.replace(*index, args.next(), changes); });
}

Status lrange(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const IndexRange range = CELLAR_TRY(IndexRange::parse(args));
  const List& list = *CELLAR_TRY(key.as<List>());
  IndexRange::Span span = range.within(list.size());
  reply.array(span.count);
  if (span.count == 0) return {};
  list.walk(span.first, List::kBack, [&](std::string_view element) {
    reply.bulk(element);
    return --span.count > 0;
  });
  return {};
}

Status ltrim(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const IndexRange range = CELLAR_TRY(IndexRange::parse(args));
  const IndexRange::Span kept = range.within(CELLAR_TRY(key.as<List>())->size());
  reply.ok();
  if (!key.exists()) return {};
  if (kept.count == 0) {
    key.erase();
  } else {
    key.change<List>([&](List& list, Buffer* changes) {
      list.pop(List::kFront, kept.first, changes, key.reclaimer());
      list.pop(List::kBack, list.size() - kept.count, changes, key.reclaimer());
    });
  }
  key.notify_edit(Type::kList, "ltrim");  // even if all was kept
  return {};
}

Status linsert(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const bool after = args.take("AFTER");
  if (!after && !args.take("BEFORE")) return syntax_error();
  const std::string_view pivot = args.next();
  return key.edit<List>("linsert", [&](List& list, Buffer* changes) {
    size_t index = 0;
    list.walk_from(List::kFront, [&](std::string_view element) { return !same_bytes(element, pivot) && ++index > 0; });
    if (index == list.size()) return reply.integer(index == 0 ? 0 : -1);
    list.insert(after ? index + 1 : index, args.next(), changes);
    reply.integer(list.size());
  });
}

Status lrem(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const int64_t count = CELLAR_TRY(integer_in(args, -INT64_MAX, INT64_MAX));
  const size_t most = count == 0 ? SIZE_MAX : static_cast<size_t>(std::abs(count));
  return key.edit<List>("lrem", [&](List& list, Buffer* changes) {
    reply.integer(list.remove(count < 0 ? List::kBack : List::kFront, most, args.next(), changes));
  });
}

struct PositionRequest {
  static Result<PositionRequest> parse(Arguments& args) {
    PositionRequest request{args.next()};
    while (!args.done()) {
      if (args.take("RANK")) {
        request.rank = CELLAR_TRY(integer_in(args, -INT64_MAX, INT64_MAX));
        if (request.rank != 0) continue;
        return error(
            "RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start "
            "from the end of the list");
      } else if (args.take("COUNT")) {
        request.count = CELLAR_TRY(integer_in(args, 0, INT64_MAX, "COUNT can't be negative"));
      } else if (args.take("MAXLEN")) {
        request.most_compared = CELLAR_TRY(integer_in(args, 0, INT64_MAX, "MAXLEN can't be negative"));
      } else {
        return syntax_error();
      }
    }
    return request;
  }

  std::string_view element;
  int64_t rank = 1;
  std::optional<size_t> count;  // 0 is no limit, here and below
  size_t most_compared = 0;
};

Status lpos(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const PositionRequest request = CELLAR_TRY(PositionRequest::parse(args));
  const List& list = *CELLAR_TRY(key.as<List>());
  const size_t opened = request.count ? reply.open() : 0;
  int64_t matches = 0;
  size_t found = 0;
  size_t compared = 0;
  list.walk_from(request.rank > 0 ? List::kFront : List::kBack, [&](std::string_view element) {
    if (same_bytes(element, request.element) && ++matches >= std::abs(request.rank)) {
      reply.integer(request.rank > 0 ? compared : list.size() - 1 - compared);
      if (++found == request.count.value_or(1)) return false;
    }
    return ++compared != request.most_compared;
  });
  if (request.count) {
    reply.close_array(opened, found);
  } else if (found == 0) {
    reply.null();
  }
  return {};
}

constexpr CommandSpec kListCommands[] = {
    {"lpush", -3, kGrows | kFast, acl::kList, kFirstKey, push<List::kFront, true>, "key element...",
     "Adds elements to the front."},
    {"rpush", -3, kGrows | kFast, acl::kList, kFirstKey, push<List::kBack, true>, "key element...",
     "Adds elements to the back."},
    {"lpushx", -3, kGrows | kFast, acl::kList, kFirstKey, push<List::kFront, false>, "key element...",
     "Adds elements to the front of a list that exists."},
    {"rpushx", -3, kGrows | kFast, acl::kList, kFirstKey, push<List::kBack, false>, "key element...",
     "Adds elements to the back of a list that exists."},
    {"lpop", -2, kFastWrite, acl::kList, kFirstKey.with(kRevealing), pop<List::kFront>, "key [count]",
     "Takes elements from the front."},
    {"rpop", -2, kFastWrite, acl::kList, kFirstKey.with(kRevealing), pop<List::kBack>, "key [count]",
     "Takes elements from the back."},
    {"blpop", -3, kWrite | kBlocking, acl::kList, kKeysThenTimeout.with(kRevealing), blocking_pop<List::kFront>,
     "key... timeout", "Takes the front of the first list that has one, or waits."},
    {"brpop", -3, kWrite | kBlocking, acl::kList, kKeysThenTimeout.with(kRevealing), blocking_pop<List::kBack>,
     "key... timeout", "Takes the back of the first list that has one, or waits."},
    {"lmpop", -4, kWrite, acl::kList, kCountedKeys.with(kRevealing), lmpop<false>,
     "numkeys key... LEFT|RIGHT [COUNT count]", "Takes elements from the first list that has any."},
    {"blmpop", -5, kWrite | kBlocking, acl::kList, kTimeoutThenCountedKeys.with(kRevealing), lmpop<true>,
     "timeout numkeys key... LEFT|RIGHT [COUNT count]", "LMPOP that waits."},
    {"lmove", 5, kGrows, acl::kList, kTwoKeys.with(kMoving), lmove<true>, "source destination LEFT|RIGHT LEFT|RIGHT",
     "Moves an element from an end of one list to an end of another."},
    {"blmove", 6, kGrows | kBlocking, acl::kList, kTwoKeys.with(kMoving), lmove<true>,
     "source destination LEFT|RIGHT LEFT|RIGHT timeout", "LMOVE that waits."},
    {"rpoplpush", 3, kGrows, acl::kList, kTwoKeys.with(kMoving), lmove<false>, "source destination",
     "Moves the back of one list to the front of another."},
    {"brpoplpush", 4, kGrows | kBlocking, acl::kList, kTwoKeys.with(kMoving), lmove<false>,
     "source destination timeout", "RPOPLPUSH that waits."},
    {"llen", 2, kFastRead, acl::kList, kFirstKey.with(kProbing), collection_size<List>, "key",
     "Counts a list's elements."},
    {"lindex", 3, kReadOnly, acl::kList, kFirstKey, lindex, "key index", "Returns the element at an index."},
    {"lset", 4, kGrows, acl::kList, kFirstKey, lset, "key index element", "Replaces the element at an index."},
    {"lrange", 4, kReadOnly, acl::kList, kFirstKey, lrange, "key start stop",
     "Returns the elements between two indexes."},
    {"ltrim", 4, kWrite, acl::kList, kFirstKey, ltrim, "key start stop",
     "Keeps only the elements between two indexes."},
    {"linsert", 5, kGrows, acl::kList, kFirstKey, linsert, "key BEFORE|AFTER pivot element",
     "Inserts an element beside another."},
    {"lrem", 4, kWrite, acl::kList, kFirstKey, lrem, "key count element", "Removes elements by value."},
    {"lpos", -3, kReadOnly, acl::kList, kFirstKey, lpos, "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
     "Finds the indexes of a value."},
};

}  // namespace

CommandSpecs list_commands() { return kListCommands; }

}  // namespace cellar
