#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace cellar::tools {

// Draws the numbers of keys. The sequence is the same for the same seed, so that every server gets the same requests.
class KeyChooser {
 public:
  // The seed changes the draws, but not which keys are popular or the order of shuffled().
  explicit KeyChooser(uint64_t keys, uint64_t seed = 0);

  // A number below `keys`: uniform, or by Zipf's law with the popular keys scattered among the rest.
  uint64_t next(bool zipf) { return zipf ? order_[rank()] : below(order_.size()); }
  // A number below `keys` by Zipf's law, with 0 the likeliest.
  uint64_t rank();
  // A uniform number below `limit`.
  uint64_t below(uint64_t limit) { return static_cast<uint64_t>((__uint128_t{random_()} * limit) >> 64); }
  // The number at this place in a random order of all the keys.
  uint64_t shuffled(uint64_t place) const { return order_[place]; }

 private:
  std::mt19937_64 random_;
  std::vector<uint32_t> order_;
  double zeta_ = 0;
  double eta_ = 0;
};

}  // namespace cellar::tools
