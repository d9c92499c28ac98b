#pragma once

#include <string>

#include "server/core/node.h"

namespace cellar {

// The files that a Redis or a Valkey with the same settings would have left. They are only ever read.
class RedisFiles {
 public:
  // Looks in `dir`, and then, unless that was named, in the working folder.
  static RedisFiles find(const Config& config);

  bool empty() const { return rdb_.empty() && aof_.empty(); }
  // Loads them into the node's engine, which is empty and serves nobody yet. The rest is as in Store::Import.
  Status load(Node& node, LoadProgress& progress, FirstSnapshot* snapshot) const;
  // Says in the log that they no longer follow the data, if there are any, and whether they were newer than Cellar's.
  void warn_that_stale() const;

 private:
  static RedisFiles find_in(const std::string& folder, const Config& config);

  // Paths, or empty.
  std::string rdb_;
  std::string aof_;
  bool is_multi_part_ = false;  // aof_ is the manifest
  bool are_newer_ = false;      // than all of Cellar's own files, when they were found
};

}  // namespace cellar
