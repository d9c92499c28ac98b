#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace cellar::test {

// Random choices that a seed repeats on every platform (SplitMix64).
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }
  size_t below(size_t limit) { return bits() % limit; }
  // Both ends are included.
  int64_t between(int64_t least, int64_t most) { return least + static_cast<int64_t>(below(most - least + 1)); }
  bool percent(size_t chance) { return below(100) < chance; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::string text(size_t size, std::string_view alphabet) {
    std::string result(size, ' ');
    for (char& byte : result) byte = alphabet[below(alphabet.size())];
    return result;
  }

 private:
  uint64_t state_;
};

}  // namespace cellar::test
