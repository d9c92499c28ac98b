#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cluster/records.h"

namespace cellar::cluster {

// The code of the failure for records that are another cluster's, or another version's.
constexpr std::string_view kForeign = "FOREIGN";

// Stands in for the cluster's record while the others are being put back.
constexpr std::string_view kRecovering = "recovering";

// All of a cluster's records at one revision. It never changes, so threads may share it.
struct View {
  // A node's key here lasts while it renews its lease, and holds its run id. That is a hint: safety never rests on it.
  static constexpr std::string_view kAliveFolder = "alive/";
  // Every change of records writes this key, so its count of writes shows an etcd that has gone backward.
  static constexpr std::string_view kWritesKey = "writes";
  // The same for every change of a table's limits or indexes, which no move may span.
  static constexpr std::string_view kAlterationsKey = "alterations";

  // It takes from `former` the tables that have not changed.
  static Result<std::shared_ptr<const View>> of(Entries entries, const View* former = nullptr);

  bool is_created() const { return !shards.empty(); }
  // 0 for none.
  ShardId shard_of(const NodeId& node) const;
  ShardId owner_of(HashSlot slot) const { return owners[slot]; }
  // These give null for none.
  const ShardRecord* shard(ShardId id) const;
  const TableRecord* table(std::string_view name) const {
    const auto found = tables.find(name);
    return found != tables.end() ? found->second.get() : nullptr;
  }
  Revision revision_of(std::string_view key) const;
  // Whether this may follow `former`. If not, etcd has lost changes, or holds another cluster.
  Status check_follows(const View& former) const;

  Entries entries;
  ClusterRecord cluster;  // its id is empty if there is none
  std::map<NodeId, NodeRecord> nodes;
  std::map<NodeId, std::string> alive;
  std::map<ShardId, ShardRecord> shards;
  std::map<uint64_t, MoveRecord> moves;
  std::map<uint64_t, HandoverRecord> handovers;
  std::map<std::string, std::shared_ptr<const TableRecord>, std::less<>> tables;
  int64_t writes = 0;
  int64_t alterations = 0;
  Revision catalog_revision = 0;  // of the table that changed last
  std::vector<ShardId> owners = std::vector<ShardId>(kHashSlots);
};

// Changes to a view's records, which etcd makes only if those that they were worked out from still stand.
class Change {
 public:
  explicit Change(const View& view) : view_(&view) {}

  template <typename Record, typename Id>
  static std::string key_of(const Id& id) {
    return fmt::format("{}{}", Record::kFolder, id);
  }

  // Each of these also expects the record to be as it is in the view, or as absent.
  void expect(std::string_view key) { swap_.expected[std::string(key)] = view_->revision_of(key); }
  void put(const ClusterRecord& record) { write(ClusterRecord::kKey, encode(record)); }
  template <typename Record, typename Id>
  void put(const Id& id, const Record& record) {
    write(key_of<Record>(id), encode(record));
  }
  template <typename Record, typename Id>
  void erase(const Id& id) {
    write(key_of<Record>(id), std::nullopt);
  }
  // Expects every record to be as it is.
  void expect_all() { expect(View::kWritesKey); }
  void count_alteration() { swap_.writes[std::string(View::kAlterationsKey)] = ""; }

  bool empty() const { return swap_.writes.empty(); }
  Swap swap() const;

 private:
  void write(std::string_view key, std::optional<std::string> value) {
    expect(key);
    swap_.writes[std::string(key)] = std::move(value);
  }

  const View* view_;
  Swap swap_;
};

}  // namespace cellar::cluster
