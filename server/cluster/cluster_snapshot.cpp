#include "server/cluster/cluster_snapshot.h"

#include <algorithm>

#include "persistence/snapshot/snapshot.h"

namespace cellar::cluster {
namespace {

// Each shard's slots at that time.
Result<std::map<ShardId, SlotSet>> owners_at(const View& view, Timestamp time) {
  std::map<ShardId, SlotSet> owners;
  for (const auto& [id, shard] : view.shards) owners[id] = shard.slots;
  std::vector<const HandoverRecord*> later;
  for (const auto& [id, handover] : view.handovers) {
    if (handover.time > time) later.push_back(&handover);
  }
  std::sort(later.begin(), later.end(), [](const auto* a, const auto* b) { return a->time > b->time; });
  for (const HandoverRecord* handover : later) {
    owners[handover->to] = owners[handover->to] - handover->slots;
    owners[handover->from] = owners[handover->from] | handover->slots;
  }
  std::erase_if(owners, [](const auto& entry) { return entry.second.empty(); });
  for (const auto& [id, slots] : owners) {
    if (view.shard(id) == nullptr)
      return error("part of that time's history went with shard {}, which has been forgotten", id);
  }
  return owners;
}

}  // namespace

Status ClusterSnapshot::open(const Scope& scope) {
  constexpr int64_t kRetryMillis = 20;
  for (const int64_t started = cluster_.elapsed();;) {
    // A shard checks that it serves the slots, so only the past needs a view that is certainly the latest.
    const Result<std::shared_ptr<const View>> read = cluster_.metadata().read();
    if (!read && scope.as_of) return {"CLUSTERDOWN", fmt::format("this needs etcd: {}", read.status().message())};
    const std::shared_ptr<const View> view = cluster_.metadata().copy().view;
    if (!view->is_created()) return {"CLUSTERDOWN", "the cluster has not been created; see cellar cluster create"};
    Status opened = try_to_open(*view, scope);
    if (opened.code() != kReroute && opened.code() != kUncertain && opened.code() != "BUSY") return opened;
    parts_.clear();
    if (!may_come_back(cluster_, *view, last_asked_, started) || !sleep_unless_stopped(stop_, kRetryMillis)) {
      return shard_is_down(cluster_, *view, last_asked_, opened);
    }
  }
}

Status ClusterSnapshot::try_to_open(const View& view, const Scope& scope) {
  catalog_.clear();
  // A shard takes one snapshot at a time. Since all ask in the same order, no two wait for each other.
  for (const auto& [id, slots] : CELLAR_TRY(owners_at(view, scope.as_of.value_or(kNever)))) {
    last_asked_ = id;
    parts_.push_back({std::make_unique<PeerCall>(cluster_, stop_, view.shard(id)->primary, id)});
    CELLAR_TRY(parts_.back().peer->call({"CPEER", "EXPORT", slots.text(), scope.table, scope.rows,
                                         std::to_string(scope.as_of.value_or(-1)), scope.is_copied ? "1" : "0"}));
  }
  for (const std::string_view step : {"FREEZE", "CUT"}) {
    for (size_t i = 0; i < parts_.size() && !scope.as_of; ++i) CELLAR_TRY(parts_[i].peer->call({"CPEER", step}));
  }
  for (Part& part : parts_) CELLAR_TRY(read_header(part, !scope.as_of));
  if (!scope.table.empty() && !catalog_.contains(scope.table)) return error("no such table '{}'", scope.table);
  return {};
}

Status ClusterSnapshot::read_header(Part& part, bool must_agree) {
  const std::string records = CELLAR_TRY(part.peer->call({"CPEER", "NEXT"}));
  ByteReader in(records);
  part.contents = CELLAR_TRY(SnapshotContents::of(in.string()));
  part.first = in.rest();
  const Catalog& own = part.contents.catalog;
  if (&part == parts_.data()) catalog_ = own;
  const auto is_same = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.schema.contents == b.second.schema.contents &&
           a.second.schema.has_layout_of(b.second.schema);
  };
  if (must_agree && !std::equal(own.begin(), own.end(), catalog_.begin(), catalog_.end(), is_same)) {
    return {kReroute, "its tables keep changing"};
  }
  // A family that has just been added may be known only where it has cells.
  for (const auto& [name, record] : own) {
    Schema& schema = catalog_.try_emplace(name, record).first->second.schema;
    for (const Family& family : record.schema.families) {
      if (schema.find(family.name) == nullptr) schema.set(family);
    }
  }
  return {};
}

Status ClusterSnapshot::read(const Catalog& destination, FunctionRef<Status(RowExporter&, std::string_view)> take) {
  for (Part& part : parts_) {
    RowExporter exporter(part.contents, destination);
    std::string records = std::move(part.first);
    do {
      for (const std::string_view record : unpack(records)) CELLAR_TRY(take(exporter, record));
      Result<std::string> next = part.peer->call({"CPEER", "NEXT"});
      if (!next) return error("a shard could not send all of its part: {}", next.status().message());
      records = std::move(*next);
    } while (!records.empty());
    part.peer.reset();
  }
  return {};
}

Status ClusterSnapshot::write(File& file) {
  const Timestamp now = cluster_.node().engine().clock().now();
  SnapshotWriter writer(file, {.kind = FileKind::kSnapshot, .identity = Identity::random(), .created = now});
  CELLAR_TRY(writer.start(snapshot_header(catalog_, parts_[0].contents.libraries, now).view()));
  Buffer portable;
  CELLAR_TRY(read(catalog_, [&](RowExporter& exporter, std::string_view record) -> Status {
    CELLAR_TRY(exporter.rewrite(record, portable));
    return portable.size() > RecordHeader::kSize ? writer.add(portable.view()) : Status();
  }));
  return writer.finish().status();
}

}  // namespace cellar::cluster
