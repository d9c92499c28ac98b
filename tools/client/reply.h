#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

// Replies in RESP2, where a map arrives as an array of names and values in turn.
namespace cellar::tools {

struct Reply {
  enum class Type : uint8_t { kNull, kInteger, kText, kError, kArray };

  Type type = Type::kNull;
  int64_t integer = 0;
  std::string text;  // of kText and kError
  std::vector<Reply> elements;
};

// Finds where each reply in a stream ends, and checks its form. It looks at each byte once, however the stream is cut.
class ReplyFramer {
 public:
  // `bytes` may be anything. They start at a reply, and repeat those of the last call if that returned 0. Returns the
  // reply's size, or 0 if more must arrive first.
  Result<size_t> measure(std::string_view bytes);

 private:
  static constexpr size_t kDeepest = 64;

  size_t checked_ = 0;
  size_t depth_ = 0;
  uint64_t due_[kDeepest] = {};  // the elements still to come in each open array
};

// Reads replies that a ReplyFramer has passed, in place, a value at a time. Many rows are read several times faster
// this way than as a Reply. Asking for the wrong type, or past the end, gives an empty value.
class RawReply {
 public:
  RawReply() = default;
  explicit RawReply(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes() const { return rest_; }
  bool is_array() const { return rest_.starts_with('*'); }
  bool is_error() const { return rest_.starts_with('-'); }

  // Each takes one value off the front; array() takes only the header, and returns the number of elements.
  size_t array();
  std::string_view text();
  int64_t integer();
  Reply whole();

 private:
  int64_t take_number();

  std::string_view rest_;
};

}  // namespace cellar::tools
