#pragma once

#include "engine/core/engine.h"
#include "persistence/history/piece_files.h"

namespace cellar {

// What is needed to make a table as it was. It refers to files, which must not be removed meanwhile.
struct PastTable {
  // Makes it in an empty engine, under its name. It gives up when `go_on` fails.
  Status rebuild(const Folder& folder, Engine& engine, FunctionRef<Status()> go_on) const;

  std::string name;
  Timestamp time;
  ReplayPlan plan;
  std::optional<TableId> table;  // that has the name when the replay starts
  std::deque<Piece> pieces;
};

}  // namespace cellar
