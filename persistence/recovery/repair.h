#pragma once

#include "persistence/recovery/recovery.h"

namespace cellar {

struct Repaired {
  std::string set_aside;  // the folder that now holds the old files
  std::string lost;       // a sentence
};

// Replaces a locked folder's files, for which recover() fails with kDamaged, by a snapshot of all that precedes the
// fault. Nothing is deleted. `engine` starts empty and ends with what was kept. If this is interrupted, the folder
// still refuses to load.
Result<Repaired> repair(const Folder& folder, Engine& engine, unsigned threads);

}  // namespace cellar
