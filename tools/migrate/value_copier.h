#pragma once

#include "base/function_ref.h"
#include "tools/tables/definition.h"

// Reads a Redis value in parts with ordinary commands, and gives the commands that write it elsewhere.
namespace cellar::tools {

// The code of a failure that concerns one key only.
constexpr std::string_view kKeyFailure = "KEY";

// The command that reads the first part of a value. Empty for a type that cannot be copied.
Words first_read(std::string_view type, const std::string& key);

struct ValueCopy {
  Client& source;  // no reply may be due
  const std::string& key;
  std::string_view type;
  // Writes go to the Redis key `target`; or, when there is a table, a hash goes to that row of it.
  const std::string& target;
  std::string_view table;
  std::string_view family;
  bool has_field_expiry;  // whether the source knows HPTTL
  FunctionRef<Status(const Words&)> write;
  FunctionRef<void(std::string_view what)> leave_out;  // is told of a part that the copy lacks
};

// `first` is the reply to first_read(). Returns false, having written nothing, when the key has gone.
Result<bool> copy_value(const ValueCopy& copy, Reply first);

}  // namespace cellar::tools
