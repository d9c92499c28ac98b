#pragma once

#include <optional>
#include <string>

#include "cluster/records.h"
#include "persistence/files/folder.h"

namespace cellar::cluster {

// What a node keeps in its data folder besides the data: who it is, whether its log can be trusted, and its copy of the
// cluster's records.
struct NodeFile {
  static constexpr std::string_view kName = "cellar.cluster";

  static Result<std::optional<NodeFile>> read(const Folder& folder);
  // It survives a power cut once this has returned.
  Status write(const Folder& folder) const;

  // Whether the process that wrote this has left all of its log behind, now that this much of it has been loaded.
  bool has_whole_log(Sequence log_end) const;

  NodeId id;
  std::string cluster_name;
  bool has_joined = false;  // a shard, ever. Until then the folder's data is its own
  bool is_intact = true;    // see ShardAgent
  bool keeps_log = false;
  // The run of the operating system whose cache may hold the end of the log. It is empty after a clean stop.
  std::string boot;
  Sequence synced = 0;  // the log reaches at least so far
  Entries records;
};

// Differs each time the machine starts. It also tells machines apart, even for containers, which share their kernel.
std::string boot_id();

}  // namespace cellar::cluster
