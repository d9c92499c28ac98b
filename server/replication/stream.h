#pragma once

#include <cstdint>
#include <string_view>

#include "base/limits.h"

// What both ends of a link agree on. A replica is a client that pulls: it asks with CSYNC for the next piece, and so
// acknowledges the one before. docs/replication.md describes the exchange.
namespace cellar::replication {

constexpr int64_t kStreamVersion = 1;
// A request that finds nothing new is answered after this long, and a replica sends CSYNC ALIVE this often, so that
// each end knows that the other is there.
constexpr int64_t kHeartbeatMillis = 400;
// The code with which a primary refuses a replica whose data it has never held.
constexpr std::string_view kUnrelated = "UNRELATED";
constexpr size_t kPieceBytes = 2 * limits::kMiB;

}  // namespace cellar::replication
