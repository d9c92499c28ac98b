#pragma once

#include <map>
#include <string>

#include "cluster/view.h"
#include "engine/core/context.h"

namespace cellar::cluster {

// Tables' records, by name.
using Catalog = std::map<std::string, TableRecord>;

// Of an engine's published tables. Needs the global lock.
Catalog catalog_of(const Engine& engine);

// Drops, renames, truncates, alters and creates the engine's tables until they are as the view's records say. Sweeps
// and the building of indexes are left to go on in the background. It needs the exclusive lock, and asks `admit` before
// any change.
Status apply_catalog(Context& context, const View& view, FunctionRef<Status()> admit);

// The record with which a snapshot of those tables and libraries starts. Its ids are portable: see portable.h.
Buffer snapshot_header(const Catalog& catalog, const std::map<std::string, std::string>& libraries, Timestamp time);

}  // namespace cellar::cluster
