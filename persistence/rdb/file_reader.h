#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "engine/core/engine.h"
#include "persistence/rdb/input.h"

namespace cellar::rdb {

// How many bytes is_file() needs.
constexpr size_t kMagicSize = 9;
// Whether these bytes start an RDB file, of any version.
bool is_file(std::string_view start);

struct FileOptions {
  bool verifies_checksum = true;
  // For data that another server's commands will go on to change, and that server therefore expires.
  bool keeps_expired = false;
  unsigned threads = 1;               // that build the values
  size_t databases = kDatabaseCount;  // no more than the engine has
  // These two are called with no lock held, if they are set, and their failure ends the reading.
  // The first takes the source of each library of functions, before any key.
  std::function<Status(std::string_view source)> on_library = {};
  // The second takes the keys that have been added, as a snapshot's records. Any of the threads may call it.
  std::function<Status(std::string_view record)> on_record = {};
};

// What a file has besides its keys.
struct FileContents {
  uint64_t keys = 0;
  std::vector<std::string> modules;  // those whose own data, outside any key, was left out
  size_t stream_database = 0;        // the one that a primary had selected, for the commands that follow
};

// Reads a file up to its end marker and checksum, after which an AOF goes on. The keys are added to `engine`, which
// nothing else may be changing, and are not logged; with none, they are only checked. The caller holds no lock.
// `go_on` is called every so often, and its failure is returned. Any other failure is worded to follow the file's name.
Result<FileContents> read_file(Input& in, Engine* engine, const FileOptions& options, FunctionRef<Status()> go_on);

}  // namespace cellar::rdb
