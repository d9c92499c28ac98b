#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/status.h"

// Replies of any shape, in RESP2 or RESP3, for a server that passes on or merges those of others. The input may be any
// bytes.

namespace cellar {

// Finds where replies end in input that arrives in pieces, without looking at any part twice.
class ReplyFramer {
 public:
  // The size of the reply at the start of `input`, or 0 if more must arrive first. In that case, the next call must
  // have the same start.
  Result<size_t> next(std::string_view input);

 private:
  size_t passed_ = 0;  // bytes
  uint64_t left_ = 1;  // values
};

// Reads whole replies value by value. After anything unexpected it yields zeros and empty strings, and ok() is false.
class ReplyReader {
 public:
  explicit ReplyReader(std::string_view replies) : rest_(replies) {}

  bool ok() const { return ok_; }
  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  // The start of an array, a set or a map. It returns how many values follow, of which a map has two for each pair.
  size_t aggregate();
  // A bulk or a simple string.
  std::string_view text();
  int64_t integer();
  // The bytes of any value, with all that is in it.
  std::string_view skip();

 private:
  void fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view rest_;
  bool ok_ = true;
};

// The failure that a whole reply stands for, if it is an error.
Status failure_of_reply(std::string_view reply);

}  // namespace cellar
