#pragma once

#include <cstdint>

namespace cellar {

// Redis's appendfsync.
enum class SyncPolicy : uint8_t { kAlways, kEverySecond, kNo };

}  // namespace cellar
