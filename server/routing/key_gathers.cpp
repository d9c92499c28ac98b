// The commands that name rows or keys in several slots, or that are about all of Redis's keys.

#include <algorithm>

#include "engine/containers/hash_index.h"
#include "engine/redis/sampling.h"
#include "server/commands/redis/key_arguments.h"
#include "server/commands/tables/table_request.h"
#include "server/routing/starts.h"

namespace cellar::cluster {
namespace {

// Each shard gets the same command with its own keys. The replies are arrays with an element for each, or else counts.
class SplitKeys : public Gather {
 public:
  SplitKeys(Arguments::List request, size_t first, size_t count, bool writes, bool is_counted)
      : Gather(request, {.writes = writes}), first_(first), count_(count), is_counted_(is_counted) {
    ask_for_items(count);
  }

 private:
  size_t write(const View& /*view*/, const Part& part, Reply& out) const override {
    std::vector<std::string_view> words(request().begin(), request().begin() + static_cast<ptrdiff_t>(first_));
    const std::string count = std::to_string(part.items.size());
    if (first_ > 1) words.back() = count;
    for (const size_t item : part.items) words.push_back(request()[first_ + item]);
    for (const std::string_view clause : request().subspan(first_ + count_)) words.push_back(clause);
    write_request(words, out);
    return 1;
  }

  Result<Progress> merge(Session& session, const Placement& /*placement*/, Reply& reply) override {
    std::vector<std::string_view> values(is_counted_ ? 0 : count_);
    int64_t total = 0;
    for (const auto& part : parts()) {
      ReplyReader in(part->reply);
      total += is_counted_ ? in.integer() : static_cast<int64_t>(in.aggregate());
      for (size_t i = 0; !is_counted_ && i < part->items.size(); ++i) values[part->items[i]] = in.skip();
      if (!in.ok()) return malformed();
    }
    is_counted_ ? reply.integer(total) : reply.array(count_);
    for (const std::string_view value : values) reply.bytes().append(value);
    CELLAR_TRY(session.check_reply_size(reply));
    return kDone;
  }

  size_t first_;
  size_t count_;
  bool is_counted_;
};

class SplitRows final : public SplitKeys {
 public:
  SplitRows(Arguments::List request, std::vector<std::string> keys)
      : SplitKeys(request, 3, keys.size(), false, false), keys_(std::move(keys)) {}

 private:
  HashSlot slot_of_item(const View& view, size_t item) const override {
    const TableRecord* table = view.table(request()[1]);
    return table != nullptr ? table->schema.slot_of_row(keys_[item]) : slot_of(keys_[item]);
  }

  std::vector<std::string> keys_;
};

// Every shard gets the request as it is, and `combine` makes one reply of theirs.
class Everywhere final : public Gather {
 public:
  using Combine = void (*)(std::vector<ReplyReader>& replies, Reply& reply);

  // With a view it asks every shard, and without one only those that have slots.
  Everywhere(Arguments::List request, GatherTraits traits, Combine combine, const View* view = nullptr)
      : Gather(request, traits), combine_(combine) {
    if (view == nullptr) {
      ask(SlotSet::all());
      return;
    }
    for (const auto& [id, shard] : view->shards) ask_shard(id);
  }

 private:
  // A shard gets the functions with its first slots, so until then its reply does not count.
  bool takes_error(const Part& part) const override { return part.slots.empty(); }

  Result<Progress> merge(Session& /*session*/, const Placement& /*placement*/, Reply& reply) override {
    std::vector<ReplyReader> replies;
    for (const auto& part : parts()) {
      if (!part->slots.empty()) replies.emplace_back(part->reply);
    }
    if (replies.empty()) return fate_is_unknown("the slots changed hands meanwhile");
    combine_(replies, reply);
    if (!std::all_of(replies.begin(), replies.end(), [](const ReplyReader& in) { return in.ok(); })) return malformed();
    return kDone;
  }

  Combine combine_;
};

void add_up(std::vector<ReplyReader>& replies, Reply& reply) {
  int64_t total = 0;
  for (ReplyReader& in : replies) total += in.integer();
  reply.integer(total);
}

void join_arrays(std::vector<ReplyReader>& replies, Reply& reply) {
  size_t count = 0;
  for (ReplyReader& in : replies) count += in.aggregate();
  reply.array(count);
  for (const ReplyReader& in : replies) reply.bytes().append(in.rest());
}

// Of integers, or of each element of arrays of them.
void take_least(std::vector<ReplyReader>& replies, Reply& reply) {
  size_t count = 1;
  if (replies[0].rest().starts_with('*')) {
    for (ReplyReader& in : replies) count = in.aggregate();
    reply.array(count);
  }
  for (; count > 0; --count) {
    int64_t least = INT64_MAX;
    for (ReplyReader& in : replies) least = std::min(least, in.integer());
    reply.integer(least);
  }
}

void take_first(std::vector<ReplyReader>& replies, Reply& reply) { reply.bytes().append(replies[0].skip()); }

void take_any_key(std::vector<ReplyReader>& replies, Reply& reply) {
  std::erase_if(replies,
                [](const ReplyReader& in) { return in.rest().starts_with("$-") || in.rest().starts_with('_'); });
  replies.empty() ? reply.null() : reply.bytes().append(replies[random_bits() % replies.size()].skip());
}

// SCAN takes the shards in turn. A shard's own cursors mean nothing to another node, so a cursor also has a stamp of
// the layout. After a move or a failover the scan starts again, as SCAN may: it repeats keys, and misses none.
class KeyScan final : public Gather {
 public:
  KeyScan(Arguments::List request, uint64_t cursor, const View& view) : Gather(request, {}), stamp_(stamp_of(view)) {
    if (cursor >> kStampShift == stamp_) {
      place_ = (cursor >> kPlaceShift) % (uint64_t{1} << (kStampShift - kPlaceShift));
      own_ = std::to_string(cursor % (uint64_t{1} << kPlaceShift) << HashIndexCore::kTagBits);
    }
    for (const auto& [id, shard] : view.shards) {
      if (!shard.slots.empty()) shards_.push_back(id);
    }
    place_ = std::min(place_, shards_.size() - 1);
    ask_shard(shards_[place_]);
  }

