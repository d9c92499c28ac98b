#pragma once

#include <cstdint>
#include <string_view>

// The numbers of RDB, the format of Redis's snapshots and DUMP payloads.
namespace cellar::rdb {

// Redis and Valkey share the versions up to 11. After that each has its own, and neither reads the other's.
using Version = uint16_t;
constexpr Version kFirstWithChecksum = 5;
constexpr Version kRedis70 = 10;
constexpr Version kRedis72 = 11;
constexpr Version kRedis74 = 12;
constexpr Version kNewestRedis = 14;  // Redis 8.8
constexpr Version kValkey9 = 80;

// A file starts with one of these and its version, in digits. Valkey's own versions have the second.
constexpr std::string_view kRedisMagic = "REDIS";
constexpr std::string_view kValkeyMagic = "VALKEY";

constexpr bool is_readable(uint64_t version) { return version <= kNewestRedis || version == kValkey9; }

// What starts a value. It names the value's type, and also its encoding.
enum class Tag : uint8_t {
  kString = 0,
  kList = 1,
  kSet = 2,
  kSortedSetOfText = 3,  // the scores are text
  kHash = 4,
  kSortedSet = 5,
  kDraftModule = 6,
  kModule = 7,
  kHashZipmap = 9,
  kListZiplist = 10,
  kSetIntset = 11,
  kSortedSetZiplist = 12,
  kHashZiplist = 13,
  kListOfZiplists = 14,
  kStream = 15,
  kHashListpack = 16,
  kSortedSetListpack = 17,
  kListOfListpacks = 18,
  kStreamWithCounters = 19,
  kSetListpack = 20,
  kStreamWithActivity = 21,
  kDraftExpiringHash = 22,  // from Redis 7.4's release candidates, like the next
  kDraftExpiringHashListpack = 23,
  kExpiringHash = 24,
  kExpiringHashListpack = 25,
  kStreamWithProducers = 26,
  kStreamWithReleases = 27,
  kArray = 28,

  kValkeyExpiringHash = 22,  // what that number means in Valkey's versions
};

// What starts a part of a file that is not a value.
enum class Opcode : uint8_t {
  kKeyMetadata = 243,  // a module's; in Valkey's versions, a slot that is being imported
  kSlotSizes = 244,
  kLibrary = 245,  // the source of a library of functions, as a string
  kDraftFunction = 246,
  kModuleData = 247,
  kIdleSeconds = 248,
  kFrequency = 249,
  kProperty = 250,
  kDatabaseSizes = 251,
  kDeadlineMillis = 252,
  kDeadlineSeconds = 253,
  kSelectDatabase = 254,
  kEnd = 255,
};

// The first byte of a length says in its top two bits how long the length is, or that a string has a special form.
enum LengthByte : uint8_t {
  kLength14 = 0x40,
  kLength32 = 0x80,
  kLength64 = 0x81,
  kStringInt8 = 0xc0,
  kStringInt16 = 0xc1,
  kStringInt32 = 0xc2,
  kStringLzf = 0xc3,
};

}  // namespace cellar::rdb
