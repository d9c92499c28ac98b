#include "server/cluster/mover.h"

#include <algorithm>

#include "base/number.h"
#include "cluster/planner.h"
#include "cluster/portable.h"
#include "cluster/shard_agent.h"
#include "server/cluster/peer_call.h"
#include "server/cluster/slot_snapshot.h"
#include "server/config/log.h"

namespace cellar::cluster {
namespace {

constexpr int64_t kMostClockSkew = kMicrosPerSecond;
// The code of a failure that another try would only repeat.
constexpr std::string_view kHopeless = "HOPELESS";

// The source's side of one move, up to the point at which the target has everything and the slots are held.
class SlotTransfer {
 public:
  SlotTransfer(Cluster& cluster, Writer& writer, const View& view, uint64_t id, const std::stop_token& stop)
      : cluster_(cluster),
        store_(cluster.node().store()),
        writer_(writer),
        stop_(stop),
        id_(std::to_string(id)),
        number_(id),
        move_(view.moves.at(id)),
        source_slots_(view.shards.at(move_.from).slots.size()),
        is_first_for_target_(view.shards.at(move_.to).slots.empty()),
        target_(cluster, stop, view.shards.at(move_.to).primary, move_.to) {}

  Result<HandoverRecord> run() {
    CELLAR_TRY(begin());
    CELLAR_TRY(send_snapshot());
    // Each round takes less time than the last, unless writes come faster than they can be sent.
    constexpr int kMostRounds = 100;
    constexpr int64_t kShortRound = 10 * kMicrosPerMilli;
    std::optional<Sequence> end;
    for (int rounds = 1; !end; ++rounds) {
      const int64_t started = cluster_.elapsed();
      CELLAR_TRY(send_log(CELLAR_TRY(writer_.flush())));
      if (cluster_.elapsed() - started < kShortRound || rounds >= kMostRounds) end = CELLAR_TRY(hold());
    }
    CELLAR_TRY(writer_.flush());
    CELLAR_TRY(send_log(*end));
    const std::string sealed =
        CELLAR_TRY(target_.call({"CPEER", "SEAL", id_, std::to_string(store_.engine().clock().now())}));
    CELLAR_TRY(cluster_.wait_until_confirmed(writer_, move_.from_epoch, stop_));
    ByteReader in(sealed);
    return HandoverRecord{move_.from, move_.to, move_.slots, *end, in.varint(), static_cast<Timestamp>(in.varint())};
  }

 private:
  // Needs the global lock.
  Status check_open(const Placement& placement) const {
    if (stop_.stop_requested()) return error("this node is stopping");
    return placement.is_leading && is_open(*placement.view, number_) ? Status()
                                                                     : error("a primary or a table has changed");
  }

  Status begin() {
    Engine& engine = store_.engine();
    const size_t bytes = engine.memory() * move_.slots.size() / source_slots_;
    const Timestamp before = engine.clock().now();
    const Timestamp there =
        parse_integer(CELLAR_TRY(target_.call({"CPEER", "IMPORT", id_, std::to_string(bytes)}))).value_or(0);
    if (there < before - kMostClockSkew || there > engine.clock().now() + kMostClockSkew) {
      return {kHopeless, fmt::format("the clocks of their primaries are {:.1f} s apart, and must be within 1 s",
                                     static_cast<double>(std::abs(there - before)) / kMicrosPerSecond)};
    }
    Context context(engine);
    context.hold(GlobalLock::kExclusive);
    CELLAR_TRY(check_open(*cluster_.placement()));
    store_.role().share();
    tail_.emplace(store_.role().backlog(), store_.log_end(), tail_limit(), [] {});
    return {};
  }

  size_t tail_limit() const { return cluster_.node().config()->output_limits[OutputLimit::kReplica].hard; }

