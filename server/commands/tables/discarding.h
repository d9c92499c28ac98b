#pragma once

#include "engine/core/engine.h"
#include "server/core/command.h"

// The requests that need an ExtraRight, because they can discard data or show what has been discarded.
namespace cellar {

// For a change to the table of that name, as it is now.
std::vector<ExtraRight> rights_to_alter(const Engine& engine, std::string_view table, const SchemaChange& change);

// The same, given its definition; null if there is none.
std::vector<ExtraRight> rights_to_alter(const Schema* schema, std::string_view table, const SchemaChange& change);
// For a request that gives that HISTORY to a name whose table, if there is one, has none. It takes over whatever an
// earlier table has left under the name, and so may shorten that.
Status check_right_to_inherit(Session& session, std::string_view name, int64_t history_seconds);

// For CommandSpec::needs. A malformed request needs nothing, and its handler says what is wrong with it.
std::vector<ExtraRight> alter_needs(const Engine& engine, Arguments::List request);
std::vector<ExtraRight> rename_needs(const Engine& engine, Arguments::List request);
std::vector<ExtraRight> copy_needs(const Engine& engine, Arguments::List request);

}  // namespace cellar
