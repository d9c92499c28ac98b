#pragma once

#include <cstdint>
#include <string_view>

namespace cellar {

// A double as Redis prints it: 3, 0.1, 1.5e+300, -inf. The text always reads back as the same double.
class DoubleText {
 public:
  explicit DoubleText(double value);
  operator std::string_view() const { return {text_, size_}; }

 private:
  char text_[31];
  uint8_t size_;
};

}  // namespace cellar
