// How rows pass between a cluster's nodes: into a shard, for a move, a copy or a restore; and out of one, as a
// snapshot.

#include "cluster/planner.h"
#include "engine/catalog/definitions.h"
#include "server/cluster/shard_export.h"
#include "server/commands/cluster/peer_command.h"
#include "server/commands/groups.h"
#include "server/dispatch/slices.h"

namespace cellar {
namespace cluster {
namespace {

// The move that the peer has begun, if rows may still be taken for it.
Result<const MoveRecord*> incoming_move(const Cluster& cluster, const Peer& peer, uint64_t id) {
  const Placement& placement = *cluster.placement();
  if (peer.move != id || !is_open(*placement.view, id) || placement.view->moves.at(id).to != placement.shard) {
    return error("the move has been called off");
  }
  if (peer.flushes != cluster.flushes) return error("keys were flushed");
  return &placement.view->moves.at(id);
}

Status peer_import(Session& session, Cluster& cluster, Peer& peer, Arguments& args, Reply& reply) {
  peer.move = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("move", 1)));
  peer.flushes = cluster.flushes;
  CELLAR_TRY(incoming_move(cluster, peer, peer.move));
  // Rows of an earlier try would be mixed in, so a move is sent once.
  if (cluster.imported_move.exchange(peer.move) == peer.move) return error("the move has been tried already");
  CELLAR_TRY(check_room(session.context(), static_cast<size_t>(CELLAR_TRY(args.integer_of("bytes", 0))), "their data"));
  reply.integer(session.engine().clock().now());
  return {};
}

Status peer_load(Session& session, Cluster& cluster, Peer& peer, Arguments& args, Reply& reply) {
  const auto move = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("move", 0)));
  const SlotSet slots = CELLAR_TRY(take_slots(args));
  const SlotSet allowed =
      move != 0 ? CELLAR_TRY(incoming_move(cluster, peer, move))->slots : cluster.placement()->served;
  if (!allowed.includes(slots)) return {kReroute, "its slots are being handed over"};
  args.next();  // the routing has waited for that revision of the tables
  const std::string_view first = args.next();
  const std::string_view second = args.next();
  CELLAR_TRY(second.empty() ? load_parcel(session.writer(), first, slots)
                            : load_parcel(session.writer(), std::string(first).append(second), slots));
  reply.ok();
  return {};
}

// From here on this shard's clock is past all that the source did, so that what expired there stays expired, and
// history has one time at which the slots changed hands.
Status peer_seal(Session& session, Cluster& cluster, Peer& peer, Arguments& args, Reply& reply) {
  CELLAR_TRY(incoming_move(cluster, peer, static_cast<uint64_t>(CELLAR_TRY(args.integer_of("move", 1)))));
  const Timestamp time =
      std::max(CELLAR_TRY(args.integer_of("time", 0, limits::kTimestamp - 1)), session.engine().clock().now()) + 1;
  RecordBuilder floor;
  floor.start(time + 1);
  CELLAR_TRY(session.writer().apply_moved(floor.view()));
  cluster.sealed_move = peer.move;
  Buffer answer;
  answer.put_varint(session.node().store().log_end());
  answer.put_varint(static_cast<uint64_t>(time));
  reply.bulk(answer.view());
  return {};
}

Status peer_libraries(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& args, Reply& reply) {
  const std::vector<std::string_view> words = unpack(args.next());
  const Context::AtomicScope scope(session.context());
  session.engine().drop_libraries(session.context());
  for (size_t i = 0; i + 1 < words.size(); i += 2)
    session.engine().set_library(session.context(), words[i], words[i + 1]);
  reply.ok();
  return {};
}

Result<ShardExport*> export_of(const Session& session) {
  if (ShardExport* open = session.state.find<ShardExport>()) return open;
  return error("CPEER EXPORT must come first");
}

// Replies once the export has got that far.
Status reply_at(Session& session, ShardExport::Stage stage, Reply& reply) {
  return run_in_slices(session, reply, [stage](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(CELLAR_TRY(export_of(own))->has_reached(stage))) return slice_must_wait();
    to.ok();
    return true;
  });
}

