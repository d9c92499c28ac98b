#pragma once

#include <cstdint>

#include "base/limits.h"

// What both ends of a link agree on. A replica is a client that pulls: it asks with CSYNC for the next piece, and so
// acknowledges the one before. docs/replication.md describes the exchange.
namespace cellar::replication {

constexpr int64_t kStreamVersion = 1;
// A request that finds nothing new is answered after this long, so that each end knows that the other is alive.
constexpr int64_t kHeartbeatMillis = 400;
constexpr size_t kPieceBytes = 2 * limits::kMiB;

}  // namespace cellar::replication
