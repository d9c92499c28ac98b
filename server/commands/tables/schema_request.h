#pragma once

#include "engine/core/schema.h"
#include "server/core/arguments.h"

namespace cellar {

// The options of CTABLE CREATE or CTABLE ALTER.
struct SchemaRequest {
  static Result<SchemaRequest> parse(Arguments& args, bool creates);

  Schema base;  // CREATE's buckets and salt
  SchemaChange change;
  bool if_not_exists = false;
};

}  // namespace cellar
