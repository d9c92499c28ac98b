#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/number.h"
#include "engine/containers/hash_index.h"
#include "engine/redis/set.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"
#include "server/commands/redis/scored_members.h"

// Unions, intersections and differences of sorted sets.
namespace cellar {
namespace {

enum class Operation : uint8_t { kUnion, kIntersection, kDifference };
enum class Output : uint8_t { kMembers, kStore, kCount };
enum class ScoreRule : uint8_t { kSum, kMin, kMax };

// A sorted set, or a set whose members all score 1.
struct Operand {
  static Result<Operand> of(const OpenKey& key) {
    if (key.holds(Type::kSet)) return Operand{.plain = *key.as<Set>()};
    return Operand{.sorted = CELLAR_TRY(key.as<SortedSet>())};
  }

  size_t size() const { return plain != nullptr ? plain->size() : sorted->size(); }
  std::optional<double> score(std::string_view member) const {
    if (plain == nullptr) return sorted->score(member);
    return plain->contains(member) ? std::optional(1.0) : std::nullopt;
  }
  // Stops soon after `enough` has become true.
  void for_each(SortedSet::Visit visit, const bool& enough = false) const {
    constexpr size_t kPage = 256;
    uint64_t cursor = 0;
    do {
      cursor = plain == nullptr ? sorted->scan(cursor, kPage, visit)
                                : plain->scan(cursor, kPage, [&](std::string_view member) { visit(member, 1); });
    } while (cursor != 0 && !enough);
  }

  const Set* plain = nullptr;
  const SortedSet* sorted = nullptr;
  double weight = 1;
};

double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

class Combination {
 public:
  Combination(Operation operation, std::vector<Operand> operands)
      : operation_(operation), operands_(std::move(operands)) {}

  Status parse_options(Arguments& args, Output output);
  bool with_scores() const { return with_scores_; }
  // Visits the result, in no order.
  void run(SortedSet::Visit visit);

 private:
  Status parse_weights(Arguments& args);
  Status parse_aggregate(Arguments& args);
  double merge(double total, double score) const;
  void unite(SortedSet::Visit visit) const;
  void intersect(SortedSet::Visit visit) const;
  void subtract(SortedSet::Visit visit) const;

  struct HashMember {
    size_t operator()(const std::string& member) const { return hash_key(member); }
  };
  using Scores = std::unordered_map<std::string, double, HashMember>;

