#pragma once

#include <chrono>

#include "base/function_ref.h"
#include "tools/tables/definition.h"

// Reads a Redis value in parts with ordinary commands, and gives the commands that write it elsewhere.
namespace cellar::tools {

// The code of a failure that concerns one key only.
constexpr std::string_view kKeyFailure = "KEY";
// Elements in one read.
constexpr size_t kMigratedPart = 500;

// The command that reads the first part of a value. Empty for a type that cannot be copied.
Words first_read(std::string_view type, const std::string& key);
// The command that reads how long the fields in a reply to HSCAN have to live. Empty if there are none.
Words lives_read(const std::string& key, const Reply& page);

using KeyDeadline = std::optional<std::chrono::steady_clock::time_point>;
// At least 1. Expiry is copied as the time that is left, so that the servers' clocks need not agree.
int64_t milliseconds_until(std::chrono::steady_clock::time_point deadline);

struct ValueCopy {
  // Asks the source. An error reply is a failure of this key.
  Result<Reply> read(const Words& command) const;
  static Status check(const Reply& reply);

  Client& source;  // no reply may be due
  const std::string& key;
  std::string_view type;
  // Writes go to the Redis key `target`; or, when there is a table, a hash goes to that row of it, with `deadline`.
  const std::string& target;
  std::string_view table;
  std::string_view family;
  KeyDeadline deadline;
  bool has_field_expiry;  // whether the source may have it
  FunctionRef<Status(const Words&)> write;
};

// Takes the replies to first_read() and, with field expiry, to lives_read(). It writes nothing if the key has gone.
Status copy_value(const ValueCopy& copy, Reply first, Reply first_lives);
Status copy_stream(const ValueCopy& copy, const Reply& groups);

}  // namespace cellar::tools
