// The reads of a whole table whose shards' results add up.

#include <algorithm>
#include <map>

#include "base/value_types.h"
#include "engine/tables/column_census.h"
#include "server/commands/tables/aggregate_reply.h"
#include "server/routing/starts.h"

namespace cellar::cluster {
namespace {

class AggregateGather final : public Gather {
 public:
  AggregateGather(const Session& session, Arguments::List request, TableRequest& parsed)
      : Gather(request, {.is_long = true}), reply_(session, request[1], parsed) {
    ask(SlotSet::all());
  }

 private:
  Result<Progress> merge(Session& session, const Placement& /*placement*/, Reply& reply) override {
    if (!std::exchange(has_parts_, true)) {
      std::vector<ByteReader> states;
      for (const auto& part : parts()) states.emplace_back(ReplyReader(part->reply).text());
      reply_.job().merge_instead(std::move(states));
    }
    // Finding out whether the groups fit may need the exclusive lock.
    Result<bool> is_done = reply_.run_slice(session, reply);
    if (is_done.status().needs_exclusive_lock()) {
      is_done =
          session.context().hold(GlobalLock::kExclusive, true) ? reply_.run_slice(session, reply) : Result<bool>(false);
    }
    return CELLAR_TRY(std::move(is_done)) ? kDone : kAgain;
  }

  AggregateReply reply_;
  bool has_parts_ = false;
};

// Each shard gives its first columns, and the table's first are among those.
class ColumnsGather final : public Gather {
 public:
  ColumnsGather(Arguments::List request, size_t most) : Gather(request, {.is_long = true}), most_(most) {
    ask(SlotSet::all());
  }

 private:
  Result<Progress> merge(Session& /*session*/, const Placement& /*placement*/, Reply& reply) override {
    ColumnCensus::Tallies tallies;
    for (const auto& part : parts()) {
      ReplyReader in(part->reply);
      for (size_t left = in.aggregate(); left > 0 && in.aggregate() == 3; --left) {
        // Columns are in order of family, and then of qualifier.
        std::string name(in.text());
        if (name.find(':') == std::string::npos) return malformed();
        name[name.find(':')] = '\0';
        ColumnCensus::Tally& tally = tallies[name];
        tally.rows += static_cast<size_t>(in.integer());
        tally.values.add_state(static_cast<int>(in.integer()));
      }
      if (!in.ok()) return malformed();
    }
    while (tallies.size() > most_) tallies.erase(std::prev(tallies.end()));
    reply.array(tallies.size());
    for (const auto& [name, tally] : tallies) {
      reply.array(3);
      reply.bulk(written_name(name));
      reply.integer(tally.rows);
      reply.bulk(name_of(tally.values.type()));
    }
    return kDone;
  }

  size_t most_;
};

class InfoGather final : public Gather {
 public:
  explicit InfoGather(Arguments::List request) : Gather(request, {}) { ask(SlotSet::all()); }

 private:
  Result<Progress> merge(Session& /*session*/, const Placement& placement, Reply& reply) override {
    std::vector<ReplyReader> replies;
    size_t fields = 0;
    for (const auto& part : parts()) fields = replies.emplace_back(part->reply).aggregate() / 2;
    for (reply.map(fields); fields > 0; --fields) {
      std::string_view name;
      for (ReplyReader& in : replies) name = in.text();
      reply.bulk(name);
      if (name == "history_since") {
        reply.integer(history_since(replies, *placement.view));
      } else if (name == "rows" || name == "cells" || name == "bytes") {
        int64_t total = 0;
        for (ReplyReader& in : replies) total += in.integer();
        reply.integer(total);
      } else {
        // A family that a write has just added may be known only to that write's shard.
        std::string_view value;
        for (ReplyReader& in : replies) {
          if (const std::string_view own = in.skip(); own.size() > value.size()) value = own;
        }
        reply.bytes().append(value);
      }
    }
    return std::all_of(replies.begin(), replies.end(), [](const ReplyReader& in) { return in.ok(); })
               ? Result<Progress>(kDone)
               : malformed();
  }