  Operation operation_;
  std::vector<Operand> operands_;
  ScoreRule aggregate_ = ScoreRule::kSum;
  bool with_scores_ = false;
  size_t limit_ = SIZE_MAX;
};

Status Combination::parse_options(Arguments& args, Output output) {
  const bool merges = operation_ != Operation::kDifference && output != Output::kCount;
  while (!args.done()) {
    if (merges && args.remaining() > operands_.size() && args.take("WEIGHTS")) {
      CELLAR_TRY(parse_weights(args));
    } else if (merges && args.take("AGGREGATE")) {
      CELLAR_TRY(parse_aggregate(args));
    } else if (output == Output::kMembers && args.take("WITHSCORES")) {
      with_scores_ = true;
    } else if (output == Output::kCount && args.take("LIMIT")) {
      limit_ = CELLAR_TRY(cardinality_limit(args));
    } else {
      return syntax_error();
    }
  }
  return {};
}

Status Combination::parse_weights(Arguments& args) {
  for (Operand& operand : operands_) {
    const std::optional<double> weight = parse_double(args.next());
    if (!weight) return error("weight value is not a float");
    operand.weight = *weight;
  }
  return {};
}

Status Combination::parse_aggregate(Arguments& args) {
  for (const auto& [word, aggregate] :
       {std::pair{"SUM", ScoreRule::kSum}, {"MIN", ScoreRule::kMin}, {"MAX", ScoreRule::kMax}}) {
    aggregate_ = aggregate;
    if (args.take(word)) return {};
  }
  return syntax_error();
}

double Combination::merge(double total, double score) const {
  if (aggregate_ == ScoreRule::kSum) return zero_if_nan(total + score);
  return aggregate_ == ScoreRule::kMin ? std::min(total, score) : std::max(total, score);
}

void Combination::run(SortedSet::Visit visit) {
  if (operation_ == Operation::kDifference) return subtract(visit);
  // Smallest first, as in Redis: the order of additions shows in the last digit of a sum.
  std::stable_sort(operands_.begin(), operands_.end(),
                   [](const Operand& a, const Operand& b) { return a.size() < b.size(); });
  operation_ == Operation::kUnion ? unite(visit) : intersect(visit);
}

void Combination::unite(SortedSet::Visit visit) const {
  Scores totals(operands_.back().size());
  for (const Operand& operand : operands_) {
    operand.for_each([&](std::string_view member, double score) {
      const double weighted = zero_if_nan(operand.weight * score);
      const auto [total, is_new] = totals.try_emplace(std::string(member), weighted);
      if (!is_new) total->second = merge(total->second, weighted);
    });
  }
  for (const auto& [member, score] : totals) visit(member, score);
}

void Combination::intersect(SortedSet::Visit visit) const {
  size_t count = 0;
  bool enough = false;
  const auto consider = [&](std::string_view member, double score) {
    double total = zero_if_nan(operands_[0].weight * score);
    for (size_t i = 1; i < operands_.size(); ++i) {
      const std::optional<double> other = operands_[i].score(member);
      if (!other) return;
      total = merge(total, operands_[i].weight * *other);
    }
    if (!enough) visit(member, total);
    enough = ++count >= limit_;
  };
  operands_[0].for_each(consider, enough);
}

// Each of the other operands costs no more than the smaller of itself and the first.
void Combination::subtract(SortedSet::Visit visit) const {
  Scores left(operands_[0].size());
  operands_[0].for_each([&](std::string_view member, double score) { left.emplace(member, score); });
  for (const Operand& other : std::span(operands_).subspan(1)) {
    if (other.size() < left.size()) {
      other.for_each([&](std::string_view member, double) { left.erase(std::string(member)); });
    } else {
      std::erase_if(left, [&](const auto& entry) { return other.score(entry.first).has_value(); });
    }
  }
  for (const auto& [member, score] : left) visit(member, score);
}

using Members = std::vector<std::pair<double, std::string>>;

Members sorted_result(Combination& combination) {
  Members members;
  combination.run([&](std::string_view member, double score) { members.emplace_back(score, member); });
  std::sort(members.begin(), members.end());
  return members;
}

std::unique_ptr<SortedSet> make_set(const Members& members) {
  auto set = std::make_unique<SortedSet>();
  // The set takes its final form at once, because passing through the packed one would turn -0 into 0.
  const auto is_long = [](const auto& entry) { return entry.second.size() > encoding_limits.sorted_set.longest; };
  set->expect(std::any_of(members.begin(), members.end(), is_long) ? SIZE_MAX : members.size(), nullptr);
  for (const auto& [score, member] : members) set->set(member, score, nullptr);
  return set;
}

void reply_with_members(Combination& combination, Reply& reply) {
  const Members members = sorted_result(combination);
  const ScoredMembers write(reply, members.size(), combination.with_scores());
  for (const auto& [score, member] : members) write(member, score);
}

Status run_combination(Session& session, Arguments& args, Reply& reply, Operation operation, Output output) {
  std::vector<std::string_view> names;
  if (output == Output::kStore) names.push_back(args.next());
  const size_t first = names.size();
  const int64_t count = CELLAR_TRY(args.integer());
  if (count < 1) return error("at least 1 input key is needed for '{}' command", session.command->name);
  if (static_cast<size_t>(count) > args.remaining()) return syntax_error();
  for (const std::string_view name : args.next(static_cast<size_t>(count))) names.push_back(name);

  const KeyLock keys(session, names);
  std::vector<Operand> operands;
  for (size_t i = first; i < keys.size(); ++i) operands.push_back(CELLAR_TRY(Operand::of(keys.open(i, Key::kRead))));
  Combination combination(operation, std::move(operands));
  CELLAR_TRY(combination.parse_options(args, output));

  if (output == Output::kStore) return store_result(keys, make_set(sorted_result(combination)), reply);
  if (output == Output::kMembers) {
    reply_with_members(combination, reply);
  } else {
    size_t common = 0;
    combination.run([&](std::string_view, double) { ++common; });
    reply.integer(common);
  }
  return {};
}

template <Operation kOperation, Output kOutput>
Status combine_sorted(Session& session, Arguments& args, Reply& reply) {
  return run_combination(session, args, reply, kOperation, kOutput);
}

constexpr KeyPositions kDestinationThenCounted = {1, 1, 1, 2};
constexpr std::string_view kMergeSyntax = "numkeys key... [WEIGHTS weight...] [AGGREGATE (SUM|MIN|MAX)] [WITHSCORES]";
constexpr std::string_view kStoreSyntax = "destination numkeys key... [WEIGHTS weight...] [AGGREGATE (SUM|MIN|MAX)]";

constexpr CommandSpec kSortedAlgebraCommands[] = {
    {"zunion", -3, kReadOnly, acl::kSortedSet, kCountedKeys, combine_sorted<Operation::kUnion, Output::kMembers>,
     kMergeSyntax, "Returns the members that any of the sets has."},
    {"zinter", -3, kReadOnly, acl::kSortedSet, kCountedKeys, combine_sorted<Operation::kIntersection, Output::kMembers>,
     kMergeSyntax, "Returns the members that all the sets have."},
    {"zdiff", -3, kReadOnly, acl::kSortedSet, kCountedKeys, combine_sorted<Operation::kDifference, Output::kMembers>,
     "numkeys key... [WITHSCORES]", "Returns the members that only the first set has."},
    {"zunionstore", -4, kGrows, acl::kSortedSet, kDestinationThenCounted.with(kStoring),
     combine_sorted<Operation::kUnion, Output::kStore>, kStoreSyntax, "Stores what ZUNION would return."},
    {"zinterstore", -4, kGrows, acl::kSortedSet, kDestinationThenCounted.with(kStoring),
     combine_sorted<Operation::kIntersection, Output::kStore>, kStoreSyntax, "Stores what ZINTER would return."},
    {"zdiffstore", -4, kGrows, acl::kSortedSet, kDestinationThenCounted.with(kStoring),
     combine_sorted<Operation::kDifference, Output::kStore>, "destination numkeys key...",
     "Stores what ZDIFF would return."},
    {"zintercard", -3, kReadOnly, acl::kSortedSet, kCountedKeys,
     combine_sorted<Operation::kIntersection, Output::kCount>, "numkeys key... [LIMIT limit]",
     "Counts what ZINTER would return."},
};

}  // namespace

CommandSpecs sorted_algebra_commands() { return kSortedAlgebraCommands; }

}  // namespace cellar