Status peer_export(Session& session, Cluster& cluster, Peer& /*peer*/, Arguments& args, Reply& reply) {
  const SlotSet slots = CELLAR_TRY(take_slots(args));
  const std::string table(args.next());
  const std::vector<std::string_view> ends = unpack(args.next());
  const Timestamp as_of = CELLAR_TRY(args.integer_of("time", -1));
  if (as_of < 0 && !cluster.placement()->served.includes(slots)) return {kReroute, "its slots are being handed over"};
  if (const Table* copied = args.next() == "1" && as_of < 0 ? session.engine().find(table) : nullptr) {
    CELLAR_TRY(check_room(session.context(), BucketStats::of(*copied).bytes, "the copy"));
  }
  RangeSet rows;
  if (!ends.empty()) rows.select_none();
  for (size_t i = 2; i + 1 < ends.size(); i += 2) rows.select({ends[i], ends[i + 1]});
  rows.normalize();
  session.state.emplace<ShardExport>(cluster, slots, table, rows, as_of >= 0 ? std::optional(as_of) : std::nullopt);
  return reply_at(session, ShardExport::kReady, reply);
}

Status peer_freeze(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& /*args*/, Reply& reply) {
  CELLAR_TRY(export_of(session))->freeze();
  reply.ok();
  return {};
}

Status peer_cut(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& /*args*/, Reply& reply) {
  CELLAR_TRY(export_of(session))->cut();
  return reply_at(session, ShardExport::kCut, reply);
}

// The reply is some records, packed, and empty at the end.
Status peer_next(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& /*args*/, Reply& reply) {
  return run_in_slices(session, reply, [](Session& own, Reply& to) -> Result<bool> {
    SnapshotReader& snapshot = CELLAR_TRY(export_of(own))->snapshot();
    Buffer records;
    const auto read = [&]() -> Status {
      if (!CELLAR_TRY(snapshot.is_ready())) return slice_must_wait();
      const auto take = [&](std::string_view record) {
        records.put_string(record);
        return Status();
      };
      while (records.size() < limits::kMiB / 2 && CELLAR_TRY(snapshot.read_some(take))) {
      }
      return {};
    };
    // The read may have to wait for the disk, and the global lock must not.
    own.context().release();
    const Status outcome = read();
    own.context().hold(GlobalLock::kShared, true);
    CELLAR_TRY(outcome);
    to.bulk(records.view());
    return true;
  });
}

constexpr uint32_t kBringsData = kFromPeer | kWrite | kExclusive;

constexpr CommandSpec kPeerDataCommands[] = {
    {"cpeer|import", 4, kBringsData, 0, kNoKeys, for_peers<peer_import>, "move bytes",
     "For a peer: begins a move to this shard, and returns the time."},
    {"cpeer|load", 7, kBringsData | kDenyOom, 0, kNoKeys, for_peers<peer_load>, "move slots revision parcel rest",
     "For a peer: takes rows in."},
    {"cpeer|seal", 4, kBringsData, 0, kNoKeys, for_peers<peer_seal>, "move time",
     "For a peer: says that a move has sent all."},
    {"cpeer|libraries", 3, kBringsData, 0, kNoKeys, for_peers<peer_libraries>, "libraries",
     "For a peer: replaces this shard's functions."},
    {"cpeer|export", 7, kFromPeer, 0, kNoKeys, for_peers<peer_export>, "slots table rows time copies",
     "For a peer: gets ready to cut a snapshot."},
    {"cpeer|freeze", 2, kFromPeer | kExclusive, 0, kNoKeys, for_peers<peer_freeze>, "",
     "For a peer: stops writes until that cut."},
    {"cpeer|cut", 2, kFromPeer, 0, kNoKeys, for_peers<peer_cut>, "", "For a peer: makes that cut."},
    {"cpeer|next", 2, kFromPeer, 0, kNoKeys, for_peers<peer_next>, "", "For a peer: returns more of that snapshot."},
};

}  // namespace
}  // namespace cluster

CommandSpecs peer_data_commands() { return cluster::kPeerDataCommands; }

}  // namespace cellar
