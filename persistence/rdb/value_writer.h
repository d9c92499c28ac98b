#pragma once

#include "engine/redis/key.h"
#include "persistence/rdb/output.h"

namespace cellar::rdb {

// Writes the tag of a key that exists, then its name if `with_name` (as a file has, and a payload has not), and then
// its value. It uses the plainest encodings, which Redis makes compact as it loads them. It fails, having written
// nothing, if the target cannot hold the value.
Status write_value(Output& out, const Key& key, bool with_name);

}  // namespace cellar::rdb
