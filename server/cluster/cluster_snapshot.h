#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/portable.h"
#include "server/cluster/peer_call.h"

namespace cellar::cluster {

// A snapshot of a whole cluster, or of one of its tables, at one instant. It is for an Operation's thread.
//
// Each shard first gets ready to cut its own. Then all stop their writes, and each cuts and goes on at once. So there
// is a moment at which none takes writes, and every cut shows that moment.
class ClusterSnapshot {
 public:
  struct Scope {
    std::string table;  // empty for everything
    std::string rows;   // the ends of some ranges, packed; empty for all
    std::optional<Timestamp> as_of;
    bool is_copied = false;  // each shard must have room for its part again
  };

  ClusterSnapshot(Cluster& cluster, std::stop_token stop) : cluster_(cluster), stop_(std::move(stop)) {}

  Status open(const Scope& scope);
  const Catalog& catalog() const { return catalog_; }
  // Gives out each shard's records in turn, with what makes them portable for the tables of `destination`.
  Status read(const Catalog& destination, FunctionRef<Status(RowExporter&, std::string_view record)> take);
  // Writes it all as one snapshot file, which a lone server could load.
  Status write(File& file);

 private:
  struct Part {
    std::unique_ptr<PeerCall> peer;
    std::string first;  // records, of which the header has been read
    SnapshotContents contents;
  };

  Status try_to_open(const View& view, const Scope& scope);
  Status read_header(Part& part, bool must_agree);

  Cluster& cluster_;
  std::stop_token stop_;
  std::vector<Part> parts_;
  Catalog catalog_;
  ShardId last_asked_ = 0;
};

}  // namespace cellar::cluster
