#pragma once

#include <cstddef>
#include <cstdint>

// The fixed limits that users can meet. docs/commands.md states them; those that can be set are in server/config.
namespace cellar::limits {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;
constexpr size_t kGiB = 1024 * kMiB;

constexpr size_t kTableName = 128;
constexpr size_t kFamilyName = 64;
constexpr size_t kFamilies = 256;
constexpr size_t kBuckets = 256;
constexpr size_t kRowKey = 32767;
constexpr size_t kQualifier = 65535;
constexpr size_t kValue = 512 * kMiB;
constexpr size_t kGlob = 1024;
constexpr size_t kNumberText = 64;  // with a fraction or an exponent; an integer may be any length
constexpr size_t kIndexes = 256;
constexpr size_t kIndexedValue = 4096;
constexpr size_t kUnionGroups = 10'000;

// In one CAGG.
constexpr size_t kAggregates = 256;
constexpr size_t kGroupKeys = 256;
constexpr size_t kGroups = 1'000'000;
constexpr size_t kDistinctValues = 10'000'000;  // in all groups and aggregates together

// The largest integer that JavaScript and Lua hold exactly.
constexpr int64_t kTimestamp = (int64_t{1} << 53) - 1;
constexpr int64_t kDurationSeconds = int64_t{36525} * 24 * 60 * 60;  // 100 years

// A scan's page ends early once it has passed either.
constexpr size_t kPageBytes = 4 * kMiB;
constexpr size_t kPageSkips = 10000;

constexpr size_t kStreamEntry = kGiB;
// A random sample with repeats, whose size the collection does not bound.
constexpr size_t kSampleItems = 1'000'000;
constexpr size_t kSampleBytes = 256 * kMiB;

constexpr size_t kTrackedPrefixes = 1024;    // for one client
constexpr size_t kFunctions = 65536;         // in one library
constexpr size_t kFunctionText = 16 * kKiB;  // a function's name and description

constexpr size_t kInlineRequest = 64 * kKiB;

// For a client that has yet to log in.
constexpr size_t kStrangerArguments = 10;
constexpr size_t kStrangerBulk = 16 * kKiB;
constexpr size_t kStrangerOutput = 64 * kKiB;
constexpr int64_t kHandshakeSeconds = 10;

}  // namespace cellar::limits
