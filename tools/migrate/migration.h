#pragma once

#include <map>

#include "tools/tables/definition.h"

namespace cellar::tools {

struct MigrateRequest {
  std::string from;
  std::string hashes;
  std::string into;
  std::string family = "d";
  bool replace = false;
};

struct MigrateCounts {
  std::map<std::string, uint64_t> keys_by_type;
  uint64_t rows = 0;
  uint64_t libraries = 0;
  uint64_t gone = 0;    // expired or deleted before they could be read
  uint64_t failed = 0;  // keys and libraries; each is reported on standard error
};

// Copies every key of the database that `source` has selected to the one that `target` has.
Status migrate_database(Client& source, Client& target, const MigrateRequest& request, int64_t database,
                        MigrateCounts& counts);

}  // namespace cellar::tools
