#pragma once

#include "base/function_ref.h"
#include "tools/balance/picture.h"
#include "tools/tables/definition.h"

// How a table spreads over its buckets, and how it would under another design.
namespace cellar::tools {

// The series rows, bytes, reads and writes, from CTABLE BUCKETS.
Result<std::vector<Series>> read_buckets(Client& client, const std::string& table);

// What reading every key shows.
struct KeySurvey {
  uint64_t bytes = 0;
  Series salted{"salted"};  // the rows in each bucket of the design
  Series ranges{"ranges"};  // and in as many unsalted partitions of equal width
};

// Without a design it only adds up the bytes. It tells `progress` how many keys it has read.
Result<KeySurvey> survey_keys(Client& client, const std::string& table, const TableDefinition* design,
                              FunctionRef<void(uint64_t)> progress);

// The line for redis-cli that gives the table that design's buckets and salt.
std::string alter_command(const std::string& table, const TableDefinition& design);

}  // namespace cellar::tools
