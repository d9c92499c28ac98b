#include "tools/bench/workloads.h"

namespace cellar::tools {
namespace {

constexpr std::string_view kDropTable = "CTABLE DROP cellar-bench";
constexpr std::string_view kDropIndex = "DEL cellar-bench:index";

constexpr Operation kPut{
    "CPUT cellar-bench {key} d:a {value} d:b {value} d:c {value} d:d {value}",
    "HSET {key} d:a {value} d:b {value} d:c {value} d:d {value}; ZADD cellar-bench:index 0 {key}",
};
constexpr Operation kGet{"CGET cellar-bench {key}", "HGETALL {key}"};
constexpr Operation kEraseRow{"", "DEL {key}"};

// A real client would wait for the keys before asking for their rows. The emulation is spared that round trip.
constexpr Operation kScan{
    "CSCAN cellar-bench FROM {key} COUNT 100",
    "ZRANGEBYLEX cellar-bench:index [{key} + LIMIT 0 100",
    "HGETALL {key}",
    Operation::Span::kScan,
};
constexpr Operation kScanBucket{
    "CSCAN cellar-bench PREFIX {group} FROM {key} COUNT 100",
    kScan.emulated,
    kScan.emulated_for_each_row,
    Operation::Span::kScanInGroup,
};

constexpr Operation both(std::string_view commands) { return {commands, commands}; }
constexpr Operation kSet = both("SET {name} {value}");

constexpr Dataset kRows{{kDropTable, kDropIndex}, kEraseRow, kPut};
constexpr Dataset kGroupedRows{
    {"CTABLE DROP cellar-bench; CTABLE CREATE cellar-bench SALT FIELDS 1 |", kDropIndex}, kEraseRow, kPut};
constexpr Dataset kStrings{.fill = kSet};
constexpr Dataset kWideRow{
    .reset = {kDropTable, "DEL cellar-bench:row cellar-bench:index"},
    .fill = {"CPUT cellar-bench row d:{key} {value}",
             "HSET cellar-bench:row d:{key} {value}; ZADD cellar-bench:index 0 d:{key}"},
};
constexpr Dataset kLongHistory{
    .reset = {"CTABLE DROP cellar-bench; CTABLE CREATE cellar-bench FAMILY d VERSIONS ALL", kDropIndex},
    .fill = {"CPUT cellar-bench row d:a {value} TS {number}", "ZADD cellar-bench:index {number} {value}{number}"},
};

// The emulation keeps each version in a field of its own, after an 8-byte timestamp.
constexpr std::string_view kKeepThreeVersions = R"(
local time = redis.call('TIME')
local stamp = struct.pack('<I8', time[1] * 1000000 + time[2])
local old = redis.call('HMGET', KEYS[1], 'd:a', 'd:a1', 'd:b', 'd:b1', 'd:c', 'd:c1', 'd:d', 'd:d1')
redis.call('HSET', KEYS[1],
  'd:a', stamp .. ARGV[1], 'd:a1', old[1] or '', 'd:a2', old[2] or '',
  'd:b', stamp .. ARGV[2], 'd:b1', old[3] or '', 'd:b2', old[4] or '',
  'd:c', stamp .. ARGV[3], 'd:c1', old[5] or '', 'd:c2', old[6] or '',
  'd:d', stamp .. ARGV[4], 'd:d1', old[7] or '', 'd:d2', old[8] or '')
return redis.call('ZADD', KEYS[2], 0, KEYS[1])
)";
constexpr Operation kPutVersion{kPut.native,
                                "EVALSHA {script} 2 {key} cellar-bench:index {value} {value} {value} {value}"};
constexpr Dataset kFullRows{kRows.reset, kEraseRow, kPutVersion, 3, kKeepThreeVersions};

// YCSB's records have ten fields and one version. It reads them whole, and updates one field.
#define CELLAR_TEN_FIELDS                                                                                            \
  "d:0 {value} d:1 {value} d:2 {value} d:3 {value} d:4 {value} d:5 {value} d:6 {value} d:7 {value} d:8 {value} d:9 " \
  "{value}"
constexpr Operation kInsert{"CPUT cellar-bench {key} " CELLAR_TEN_FIELDS,
                            "HSET {key} " CELLAR_TEN_FIELDS "; ZADD cellar-bench:index 0 {key}", "",
                            Operation::Span::kNewRow};
#undef CELLAR_TEN_FIELDS
constexpr Operation kUpdate{"CPUT cellar-bench {key} d:{digit} {value}", "HSET {key} d:{digit} {value}"};
constexpr Operation kReadAndUpdate{"CGET cellar-bench {key}; CPUT cellar-bench {key} d:{digit} {value}",
                                   "HGETALL {key}; HSET {key} d:{digit} {value}"};
constexpr Operation kGetRecent{kGet.native, kGet.emulated, "", Operation::Span::kRecentRow};
constexpr Operation kShortScan{"CSCAN cellar-bench FROM {key} COUNT {rows}",
                               "ZRANGEBYLEX cellar-bench:index [{key} + LIMIT 0 {rows}", kScan.emulated_for_each_row,
                               Operation::Span::kShortScan};
constexpr Dataset kRecords{
    {"CTABLE DROP cellar-bench; CTABLE CREATE cellar-bench FAMILY d VERSIONS 1", kDropIndex}, kEraseRow, kInsert};

}  // namespace

std::span<const Workload> workloads() {
  static const Workload all[] = {
      {"load", "write every row, new, in random order", &kRows, {}},
      {"get", "read a row", &kRows, {{100, kGet}}},
      {"put", "write all four columns of an existing row", &kRows, {{100, kPut}}},
      {"put-versions",
       "the same once it has 3 versions, which the emulation keeps too",
       &kFullRows,
       {{100, kPutVersion}}},
      {"scan", "read 100 rows in order, merged from all buckets", &kRows, {{100, kScan}}},
      {"scan-bucket", "read 100 rows in order from one bucket", &kGroupedRows, {{100, kScanBucket}}},
      {"mixed", "70% get, 29% put, 1% scan", &kRows, {{70, kGet}, {29, kPut}, {1, kScan}}},
      {"columns", "write -r columns of one row, in random order", &kWideRow, {}},
      {"versions", "write -r versions of one column, in random order", &kLongHistory, {}},
      {"string-set", "SET an existing Redis key", &kStrings, {{100, kSet}}},
      {"string-get", "GET a Redis key", &kStrings, {{100, both("GET {name}")}}},
      {"ycsb-a", "50% reads, 50% updates", &kRecords, {{50, kGet}, {50, kUpdate}}, true},
      {"ycsb-b", "95% reads, 5% updates", &kRecords, {{95, kGet}, {5, kUpdate}}, true},
      {"ycsb-c", "only reads", &kRecords, {{100, kGet}}, true},
      {"ycsb-d", "95% reads of recent rows, 5% inserts", &kRecords, {{95, kGetRecent}, {5, kInsert}}, true},
      {"ycsb-e", "95% scans of 1 to 100 rows, 5% inserts", &kRecords, {{95, kShortScan}, {5, kInsert}}, true},
      {"ycsb-f", "50% reads, 50% reads followed by an update", &kRecords, {{50, kGet}, {50, kReadAndUpdate}}, true},
  };
  return all;
}

}  // namespace cellar::tools
