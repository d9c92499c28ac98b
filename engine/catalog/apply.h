#pragma once

#include "engine/core/context.h"

namespace cellar {

// Whether applying it needs the exclusive lock, because of its scope or because it adds a database.
Result<bool> must_apply_alone(const Engine& engine, std::string_view record);

// Raises the engine's clock to a record's time, and makes the changes in it. The caller holds the global lock as
// must_apply_alone() says. Nothing is reported to the context's sink. The record may be any bytes; a malformed one is
// an error, and may be left partly applied.
Status apply_record(Context& context, std::string_view record);

// Call once a snapshot has been loaded. It erases the rows that lack parts, since part of a row would pass for the
// whole, and needs the exclusive lock.
void erase_unfinished_rows(Context& context);

}  // namespace cellar
