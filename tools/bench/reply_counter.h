#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace cellar::tools {

// Counts the RESP2 replies in a stream without building them, which would cost more than the server spends on them.
class ReplyCounter {
 public:
  // Takes the stream's next bytes, cut anywhere. Fails at an error reply and at bytes that are not RESP. Since the
  // benchmark only reads what it wrote, it also fails at a null or an empty array.
  Status feed(std::string_view bytes);

  uint64_t replies() const { return replies_; }

 private:
  // Returns how much it took: all but an unfinished line.
  Result<size_t> take(std::string_view bytes);

  std::string unfinished_line_;
  uint64_t to_skip_ = 0;     // bytes of a bulk string that are still to come
  uint64_t values_due_ = 1;  // before the current reply is whole
  uint64_t replies_ = 0;
};

}  // namespace cellar::tools
