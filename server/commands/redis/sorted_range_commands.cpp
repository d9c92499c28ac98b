#include <cmath>

#include "base/number.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"
#include "server/commands/redis/scored_members.h"

// Ranges of sorted sets: by rank, by score or by member.
namespace cellar {
namespace {

using Ranks = SortedSet::Ranks;

enum class By : uint8_t { kRank, kScore, kMember };

// One end of a range of scores or of members.
struct Bound {
  static Result<Bound> of_score(std::string_view text) {
    Bound bound{.exclusive = text.starts_with('(')};
    text.remove_prefix(bound.exclusive ? 1 : 0);
    if (const std::optional<double> score = parse_double(text)) {
      bound.score = *score;
      return bound;
    }
    // Redis is less strict here than with scores: it takes whatever strtod does, even nothing at all.
    const std::string terminated(text);
    char* end = nullptr;
    bound.score = std::strtod(terminated.c_str(), &end);
    if (*end != '\0' || std::isnan(bound.score)) return error("min or max is not a float");
    return bound;
  }

  static Result<Bound> of_member(std::string_view text) {
    if (text == "-") return Bound{.score = -INFINITY, .unbounded = true};
    if (text == "+") return Bound{.score = INFINITY, .unbounded = true};
    if (!text.starts_with('(') && !text.starts_with('[')) return error("min or max not valid string range item");
    return Bound{.member = text.substr(1), .exclusive = text[0] == '('};
  }

  // The rank at which a range starts, or before which it ends.
  size_t rank_in(const SortedSet& set, bool is_upper) const {
    if (unbounded) return score > 0 ? set.size() : 0;
    return member ? set.count_below(*member, exclusive != is_upper) : set.count_below(score, exclusive != is_upper);
  }

  double score = 0;
  std::optional<std::string_view> member;
  bool exclusive = false;
  bool unbounded = false;
};

struct Range {
  // `ends` are as the command gives them: a descending range of scores or members starts with the higher.
  static Result<Range> parse(Arguments::List ends, By by, bool descending) {
    Range range{by, descending};
    if (by == By::kRank) {
      Arguments indexes(ends, 0);
      range.indexes = CELLAR_TRY(IndexRange::parse(indexes));
    } else {
      const auto parse_bound = by == By::kScore ? Bound::of_score : Bound::of_member;
      range.low = CELLAR_TRY(parse_bound(ends[descending ? 1 : 0]));
      range.high = CELLAR_TRY(parse_bound(ends[descending ? 0 : 1]));
    }
    return range;
  }

  Ranks ranks_in(const SortedSet& set) const {
    if (by == By::kRank) {
      const auto [first, count] = indexes.within(set.size());
      return {descending ? set.size() - first - count : first, count};
    }
    const size_t first = low.rank_in(set, false);
    const size_t end = std::max(first, high.rank_in(set, true));
    // A negative offset skips everything, and a negative limit is none.
    const size_t skipped = std::min(static_cast<size_t>(offset), end - first);
    const size_t count = std::min(static_cast<size_t>(limit), end - first - skipped);
    return {descending ? end - skipped - count : first + skipped, count};
  }

