#include "cluster/view.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"

namespace cellar::cluster {
namespace {

template <typename Id, typename Record>
Status add_if_in_folder(std::map<Id, Record>& records, std::string_view key, const Entry& entry) {
  if (!key.starts_with(Record::kFolder)) return {};
  key.remove_prefix(Record::kFolder.size());
  if constexpr (std::is_integral_v<Id>) {
    const int64_t id = parse_integer(key).value_or(0);
    if (id <= 0) return error("its key is malformed");
    records[static_cast<Id>(id)] = CELLAR_TRY(decode<Record>(entry.value));
  } else {
    records[Id(key)] = CELLAR_TRY(decode<Record>(entry.value));
  }
  return {};
}

Status add_record(View& view, std::string_view key, const Entry& entry, const View* former) {
  if (key == ClusterRecord::kKey) view.cluster = CELLAR_TRY(decode<ClusterRecord>(entry.value));
  if (key == View::kWritesKey) view.writes = entry.writes;
  if (key == View::kAlterationsKey) view.alterations = entry.revision;
  if (key.starts_with(View::kAliveFolder)) view.alive[NodeId(key.substr(View::kAliveFolder.size()))] = entry.value;
  if (key.starts_with(TableRecord::kFolder)) {
    const std::string name(key.substr(TableRecord::kFolder.size()));
    const bool is_known =
        former != nullptr && former->tables.contains(name) && former->entries.find(key)->second == entry;
    view.tables[name] = is_known ? former->tables.at(name)
                                 : std::make_shared<TableRecord>(CELLAR_TRY(decode<TableRecord>(entry.value)));
    view.catalog_revision = std::max(view.catalog_revision, entry.revision);
  }
  CELLAR_TRY(add_if_in_folder(view.nodes, key, entry));
  CELLAR_TRY(add_if_in_folder(view.shards, key, entry));
  CELLAR_TRY(add_if_in_folder(view.moves, key, entry));
  return add_if_in_folder(view.handovers, key, entry);
}

}  // namespace

Result<std::shared_ptr<const View>> View::of(Entries entries, const View* former) {
  if (const auto found = entries.find(ClusterRecord::kKey);
      found != entries.end() && found->second.value == kRecovering) {
    return error(
        "a recovery of the cluster's records has not finished; if none is running, cellar cluster recover does it");
  }
  const auto view = std::make_shared<View>();
  view->entries = std::move(entries);
  for (const auto& [key, entry] : view->entries) {
    if (const Status added = add_record(*view, key, entry, former); !added) {
      return Status(kForeign, fmt::format("cannot use the record '{}': {}", printable(key), added.message()));
    }
  }
  for (const auto& [id, shard] : view->shards) {
    for (const auto& [first, last] : shard.slots.ranges()) {
      std::fill(view->owners.begin() + first, view->owners.begin() + last + 1, id);
    }
  }
  return std::shared_ptr<const View>(view);
}

ShardId View::shard_of(const NodeId& node) const {
  const auto has_it = [&](const auto& entry) { return entry.second.members.contains(node); };
  const auto found = std::find_if(shards.begin(), shards.end(), has_it);
  return found != shards.end() ? found->first : 0;
}

const ShardRecord* View::shard(ShardId id) const {
  const auto found = shards.find(id);
  return found != shards.end() ? &found->second : nullptr;
}

Revision View::revision_of(std::string_view key) const {
  const auto found = entries.find(key);
  return found != entries.end() ? found->second.revision : 0;
}

Status View::check_follows(const View& former) const {
  if (!former.is_created()) return {};
  if (cluster.id != former.cluster.id && !is_created())
    return error("etcd has lost this cluster's records; cellar cluster recover restores them");
  if (cluster.id != former.cluster.id) {
    return {kForeign, "this node's folder belongs to another cluster than the one that etcd holds under its name"};
  }
  if (cluster.generation > former.cluster.generation) return {};
  const auto is_earlier = [&](const auto& entry) {
    const Revision now = revision_of(entry.first);
    return now != 0 && now < entry.second.revision;
  };
  if (cluster.generation == former.cluster.generation && writes >= former.writes &&
      std::none_of(former.entries.begin(), former.entries.end(), is_earlier)) {
    return {};
  }
  return error("etcd has gone back to an earlier state; cellar cluster recover brings it up to date");
}

Swap Change::swap() const {
  Swap whole = swap_;
  whole.writes[std::string(View::kWritesKey)] = "";
  return whole;
}

}  // namespace cellar::cluster
