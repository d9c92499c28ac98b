#pragma once

#include <memory>
#include <string>

#include "engine/redis/key.h"
#include "persistence/rdb/input.h"

namespace cellar::rdb {

// A key's value, before any key holds it.
struct Value {
  // Reads a value that `tag` has announced, in a file or a payload of that version. Whatever Redis could not have
  // written fails `in`, and the result is then of no use.
  static Value read(Input& in, Tag tag, Version version);

  // Instead appends the value's bytes to `out`, which is far quicker, so that another thread can read it from there.
  // It returns false, having taken nothing, for a value that has very many elements or whose end is hard to find.
  static bool copy_if_simple(Input& in, Tag tag, Buffer& out);

  // Whether it is a collection with nothing in it.
  bool is_empty() const { return object != nullptr && object->is_spent(); }
  size_t bytes() const { return object != nullptr ? object->bytes() : string.size(); }
  // Puts it in place of whatever the key holds.
  void move_to(Key& key, Deadline deadline);

  std::unique_ptr<Object> object;  // null for a string
  std::string_view string;         // lasts until the Input is next read
};

// The name that is packed into the number with which a module marks its data.
std::string module_name(uint64_t id);

}  // namespace cellar::rdb
