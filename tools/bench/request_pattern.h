#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tools/bench/keyspace.h"

namespace cellar::tools {

// Commands rendered into RESP once, with gaps for what depends on the key.
//
// In the notation, "; " separates commands and a space separates words. A word may start with {value}, and may end with
// one of {key}, {group} (the key's first field), {name} (the key of a Redis string) and {number} (the key's number).
class RequestPattern {
 public:
  RequestPattern(std::string_view commands, std::string_view value);

  size_t commands() const { return commands_; }
  void render(const Keyspace& keys, uint64_t index, Buffer& out) const;

 private:
  enum class Gap : uint8_t { kKey, kGroup, kName, kNumber };

  struct Part {
    Buffer before;
    std::string word_start;
    Gap gap;
  };

  void add_word(std::string_view word, std::string_view value);

  std::vector<Part> parts_;
  Buffer tail_;
  size_t commands_ = 0;
};

}  // namespace cellar::tools
