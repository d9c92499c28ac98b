#pragma once

#include "server/core/session.h"

namespace cellar {

// Works out, under the shared lock, the buckets of all that the session's transaction names and watches, and leaves
// them in Transaction::buckets in the order of locking. Returns false if the transaction may need anything else, and so
// the exclusive lock.
bool find_transaction_buckets(Session& session);

}  // namespace cellar
