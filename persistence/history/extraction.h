#pragma once

#include "persistence/history/ledger.h"
#include "persistence/history/piece_files.h"

namespace cellar {

// Takes the history out of a log that a snapshot has replaced, so that no other data is kept longer for it. A large log
// that holds one name's records and nothing else is kept as it is.
//
// Only run() is slow, and it does not use the ledger, which may meanwhile go on reading the log.
class Extraction {
 public:
  Extraction(Ledger& ledger, uint64_t log);

  Status run(const Folder& folder, const Identity& store);
  // After a failure of run(), it gives up the history that the log had, and all before it.
  void finish(Ledger& ledger, bool has_succeeded);

 private:
  struct Share {
    Piece source;
    Piece extract;
    bool is_appended;  // to the piece before the source
    std::optional<ExtractWriter> writer = std::nullopt;
    Buffer record = {};  // its part of the record that is being divided
  };

  Status divide(Sequence number, std::string_view record);

  const uint64_t log_;
  std::map<std::string, Share, std::less<>> shares_;
  Router router_;
  // Where the rows of the last table went, until a record of a wider scope may have changed that.
  TableId last_table_ = 0;
  Share* last_share_ = nullptr;
};

}  // namespace cellar
