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
// In the notation, "; " separates commands and a space separates words. A word may be {script} or start with {value}.
// It may end with one of {key}, {group} (the key's first field), {name} (the key of a Redis string), {number} (the
// key's number), {rows} and {digit}.
class RequestPattern {
 public:
  struct Constants {
    std::string value;
    std::string script;
  };
  struct Variables {
    uint64_t index = 0;  // of the key
    uint64_t rows = 1;
    uint64_t digit = 0;
  };

  RequestPattern(std::string_view commands, const Constants& constants);

  size_t commands() const { return commands_; }
  void render(const Keyspace& keys, const Variables& variables, Buffer& out) const;

 private:
  enum class Gap : uint8_t { kKey, kGroup, kName, kNumber, kRows, kDigit };

  struct Part {
    Buffer before;
    std::string word_start;
    Gap gap;
  };

  void add_word(std::string_view word, const Constants& constants);

  std::vector<Part> parts_;
  Buffer tail_;
  size_t commands_ = 0;
};

}  // namespace cellar::tools