  // A shard that came later needs no history from before its first slots.
  Timestamp history_since(std::vector<ReplyReader>& replies, const View& view) const {
    Timestamp latest = 0;
    Timestamp earliest = kNever;
    for (size_t i = 0; i < replies.size(); ++i) {
      const Timestamp since = replies[i].integer();
      const ShardRecord* shard = view.shard(parts()[i]->shard);
      earliest = std::min(earliest, since);
      if (shard == nullptr || since > shard->serving_since) latest = std::max(latest, since);
    }
    return std::max(earliest, latest);
  }
};

// A shard that was asked for several parts counts once.
template <typename Parts>
std::map<ShardId, ReplyReader> one_reply_each(const Parts& parts) {
  std::map<ShardId, ReplyReader> replies;
  for (const auto& part : parts) replies.try_emplace(part->shard, part->reply);
  return replies;
}

class BucketsGather final : public Gather {
 public:
  explicit BucketsGather(Arguments::List request) : Gather(request, {}) { ask(SlotSet::all()); }

 private:
  Result<Progress> merge(Session& /*session*/, const Placement& /*placement*/, Reply& reply) override {
    std::vector<std::vector<std::pair<std::string_view, int64_t>>> buckets;
    for (auto& [shard, in] : one_reply_each(parts())) {
      const size_t count = in.aggregate();
      buckets.resize(std::max(buckets.size(), count));
      for (size_t number = 0; number < count; ++number) {
        buckets[number].resize(in.aggregate() / 2);
        for (auto& [name, total] : buckets[number]) {
          name = in.text();
          total += in.integer();
        }
      }
      if (!in.ok()) return malformed();
    }
    reply.array(buckets.size());
    for (const auto& fields : buckets) {
      reply.map(fields.size());
      for (const auto& [name, total] : fields) {
        reply.bulk(name);
        reply.integer(total);
      }
    }
    return kDone;
  }
};

class HotRowsGather final : public Gather {
 public:
  explicit HotRowsGather(Arguments::List request) : Gather(request, {}) { ask(SlotSet::all()); }

 private:
  Result<Progress> merge(Session& /*session*/, const Placement& /*placement*/, Reply& reply) override {
    // A row that has just moved has been counted on two shards.
    std::map<std::string_view, std::pair<int64_t, int64_t>> uses;
    for (auto& [shard, in] : one_reply_each(parts())) {
      for (size_t left = in.aggregate(); left > 0 && in.aggregate() == 3; --left) {
        auto& [reads, writes] = uses[in.text()];
        reads += in.integer();
        writes += in.integer();
      }
      if (!in.ok()) return malformed();
    }
    std::vector<std::pair<std::string_view, std::pair<int64_t, int64_t>>> rows(uses.begin(), uses.end());
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
      return a.second.first + a.second.second > b.second.first + b.second.second;
    });
    // The shards have checked the request.
    const int64_t most = request().size() > 3 ? parse_integer(request().back()).value_or(0) : HotRows::kUsualCount;
    rows.resize(std::min(rows.size(), static_cast<size_t>(most)));
    reply.array(rows.size());
    for (const auto& [row, counts] : rows) {
      reply.array(3);
      reply.bulk(row);
      reply.integer(counts.first);
      reply.integer(counts.second);
    }
    return kDone;
  }
};

}  // namespace

// For these two, the worker's request is as the routing has just parsed it.

Status start_cagg(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<AggregateGather>(session, session, request, TableRequest::of(session.worker()));
}

Status start_columns(Session& session, const Command& /*command*/, Arguments::List request) {
  const TableRequest& parsed = TableRequest::of(session.worker());
  return suspend_for<ColumnsGather>(
      session, request,
      parsed.has(Keyword::kCount) ? static_cast<size_t>(parsed.number(Keyword::kCount)) : ColumnCensus::kDefaultCount);
}

Status start_table_info(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<InfoGather>(session, request);
}

Status start_buckets(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<BucketsGather>(session, request);
}

Status start_hotrows(Session& session, const Command& /*command*/, Arguments::List request) {
  return suspend_for<HotRowsGather>(session, request);
}

}  // namespace cellar::cluster
