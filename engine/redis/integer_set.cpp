#include "engine/redis/integer_set.h"

#include <algorithm>

namespace cellar {
namespace {

size_t width_for(int64_t value) {
  return value == static_cast<int16_t>(value) ? 2 : value == static_cast<int32_t>(value) ? 4 : 8;
}

int64_t read(const char* array, size_t rank, size_t width) {
  const char* from = array + rank * width;
  return width == 2 ? load<int16_t>(from) : width == 4 ? load<int32_t>(from) : load<int64_t>(from);
}

}  // namespace

int64_t IntegerSet::at(size_t rank) const { return read(packed_.begin(), rank, width()); }

size_t IntegerSet::rank_of(int64_t value) const {
  const size_t each = width();
  size_t low = 0;
  for (size_t high = size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (read(packed_.begin(), middle, each) < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool IntegerSet::add(int64_t value) {
  const size_t rank = rank_of(value);
  if (is_at(rank, value)) return false;
  const size_t each = std::max(width(), width_for(value));
  if (each > width()) {
    Packed wider;
    wider.count = packed_.count;
    char* to = wider.append(size() * each);
    for (size_t i = 0; i < size(); ++i) {
      const int64_t old = at(i);
      std::memcpy(to + i * each, &old, each);
    }
    packed_ = std::move(wider);
  }
  const char* place = packed_.begin() + rank * each;
  std::memcpy(packed_.splice(place, place, each), &value, each);
  ++packed_.count;
  return true;
}

bool IntegerSet::erase(int64_t value) {
  const size_t rank = rank_of(value);
  if (!is_at(rank, value)) return false;
  const char* place = packed_.begin() + rank * width();
  packed_.erase(place, place + width());
  --packed_.count;
  return true;
}

}  // namespace cellar
