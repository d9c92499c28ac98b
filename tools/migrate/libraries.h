#pragma once

#include "tools/migrate/migration.h"
#include "tools/migrate/source.h"

namespace cellar::tools {

// Copies the function libraries of every shard, and reports those that it cannot.
Status migrate_libraries(MigrationSource& source, Client& target, const MigrateRequest& request, MigrateCounts& counts);

}  // namespace cellar::tools
