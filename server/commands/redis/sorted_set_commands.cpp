#include <cmath>

#include "base/double_text.h"
#include "base/number.h"
#include "engine/redis/sorted_set.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"

// Sorted sets, member by member.
namespace cellar {
namespace {

struct AddRequest {
  static Result<AddRequest> parse(Arguments& args, bool increments);

  // The score that a member should have, if the request applies to it.
  std::optional<double> score_after(std::optional<double> old, double given) const {
    if (old ? if_missing : if_present) return std::nullopt;
    const double score = old && increments ? *old + given : given;
    if (old && ((if_greater && score <= *old) || (if_less && score >= *old))) return std::nullopt;
    return score;
  }

  bool increments = false;
  bool if_missing = false;
  bool if_present = false;
  bool if_greater = false;
  bool if_less = false;
  bool counts_changed = false;
  Arguments::List pairs;
  std::vector<double> scores;
};

Result<AddRequest> AddRequest::parse(Arguments& args, bool increments) {
  static constexpr std::pair<std::string_view, bool AddRequest::*> kFlags[] = {
      {"NX", &AddRequest::if_missing}, {"XX", &AddRequest::if_present},     {"GT", &AddRequest::if_greater},
      {"LT", &AddRequest::if_less},    {"CH", &AddRequest::counts_changed}, {"INCR", &AddRequest::increments}};
  AddRequest request{increments};
  for (size_t before = 0; std::exchange(before, args.remaining()) != args.remaining();) {
    for (const auto& [word, flag] : kFlags) {
      if (args.take(word)) request.*flag = true;
    }
  }
  request.pairs = args.rest();
  if (request.pairs.empty() || request.pairs.size() % 2 != 0) return syntax_error();
  if (request.if_missing && request.if_present) return error("XX and NX options at the same time are not compatible");
  if (int{request.if_missing} + int{request.if_greater} + int{request.if_less} > 1) {
    return error("GT, LT, and/or NX options at the same time are not compatible");
  }
  if (request.increments && request.pairs.size() > 2)
    return error("INCR option supports a single increment-element pair");
  request.scores.reserve(request.pairs.size() / 2);
  for (size_t i = 0; i < request.pairs.size(); i += 2) {
    const std::optional<double> score = parse_double(request.pairs[i]);
    if (!score) return not_a_float();
    request.scores.push_back(*score);
  }
  return request;
}

void write_score(Reply& reply, std::optional<double> score) { score ? reply.real(*score) : reply.null(); }

template <bool kIncrements>
Status zadd(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const AddRequest request = CELLAR_TRY(AddRequest::parse(args, kIncrements));
  LockedKey key(session, name, Key::kWrite);
  size_t counted = 0;
  std::optional<double> score;
  CELLAR_TRY(key.edit<SortedSet>(request.increments ? "zincr" : "zadd", [&](SortedSet& set, Buffer* changes) {
    set.expect(request.scores.size(), changes);
    for (size_t i = 0; i < request.scores.size(); ++i) {
      const std::string_view member = request.pairs[2 * i + 1];
      const std::optional<double> old = set.score(member);
      score = request.score_after(old, request.scores[i]);
      if (!score || score == old || std::isnan(*score)) continue;
      set.set(member, *score, changes);
      if (!old || request.counts_changed) ++counted;
    }
  }));
  // Only an increment gives NaN, and it comes alone, so nothing has changed.
  if (score && std::isnan(*score)) return error("resulting score is not a number (NaN)");
  request.increments ? write_score(reply, score) : reply.integer(counted);
  return {};
}

template <bool kMany>
Status zscore(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const SortedSet& set = *CELLAR_TRY(key.as<SortedSet>());
  if (kMany) reply.array(args.remaining());
  for (const std::string_view member : args.rest()) write_score(reply, set.score(member));
  return {};
}

template <bool kDescending>
Status zrank(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 3) return wrong_arity(session.command->name);
  const LockedKey key(session, args.next(), Key::kRead);
  const std::string_view member = args.next();
  const bool with_score = args.take("WITHSCORE");
  CELLAR_TRY(args.end());
  const SortedSet& set = *CELLAR_TRY(key.as<SortedSet>());
  const std::optional<double> score = set.score(member);
  if (!score) {
    with_score ? reply.null_array() : reply.null();
    return {};
  }
  const size_t rank = set.rank(member, *score);
  if (with_score) reply.array(2);
  reply.integer(kDescending ? set.size() - 1 - rank : rank);
  if (with_score) reply.real(*score);
  return {};
}

// How popped members and their scores are laid out.
enum class Layout : uint8_t { kBare, kFlat, kPairs };

Status pop_into(Reply& reply, OpenKey& key, bool highest, size_t count, Layout layout) {
  return key.edit<SortedSet>(highest ? "zpopmax" : "zpopmin", [&](SortedSet& set, Buffer* changes) {
    const size_t taken = std::min(count, set.size());
    const SortedSet::Ranks ranks{highest ? set.size() - taken : 0, taken};
    if (layout != Layout::kBare) reply.array(layout == Layout::kFlat ? 2 * taken : taken);
    set.for_each(ranks, highest, [&](std::string_view member, double score) {
      if (layout == Layout::kPairs) reply.array(2);
      reply.bulk(member);
      reply.real(score);
    });
    set.erase(ranks, changes, key.reclaimer());
  });
}

template <bool kHighest>
Status zpop(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return syntax_error();
  LockedKey key(session, args.next(), Key::kWrite);
  const std::optional<size_t> count = CELLAR_TRY(optional_count(args));
  return pop_into(reply, key, kHighest, count.value_or(1), count && reply.resp3() ? Layout::kPairs : Layout::kFlat);
}

template <bool kHighest>
Status bzpop(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List keys = args.next(args.remaining() - 1);
  const int64_t timeout = CELLAR_TRY(parse_timeout_seconds(session, args.next()));
  return pop_first(session, Type::kSortedSet, keys, timeout, reply, [](OpenKey& key, Reply& out) {
    out.array(3);
    out.bulk(key.at().key);
    return pop_into(out, key, kHighest, 1, Layout::kBare);
  });
}

template <bool kBlocks>
Status zmpop(Session& session, Arguments& args, Reply& reply) {
  const MultiPop request = CELLAR_TRY(MultiPop::parse(session, args, kBlocks, "MIN", "MAX"));
  return pop_first(session, Type::kSortedSet, request.keys, request.timeout, reply,
                   [highest = request.second_side, count = request.count](OpenKey& key, Reply& out) {
                     out.array(2);
                     out.bulk(key.at().key);
                     return pop_into(out, key, highest, count, Layout::kPairs);
                   });
}

Status zrandmember(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const SampleRequest request = CELLAR_TRY(SampleRequest::parse(args, "WITHSCORES"));
  const SortedSet& set = *CELLAR_TRY(key.as<SortedSet>());
  return request.reply_with(reply, set.size(), [&](SampleRequest::Emit emit) {
    // Redis gives a whole set highest first.
    request.sample.pick(set.size(), [&](size_t rank) {
      set.for_each({set.size() - 1 - rank, 1}, false,
                   [&](std::string_view member, double score) { emit(member, [&] { reply.real(score); }); });
    });
  });
}

Status zscan(Session& session, Arguments& args, Reply& reply) {
  return scan_collection<SortedSet>(
      session, args, reply, [](const SortedSet& set, uint64_t cursor, const ScanRequest& request, EmitString emit) {
        return set.scan(cursor, request.count, [&](std::string_view member, double score) {
          if (!request.matches(member)) return;
          emit(member);
          emit(DoubleText(score));
        });
      });
}

constexpr CommandSpec kSortedSetCommands[] = {
    {"zadd", -4, kGrows | kFast, acl::kSortedSet, kFirstKey, zadd<false>,
     "key [NX|XX] [GT|LT] [CH] [INCR] (score member)...", "Adds members, or changes their scores."},
    {"zincrby", 4, kGrows | kFast, acl::kSortedSet, kFirstKey.with(kRevealing), zadd<true>, "key increment member",
     "Adds to a member's score."},
    {"zrem", -3, kFastWrite, acl::kSortedSet, kFirstKey, erase_members<SortedSet>, "key member...", "Removes members."},
    {"zcard", 2, kFastRead, acl::kSortedSet, kFirstKey.with(kProbing), collection_size<SortedSet>, "key",
     "Counts a sorted set's members."},
    {"zscore", 3, kFastRead, acl::kSortedSet, kFirstKey, zscore<false>, "key member", "Returns a member's score."},
    {"zmscore", -3, kFastRead, acl::kSortedSet, kFirstKey, zscore<true>, "key member...",
     "Returns several members' scores."},
    {"zrank", -3, kFastRead, acl::kSortedSet, kFirstKey, zrank<false>, "key member [WITHSCORE]",
     "Returns a member's place, counting from the lowest."},
    {"zrevrank", -3, kFastRead, acl::kSortedSet, kFirstKey, zrank<true>, "key member [WITHSCORE]",
     "Returns a member's place, counting from the highest."},
    {"zpopmin", -2, kFastWrite, acl::kSortedSet, kFirstKey.with(kRevealing), zpop<false>, "key [count]",
     "Takes the lowest members."},
    {"zpopmax", -2, kFastWrite, acl::kSortedSet, kFirstKey.with(kRevealing), zpop<true>, "key [count]",
     "Takes the highest members."},
    {"bzpopmin", -3, kFastWrite | kBlocking, acl::kSortedSet, kKeysThenTimeout.with(kRevealing), bzpop<false>,
     "key... timeout", "Takes the lowest member of the first set that has one, or waits."},
    {"bzpopmax", -3, kFastWrite | kBlocking, acl::kSortedSet, kKeysThenTimeout.with(kRevealing), bzpop<true>,
     "key... timeout", "Takes the highest member of the first set that has one, or waits."},
    {"zmpop", -4, kWrite, acl::kSortedSet, kCountedKeys.with(kRevealing), zmpop<false>,
     "numkeys key... MIN|MAX [COUNT count]", "Takes members from the first set that has any."},
    {"bzmpop", -5, kWrite | kBlocking, acl::kSortedSet, kTimeoutThenCountedKeys.with(kRevealing), zmpop<true>,
     "timeout numkeys key... MIN|MAX [COUNT count]", "ZMPOP that waits."},
    {"zrandmember", -2, kReadOnly, acl::kSortedSet, kFirstKey, zrandmember, "key [count [WITHSCORES]]",
     "Returns random members."},
    {"zscan", -3, kReadOnly, acl::kSortedSet, kFirstKey, zscan, "key cursor [MATCH pattern] [COUNT count]",
     "Lists members and scores a page at a time."},
};

}  // namespace

CommandSpecs sorted_set_commands() { return kSortedSetCommands; }

}  // namespace cellar
