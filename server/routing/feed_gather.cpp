// CCHANGES, from all the shards' histories.

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "engine/redis/sampling.h"
#include "persistence/history/changes.h"
#include "server/acl/login.h"
#include "server/commands/tables/feed_options.h"
#include "server/routing/starts.h"

namespace cellar::cluster {
namespace {

// A place in each shard's history. Its text is the time, and then each shard's number and its own token, all with _
// between them.
struct FeedToken {
  static Result<FeedToken> parse(std::string_view text, std::string_view table) {
    const Status refusal = FeedPosition::Token::parse(text, table).status();
    // A lone server's token goes on in the shard that the server became.
    if (refusal) return FeedToken{0, {{1, std::string(text)}}};
    std::vector<std::string_view> fields;
    for (size_t start = 0; start <= text.size(); start += fields.back().size() + 1) {
      fields.push_back(text.substr(start, text.find('_', start) - start));
    }
    FeedToken token{parse_integer(fields[0]).value_or(0)};
    for (size_t i = 1; i + 1 < fields.size(); i += 2) {
      if (!FeedPosition::Token::parse(fields[i + 1], table)) return refusal;
      token.shards[static_cast<ShardId>(parse_integer(fields[i]).value_or(0))] = fields[i + 1];
    }
    return !token.shards.empty() && token.text() == text ? Result<FeedToken>(token) : refusal;
  }

  std::string text() const {
    std::string joined = std::to_string(last_handover);
    for (const auto& [shard, own] : shards) joined += fmt::format("_{}_{}", shard, own);
    return joined;
  }

  Timestamp last_handover = 0;  // that was known when it was made
  std::map<ShardId, std::string> shards;
};

// It asks the shards one after another, each for the events that the page still has room for. A row that has moved has
// its earlier events on one shard and its later ones on another. So a shard is read past a handover to it only once the
// source has been read up to that handover.
class FeedGather final : public Gather {
 public:
  // `word` is START or NOW, or empty with a token.
  FeedGather(Arguments::List request, FeedOptions options, std::string_view word, FeedToken token, int64_t now)
      : Gather(request, {.blocks = options.wait_micros.has_value()}),
        word_(word),
        token_(std::move(token)),
        room_(options.count),
        deadline_(options.wait_micros == 0 ? kNever : now + std::min(options.wait_micros.value_or(0), kNever - now)) {}

  bool interrupt(const Status& outcome) override {
    if (time) return false;
    interruption_ = outcome;
    deadline_ = 0;
    return true;
  }

 private:
  std::string_view table() const { return request()[1]; }

  Sequence next_of(ShardId shard) const {
    const auto found = token_.shards.find(shard);
    return found != token_.shards.end() ? FeedPosition::Token::parse(found->second, table())->next : 0;
  }

  // Whether the source still has events to tell that come before this handover.
  bool is_ahead(const View& view, const HandoverRecord& handover) const {
    const bool is_told = view.shard(handover.from) == nullptr && !token_.shards.contains(handover.from) &&
                         (!word_.empty() || handover.time <= token_.last_handover);
    return !is_told && next_of(handover.from) < handover.from_next;
  }

  size_t write(const View& view, const Part& part, Reply& out) const override {
    Sequence until = room_ > 0 ? INT64_MAX : 0;
    for (const auto& [id, handover] : view.handovers) {
      if (handover.to == part.shard && is_ahead(view, handover)) until = std::min(until, handover.to_next);
    }
    const auto own = token_.shards.find(part.shard);
    const std::string_view position =
        own != token_.shards.end() ? own->second : (word_.empty() ? std::string_view("START") : word_);
    // A shard that is newer than the token must have all its history since its first slots.
    const ShardRecord& shard = view.shards.at(part.shard);
    const bool has_had_slots = !shard.slots.empty() || shard.serving_since != 0;
    const Timestamp since = own == token_.shards.end() && word_.empty() && has_had_slots ? shard.serving_since : kNever;
    write_request(
        std::array<std::string_view, 9>{request()[0], table(), position, "UNTIL", std::to_string(until), "SINCE",
                                        std::to_string(since), "COUNT", std::to_string(std::max<size_t>(room_, 1))},
        out);
    return 1;
  }

  // A shard that was made after the table had gone has no history under its name.
  bool takes_error(const Part& part) const override {
    return !token_.shards.contains(part.shard) &&
           failure_of_reply(part.reply).message() == no_history(table()).message();
  }