  By by;
  bool descending;
  IndexRange indexes = {};
  Bound low = {};
  Bound high = {};
  int64_t offset = 0;
  int64_t limit = -1;
};

// The arguments of ZRANGE and its kin after the key. What the command's name has not fixed, its options may.
struct RangeRequest {
  static Result<RangeRequest> parse(Arguments& args, std::optional<By> by, std::optional<bool> descending,
                                    bool stores) {
    const Arguments::List ends = args.next(2);
    bool with_scores = false;
    int64_t offset = 0;
    int64_t limit = -1;
    while (!args.done()) {
      if (!stores && args.take("WITHSCORES")) {
        with_scores = true;
      } else if (args.remaining() > 2 && args.take("LIMIT")) {
        offset = CELLAR_TRY(args.integer());
        limit = CELLAR_TRY(args.integer());
      } else if (!descending && args.take("REV")) {
        descending = true;
      } else if (!by && args.take("BYSCORE")) {
        by = By::kScore;
      } else if (!by && args.take("BYLEX")) {
        by = By::kMember;
      } else {
        return syntax_error();
      }
    }
    if (limit != -1 && by.value_or(By::kRank) == By::kRank) {
      return error("syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    }
    if (with_scores && by == By::kMember)
      return error("syntax error, WITHSCORES not supported in combination with BYLEX");
    Range range = CELLAR_TRY(Range::parse(ends, by.value_or(By::kRank), descending.value_or(false)));
    range.offset = offset;
    range.limit = limit;
    return RangeRequest{range, with_scores};
  }

  Range range;
  bool with_scores;
};

Status read_range(Session& session, Arguments& args, Reply& reply, std::optional<By> by,
                  std::optional<bool> descending) {
  const LockedKey key(session, args.next(), Key::kRead);
  const RangeRequest request = CELLAR_TRY(RangeRequest::parse(args, by, descending, false));
  const SortedSet& set = *CELLAR_TRY(key.as<SortedSet>());
  const Ranks ranks = request.range.ranks_in(set);
  set.for_each(ranks, request.range.descending, ScoredMembers(reply, ranks.count, request.with_scores));
  return {};
}

Status zrange(Session& session, Arguments& args, Reply& reply) { return read_range(session, args, reply, {}, {}); }

template <By kBy, bool kDescending>
Status zrange_by(Session& session, Arguments& args, Reply& reply) {
  return read_range(session, args, reply, kBy, kDescending);
}

Status zrangestore(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.next(2));
  const Range range = CELLAR_TRY(RangeRequest::parse(args, {}, {}, true)).range;
  const SortedSet& source = *CELLAR_TRY(keys.open(1, Key::kRead).as<SortedSet>());
  auto result = std::make_unique<SortedSet>();
  const Ranks ranks = range.ranks_in(source);
  if (range.by == By::kRank) result->expect(ranks.count, nullptr);  // Redis knows the size ahead only then
  source.for_each(ranks, range.descending,
                  [&](std::string_view member, double score) { result->set(member, score, nullptr); });
  return store_result(keys, std::move(result), reply);
}

template <By kBy>
Status zcount(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const Range range = CELLAR_TRY(Range::parse(args.rest(), kBy, false));
  reply.integer(range.ranks_in(*CELLAR_TRY(key.as<SortedSet>())).count);
  return {};
}

template <By kBy>
Status zremrange(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const Range range = CELLAR_TRY(Range::parse(args.rest(), kBy, false));
  return key.edit<SortedSet>(session.command->name, [&](SortedSet& set, Buffer* changes) {
    const Ranks ranks = range.ranks_in(set);
    set.erase(ranks, changes, key.reclaimer());
    reply.integer(ranks.count);
  });
}

constexpr CommandSpec kSortedRangeCommands[] = {
    {"zrange", -4, kReadOnly, acl::kSortedSet, kFirstKey, zrange,
     "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", "Returns a range of members."},
    {"zrevrange", -4, kReadOnly, acl::kSortedSet, kFirstKey, zrange_by<By::kRank, true>, "key start stop [WITHSCORES]",
     "ZRANGE with REV."},
    {"zrangebyscore", -4, kReadOnly, acl::kSortedSet, kFirstKey, zrange_by<By::kScore, false>,
     "key min max [WITHSCORES] [LIMIT offset count]", "ZRANGE with BYSCORE."},
    {"zrevrangebyscore", -4, kReadOnly, acl::kSortedSet, kFirstKey, zrange_by<By::kScore, true>,
     "key max min [WITHSCORES] [LIMIT offset count]", "ZRANGE with BYSCORE and REV."},
    {"zrangebylex", -4, kReadOnly, acl::kSortedSet, kFirstKey, zrange_by<By::kMember, false>,
     "key min max [LIMIT offset count]", "ZRANGE with BYLEX."},
    {"zrevrangebylex", -4, kReadOnly, acl::kSortedSet, kFirstKey, zrange_by<By::kMember, true>,
     "key max min [LIMIT offset count]", "ZRANGE with BYLEX and REV."},
    {"zrangestore", -5, kGrows, acl::kSortedSet, kTwoKeys.with(kStoring), zrangestore,
     "dst src min max [BYSCORE|BYLEX] [REV] [LIMIT offset count]", "Stores what ZRANGE would return."},
    {"zcount", 4, kFastRead, acl::kSortedSet, kFirstKey, zcount<By::kScore>, "key min max",
     "Counts the members between two scores."},
    {"zlexcount", 4, kFastRead, acl::kSortedSet, kFirstKey, zcount<By::kMember>, "key min max",
     "Counts the members between two strings."},
    {"zremrangebyrank", 4, kWrite, acl::kSortedSet, kFirstKey, zremrange<By::kRank>, "key start stop",
     "Removes the members between two ranks."},
    {"zremrangebyscore", 4, kWrite, acl::kSortedSet, kFirstKey, zremrange<By::kScore>, "key min max",
     "Removes the members between two scores."},
    {"zremrangebylex", 4, kWrite, acl::kSortedSet, kFirstKey, zremrange<By::kMember>, "key min max",
     "Removes the members between two strings."},
};

}  // namespace

CommandSpecs sorted_range_commands() { return kSortedRangeCommands; }

}  // namespace cellar
