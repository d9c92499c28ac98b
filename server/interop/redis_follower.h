#pragma once

#include "server/replication/link_attempt.h"

namespace cellar {

// Follows a Redis or a Valkey by PSYNC, over a link that has logged in, and returns the failure that ends that.
//
// The replica repeats Redis's commands, and logs their effects as records of its own. So unlike a Cellar's replica it
// has a history of its own, which other Cellars can follow in turn, and keeps a RedisPosition to resume from.
Status follow_redis(LinkAttempt& attempt);

}  // namespace cellar
