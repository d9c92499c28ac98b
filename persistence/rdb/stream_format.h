#pragma once

#include <memory>

#include "engine/redis/stream.h"
#include "persistence/rdb/input.h"
#include "persistence/rdb/output.h"

// A stream in RDB: its nodes, each as an id and a listpack; its counters; and its consumer groups. Each later tag adds
// fields to the one before.
namespace cellar::rdb {

// As Value::read().
std::unique_ptr<Stream> read_stream(Input& in, Tag tag);

// The oldest tag that holds all of the stream, within what the target reads.
Tag stream_tag(const Stream& stream, Output& out);
void write_stream(Output& out, const Stream& stream, Tag tag);

}  // namespace cellar::rdb
