#pragma once

#include "server/acl/user.h"

namespace cellar {

class Engine;
struct SchemaChange;

// CTABLE ALTER can discard as much as CTABLE TRUNCATE, and then needs the right to that too. This fails with NOPERM
// if the change would discard data from the table as it is now, and the user lacks that right. The global lock is held.
Status check_right_to_discard(const User& user, const Engine& engine, std::string_view table,
                              const SchemaChange& change);
// The same for a whole request. One that is malformed passes, since it changes nothing and its handler says why.
Status check_right_to_discard(const User& user, const Engine& engine, Arguments::List request);

}  // namespace cellar
