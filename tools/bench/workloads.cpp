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

}  // namespace

std::span<const Workload> workloads() {
  static const Workload all[] = {
      {"load", "write every row, new, in random order", &kRows, {}},
      {"get", "read a row", &kRows, {{100, kGet}}},
      {"put", "write all four columns of an existing row", &kRows, {{100, kPut}}},
      {"scan", "read 100 rows in order, merged from all buckets", &kRows, {{100, kScan}}},
      {"scan-bucket", "read 100 rows in order from one bucket", &kGroupedRows, {{100, kScanBucket}}},
      {"mixed", "70% get, 29% put, 1% scan", &kRows, {{70, kGet}, {29, kPut}, {1, kScan}}},
      {"columns", "write -r columns of one row, in random order", &kWideRow, {}},
      {"versions", "write -r versions of one column, in random order", &kLongHistory, {}},
      {"string-set", "SET an existing Redis key", &kStrings, {{100, kSet}}},
      {"string-get", "GET a Redis key", &kStrings, {{100, both("GET {name}")}}},
  };
  return all;
}

}  // namespace cellar::tools