 private:
  static constexpr int kPlaceShift =
      HashIndexCore::kCursorBits - HashIndexCore::kTagBits + 4;  // a database has 16 buckets
  static constexpr int kStampShift = kPlaceShift + 7;

  // It is never 0, and nor is a cursor that has it. Cursors stay below 2^53, since some clients keep them in doubles.
  static uint64_t stamp_of(const View& view) {
    uint64_t changes = 0;
    for (const auto& [id, shard] : view.shards) changes += shard.slots.empty() ? 0 : shard.changes;
    return 1 + changes % ((uint64_t{1} << (53 - kStampShift)) - 1);
  }

  size_t write(const View& /*view*/, const Part& /*part*/, Reply& out) const override {
    std::vector<std::string_view> words(request().begin(), request().end());
    words[1] = own_;
    write_request(words, out);
    return 1;
  }

  Result<Progress> merge(Session& /*session*/, const Placement& placement, Reply& reply) override {
    ReplyReader in(parts()[0]->reply);
    in.aggregate();
    const auto own = static_cast<uint64_t>(parse_integer(in.text()).value_or(0)) >> HashIndexCore::kTagBits;
    if (!in.ok()) return malformed();
    const size_t place = own != 0 ? place_ : place_ + 1;
    const uint64_t stamp = stamp_of(*placement.view);
    const uint64_t next = stamp != stamp_ ? stamp << kStampShift : stamp << kStampShift | place << kPlaceShift | own;
    reply.array(2);
    reply.bulk(stamp == stamp_ && place == shards_.size() ? "0" : std::to_string(next));
    reply.bytes().append(in.rest());
    return kDone;
  }

  uint64_t stamp_;
  std::vector<ShardId> shards_;
  size_t place_ = 0;
  std::string own_ = "0";
};

// FLUSHALL empties each shard's databases, and then drops the tables.
class FlushAll final : public Gather {
 public:
  explicit FlushAll(Arguments::List request) : Gather(request, {.writes = true}) { ask(SlotSet::all()); }

 private:
  Result<Progress> merge(Session& session, const Placement& /*placement*/, Reply& reply) override {
    if (!dropping_) dropping_ = CELLAR_TRY(drop_all_tables(session, *session.command, request()));
    return dropping_->resume(session, reply);
  }

  std::unique_ptr<Suspension> dropping_;
};

const View& view_of(const Session& session) { return *session.service<Cluster>().placement()->view; }

}  // namespace

Status start_mget(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<SplitKeys>(session, request, 1, request.size() - 1, false, false);
}

Status start_key_count(Session& session, const Command& command, Arguments::List request) {
  return suspend_for<SplitKeys>(session, request, 1, request.size() - 1, command.has(kWrite), true);
}

Status start_cmget(Session& session, const Command& /*command*/, Arguments::List request) {
  Arguments args(request, 2);
  TableRequest& parsed = TableRequest::of(session.worker());
  std::vector<std::string> keys;
  for (const std::string_view row : CELLAR_TRY(parse_cmget(args, parsed)))
    keys.emplace_back(CELLAR_TRY(parsed.key(row)));
  return suspend_for<SplitRows>(session, request, std::move(keys));
}

Status start_sum(Session& session, const Command& command, Arguments::List request) {
  return suspend_for<Everywhere>(session, request, GatherTraits{.writes = command.has(kWrite), .is_long = true},
                                 add_up);
}

Status start_keys(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<Everywhere>(session, request, GatherTraits{.is_long = true}, join_arrays);
}

Status start_scan(Session& session, const Command& /*command*/, Arguments::List request) {
  Arguments args(request, 1);
  return suspend_for<KeyScan>(session, request, CELLAR_TRY(ScanRequest::parse_cursor(args)), view_of(session));
}

Status start_randomkey(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<Everywhere>(session, request, GatherTraits{}, take_any_key);
}

Status start_flush(Session& session, const Command& command, Arguments::List request) {
  if (command.name == "flushall") return suspend_for<FlushAll>(session, request);
  return suspend_for<Everywhere>(session, request, GatherTraits{.writes = true}, take_first);
}

Status start_least(Session& session, const Command& command, Arguments::List request) {
  const bool blocks = command.has(kBlocking);
  return suspend_for<Everywhere>(session, request, GatherTraits{.is_long = blocks, .blocks = blocks}, take_least);
}

Status start_broadcast(Session& session, const Command& command, Arguments::List request) {
  return suspend_for<Everywhere>(session, request, GatherTraits{.writes = command.has(kWrite)}, take_first,
                                 &view_of(session));
}

}  // namespace cellar::cluster
