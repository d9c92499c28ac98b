#pragma once

#include "persistence/files/folder.h"

namespace cellar {

// What a running store has put in its folder.
struct OwnFiles {
  Identity identity;
  uint64_t snapshot_log = 0;  // the log number in its snapshot's header; 0 if it has no snapshot
  uint64_t snapshot_bytes = 0;
};

// Fails if a restart would miss one of the store's files. It reads only their headers.
Status check_none_missing(const Folder& folder, const OwnFiles& own);
// Fails if saving would overwrite a file that somebody else put there: another store's, or an older backup of this one.
Status check_none_foreign(const Folder& folder, const OwnFiles& own);

}  // namespace cellar