  Status send_snapshot() {
    SnapshotReader snapshot(store_, store_.role().export_snapshot(slots_filter(move_.slots)));
    while (!CELLAR_TRY(snapshot.is_ready())) {
      CELLAR_TRY(check_open(*cluster_.latest()));
      sleep_unless_stopped(stop_, 2);
    }
    next_ = snapshot.first_sequence();
    const auto take = [&](std::string_view record) -> Status {
      if (exporter_) return add(record);
      exporter_ = CELLAR_TRY(RowExporter::of_shard(record));
      return send_libraries(CELLAR_TRY(SnapshotContents::of(record)));
    };
    while (CELLAR_TRY(snapshot.read_some(take))) {
    }
    return {};
  }

  // A new shard gets the cluster's functions with its first slots.
  Status send_libraries(const SnapshotContents& contents) {
    if (!is_first_for_target_) return {};
    return target_.call({"CPEER", "LIBRARIES", pack_libraries(contents.libraries)}).status();
  }

  Status send_log(Sequence end) {
    const auto take = [&](Sequence number, EntryKind kind, std::string_view bytes) {
      if (number != next_ || number >= end) return Status();
      ++next_;
      return kind == EntryKind::kRecord ? add(bytes) : Status();
    };
    for (Buffer piece; next_ < end;) {
      CELLAR_TRY(tail_->move_to(next_, tail_limit()));
      const auto room = [&](size_t size) {
        piece.clear();
        piece.commit(piece.reserve(size) + size);
        return piece.data();
      };
      if (!CELLAR_TRY(tail_->read(limits::kMiB, room))) return error("the log has stopped");
      const std::optional<Frame> frame = Frame::decode(piece.view(), 0);
      if (!frame || !CELLAR_TRY(frame->for_each_entry(take))) return error("the log's tail is damaged");
    }
    return send_parcel();
  }

  Status add(std::string_view record) {
    return exporter_->split(record, move_.slots, [&](HashSlot /*slot*/, std::string_view portable) {
      parcel_.add(portable);
      return parcel_.is_full() ? send_parcel() : Status();
    });
  }

  Status send_parcel() {
    const std::shared_ptr<const Placement> placement = cluster_.latest();
    CELLAR_TRY(check_open(*placement));
    if (parcel_.bytes().empty()) return {};
    CELLAR_TRY(send_to(target_, parcel_, *placement->view, number_, move_.slots, *cluster_.node().config()));
    parcel_.clear();
    return {};
  }

  // Returns where the log ends, unless a write in slices may yet change the slots.
  Result<std::optional<Sequence>> hold() {
    Context context(store_.engine());
    context.hold(GlobalLock::kExclusive);
    CELLAR_TRY(check_open(*cluster_.placement()));
    if (cluster_.node().sliced_writes == 0) {
      cluster_.hold_slots_of(number_);
      return store_.log_end();
    }
    context.release();
    sleep_unless_stopped(stop_, 2);
    return std::nullopt;
  }

