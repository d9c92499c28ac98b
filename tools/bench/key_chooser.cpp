#include "tools/bench/key_chooser.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cellar::tools {
namespace {

// The key of rank r is drawn in proportion to 1 / r^kSkew.
constexpr double kSkew = 0.99;

double zeta(uint64_t ranks) {
  double sum = 0;
  for (uint64_t rank = 1; rank <= ranks; ++rank) sum += std::pow(static_cast<double>(rank), -kSkew);
  return sum;
}

const double kZetaOfTwo = zeta(2);

}  // namespace

KeyChooser::KeyChooser(uint64_t keys, uint64_t seed) : order_(keys), zeta_(zeta(keys)) {
  std::iota(order_.begin(), order_.end(), 0);
  std::shuffle(order_.begin(), order_.end(), random_);
  random_.seed(seed);
  if (keys > 2) eta_ = (1 - std::pow(2 / static_cast<double>(keys), 1 - kSkew)) / (1 - kZetaOfTwo / zeta_);
}

// Gray's approximation: exact for the two most popular ranks, and a closed form for the rest.
uint64_t KeyChooser::rank() {
  const double u = static_cast<double>(random_() >> 11) * 0x1p-53;
  if (u * zeta_ < 1) return 0;
  if (u * zeta_ < kZetaOfTwo) return 1;
  const double rank = static_cast<double>(order_.size()) * std::pow(eta_ * u - eta_ + 1, 1 / (1 - kSkew));
  return std::min(static_cast<size_t>(rank), order_.size() - 1);
}

}  // namespace cellar::tools
