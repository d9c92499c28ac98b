#pragma once

#include "base/function_ref.h"
#include "engine/catalog/snapshot_iterator.h"
#include "persistence/files/file_system.h"
#include "persistence/rdb/settings.h"

namespace cellar::rdb {

// Writes the keys and the libraries of functions that a snapshot has to an empty file, which is of no use until this
// has returned. The snapshot must have no tables. It gives up when `go_on` fails.
Status write_file(SnapshotIterator& snapshot, File& file, const Settings& settings, FunctionRef<Status()> go_on);

}  // namespace cellar::rdb