  Cluster& cluster_;
  Store& store_;
  Writer& writer_;
  const std::stop_token& stop_;
  const std::string id_;
  const uint64_t number_;
  const MoveRecord move_;
  const size_t source_slots_;
  const bool is_first_for_target_;
  PeerCall target_;
  std::optional<Backlog::Reader> tail_;
  Sequence next_ = 0;  // of the log, to be sent
  std::optional<RowExporter> exporter_;
  Parcel parcel_;
};

}  // namespace

Mover::Mover(Cluster& cluster) : cluster_(cluster), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Mover::run(const std::stop_token& stop) {
  std::optional<Writer> writer;
  for (int64_t pause = 0; sleep_unless_stopped(stop, pause);) {
    std::shared_ptr<const Placement> placement = cluster_.latest();
    const std::shared_ptr<const View> view = placement->view;
    const ShardId shard = placement->is_leading ? placement->shard : 0;
    placement.reset();  // or it would pass for a command that is reading
    pause = view->cluster.is_balancing ? 10 : 100;
    if (shard == 0) continue;
    if (!writer) writer.emplace(cluster_.node().store(), Writer::kUser);

    const ShardRecord& record = view->shards.at(shard);
    if (std::exchange(stale_, record.stale) != record.stale) stale_since_ = cluster_.elapsed();
    const auto own = std::find_if(view->moves.begin(), view->moves.end(),
                                  [&](const auto& each) { return each.second.from == shard; });
    if (own != view->moves.end()) {
      move(*writer, own->first, stop);
      continue;
    }
    // Replicas that serve reads have heard by then that the slots have gone.
    if (stale_.empty() || cluster_.elapsed() - stale_since_ < ShardAgent::kLease || cluster_.is_reading(stale_))
      continue;
    if (const Status purged = purge(*writer, shard, record, stop); !purged) {
      log(LogLevel::kWarning, "cluster: cannot remove the rows of other shards' slots yet: {}", purged.message());
      pause = 1000;
    }
  }
}

void Mover::move(Writer& writer, uint64_t id, const std::stop_token& stop) {
  Metadata& metadata = cluster_.metadata();
  const std::shared_ptr<const View> first = metadata.copy().view;
  if (!first->moves.contains(id)) return;
  const MoveRecord move = first->moves.at(id);
  const int64_t started = cluster_.elapsed();
  const Result<HandoverRecord> handover = SlotTransfer(cluster_, writer, *first, id, stop).run();
  const std::string what = fmt::format("{} slots from shard {} to shard {}", move.slots.size(), move.from, move.to);
  const std::string_view code = handover.status().code();
  const std::string failure = handover ? "" : fmt::format("cannot move {}: {}", what, handover.status().message());
  const bool is_hopeless = code == kHopeless || code == "OOM" || code == "MISCONF";
  if (!handover) {
    log(LogLevel::kWarning, "cluster: {}", failure);
    if (!is_hopeless) sleep_unless_stopped(stop, 250);
  }

  // Whatever became of an earlier swap, only a view without the move settles it. The slots are held until then.
  for (std::shared_ptr<const View> view; (view = metadata.copy().view)->moves.contains(id) && !stop.stop_requested();) {
    const bool finishes = handover && is_open(*view, id);
    const Result<bool> made = metadata.commit(finishes ? plan_handover(*view, id, *handover)
                                                       : plan_abort(*view, id, is_hopeless ? failure : ""));
    if (!made) sleep_unless_stopped(stop, 100);
    if (!made || !*made || !finishes) continue;
    log(LogLevel::kNotice, "cluster: moved {} in {:.3f} s", what,
        static_cast<double>(cluster_.elapsed() - started) / kMicrosPerSecond);
  }
}

Status Mover::purge(Writer& writer, ShardId shard, const ShardRecord& record, const std::stop_token& stop) {
  // The record may be out of date: an earlier purge may have ended, and the slots may be on their way here again.
  const uint64_t imported = cluster_.imported_move;
  const auto is_due = [&](const ShardRecord* now) {
    return now != nullptr && now->epoch == record.epoch && now->stale.includes(record.stale) &&
           cluster_.imported_move == imported;
  };
  SlotPurge purge(record.stale);
  for (bool is_done = false; !is_done;) {
    const Status outcome = writer.run({Access::kChange}, GlobalLock::kShared, [&]() -> Status {
      const Placement& now = *cluster_.placement();
      if (!now.is_leading || !is_due(now.record())) return error("the shard has changed meanwhile");
      is_done = CELLAR_TRY(purge.run_slice(writer));
      return {};
    });
    writer.context().release();
    CELLAR_TRY(outcome);
    // Clients' replies wait for all that was logged before them, so this does not run ahead of the replicas. A failover
    // must not bring back rows that the record says have gone, either.
    CELLAR_TRY(cluster_.wait_until_confirmed(writer, record.epoch, stop));
    if (stop.stop_requested()) return {};
  }
  return cluster_.metadata().update([&](const View& view) -> Result<Change> {
    Change change(view);
    if (!is_due(view.shard(shard))) return change;
    ShardRecord purged = *view.shard(shard);
    purged.stale = purged.stale - record.stale;
    change.put(shard, purged);
    return change;
  });
}

}  // namespace cellar::cluster