  // Fails if the token lacks events that no shard can tell any more.
  Status check_token(const View& view) {
    std::set<ShardId> drained;
    for (const auto& [id, handover] : view.handovers) {
      if (view.shard(handover.from) != nullptr) continue;
      if (is_ahead(view, handover)) return changes_gone("a shard that had changes since that token has been forgotten");
      drained.insert(handover.from);
    }
    for (const auto& [id, own] : std::map(token_.shards)) {
      if (view.shard(id) != nullptr) continue;
      if (!drained.contains(id)) return changes_gone("that token is from a shard that this cluster does not have");
      token_.shards.erase(id);
    }
    for (const auto& [id, handover] : view.handovers)
      token_.last_handover = std::max(token_.last_handover, handover.time);
    return {};
  }

  Status take_part(const View& view) {
    const Part& part = *parts()[0];
    if (part.reply.starts_with('-')) return {};
    const auto count_ahead = [&] {
      return std::count_if(view.handovers.begin(), view.handovers.end(),
                           [&](const auto& each) { return is_ahead(view, each.second); });
    };
    const auto ahead = count_ahead();
    ReplyReader in(part.reply);
    in.aggregate();
    const std::string_view own = in.text();
    const size_t count = in.aggregate();
    if (!in.ok() || count > room_ || !FeedPosition::Token::parse(own, table())) return malformed();
    token_.shards[part.shard] = own;
    events_.append(in.rest());
    count_ += count;
    room_ = events_.size() < limits::kPageBytes ? room_ - count : 0;
    has_opened_way_ |= count_ahead() < ahead;
    return {};
  }

  Result<Progress> merge(Session& session, const Placement& placement, Reply& reply) override {
    constexpr int64_t kLongestPauseMillis = 20;
    const View& view = *placement.view;
    CELLAR_TRY(interruption_);
    if (std::exchange(is_asking_, false)) CELLAR_TRY(take_part(view));
    if (!std::exchange(is_in_round_, true)) {
      CELLAR_TRY(check_token(view));
      for (const auto& [id, shard] : view.shards) left_.push_back(id);
      // A busy shard must not keep the others from ever having a turn.
      std::rotate(left_.begin(), left_.begin() + static_cast<ptrdiff_t>(random_bits() % left_.size()), left_.end());
      has_opened_way_ = false;
    }
    for (; !left_.empty() && !is_asking_; left_.pop_back()) {
      is_asking_ = room_ > 0 || !token_.shards.contains(left_.back());
      if (is_asking_) ask_shard(left_.back());
    }
    if (is_asking_) return kAgain;

    is_in_round_ = false;
    if (token_.shards.empty()) return no_history(table());
    const bool wants_events = !std::exchange(word_, {}).starts_with('N') || !time;
    if (count_ == 0 && has_opened_way_ && wants_events) return kAgain;
    if (count_ == 0 && session.node().time().elapsed() < deadline_) {
      session.transport().wake_after(pause_ = std::min(pause_ + 1, kLongestPauseMillis));
      return kWaiting;
    }
    const std::string_view name = table();
    CELLAR_TRY(Login::of(session).authorize_again(*session.command, {&name, 1}));
    reply.array(2);
    reply.bulk(token_.text());
    reply.array(count_);
    reply.bytes().append(events_.view());
    return kDone;
  }

  std::string_view word_;
  FeedToken token_;
  size_t room_;
  int64_t deadline_;
  Status interruption_;
  Buffer events_;
  size_t count_ = 0;

  bool is_in_round_ = false;
  std::vector<ShardId> left_;  // of the round
  bool is_asking_ = false;
  bool has_opened_way_ = false;  // a handover has been reached, so its target may have more to tell
  int64_t pause_ = 0;
};

}  // namespace

Status start_cchanges(Session& session, const Command& /*command*/, Arguments::List request) {
  CELLAR_TRY(check_table_name(request[1]));
  const std::string_view word = same_word(request[2], "START") ? "START" : (same_word(request[2], "NOW") ? "NOW" : "");
  FeedToken token = word.empty() ? CELLAR_TRY(FeedToken::parse(request[2], request[1])) : FeedToken();
  Arguments args(request, 3);
  return suspend_for<FeedGather>(session, request, CELLAR_TRY(FeedOptions::parse(args)), word, std::move(token),
                                 session.node().time().elapsed());
}

}  // namespace cellar::cluster
