#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cluster/catalog.h"
#include "database/writer.h"
#include "engine/core/effect_decoder.h"

// Takes rows from one engine to another, as records. Each engine has its own ids for tables, so a *portable* record
// names a table by its Schema::contents instead, and a database by the id that it has in a new engine.

namespace cellar::cluster {

// What the first record of a snapshot says.
struct SnapshotContents {
  static Result<SnapshotContents> of(std::string_view header);

  Catalog catalog;
  std::map<std::string, std::string> libraries;
  std::map<std::string, TableId> ids;  // of the tables, in the snapshot
  std::vector<TableId> database_ids;
};

// Makes one engine's records portable. They may be any bytes.
class RowExporter final : EffectHandler {
 public:
  // The rows of the snapshot's tables are for those of the same names in `destination`, and are otherwise left out.
  RowExporter(const SnapshotContents& source, const Catalog& destination);
  // For a snapshot that the log's tail follows, of a cluster's shard: each table is its own destination.
  static Result<RowExporter> of_shard(std::string_view header);

  // The same record with other ids, for a snapshot of a whole cluster.
  Status rewrite(std::string_view record, Buffer& out);
  // Gives out a record for each change of a row. What a snapshot has in parts that depend on each other comes in one,
  // so that the receiver's own snapshots never find it half there.
  using Take = FunctionRef<Status(HashSlot, std::string_view record)>;
  Status split(std::string_view record, const SlotSet& slots, Take take);

 private:
  struct Destination {
    TableId id;
    std::shared_ptr<const Schema> schema;  // null for a database
  };
  struct Parts {
    int open = 0;
    Buffer record;
  };

  RowExporter() = default;
  Status on_effect(const EffectHead& head, EffectFields& fields) override;
  Status follow_catalog(const EffectHead& head, std::string_view fields);
  const Destination* destination_of(TableId id);
  Status write_effect(const EffectHead& head, const Destination& to, std::string_view fields, Buffer& out);

  std::map<TableId, Destination> destinations_;
  std::map<std::pair<TableId, std::string>, Parts> parts_;
  bool follows_log_ = false;
  // For the record under way.
  std::string header_;
  Buffer* rewritten_ = nullptr;
  const SlotSet* slots_ = nullptr;
  const Take* take_ = nullptr;
  Buffer scratch_;
};

// Portable records, packed for a peer.
class Parcel {
 public:
  // It is worth sending at this size, and takes the receiver a few milliseconds.
  static constexpr size_t kUsualBytes = 128 * limits::kKiB;

  void add(std::string_view record) { bytes_.put_string(record); }
  std::string_view bytes() const { return bytes_.view(); }
  bool is_full() const { return bytes_.size() >= kUsualBytes; }
  void clear() { bytes_.reset(2 * kUsualBytes); }

 private:
  Buffer bytes_;
};

// Applies and logs a parcel, all of whose rows must be in `slots`. It needs the exclusive lock, and has been admitted.
// Rows of tables that have gone since are left out.
Status load_parcel(Writer& writer, std::string_view parcel, const SlotSet& slots);

// Removes the rows of some slots, a slice at a time. No client may be using those slots, and history tells nothing of
// it.
class SlotPurge {
 public:
  explicit SlotPurge(const SlotSet& slots) : slots_(slots) {}

  // Under the global lock, once admitted. Returns whether that was the last slice.
  Result<bool> run_slice(Writer& writer);

 private:
  SlotSet slots_;
  TableHandle table_;
  uint64_t layout_ = 0;
  uint32_t bucket_ = 0;
  uint64_t cursor_ = 0;
};

}  // namespace cellar::cluster
