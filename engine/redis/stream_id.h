#pragma once

#include <compare>
#include <cstdint>
#include <optional>

namespace cellar {

struct StreamId {
  uint64_t time = 0;
  uint64_t sequence = 0;

  static constexpr StreamId highest() { return {UINT64_MAX, UINT64_MAX}; }
  // Nothing beyond either end.
  std::optional<StreamId> next() const {
    if (*this == highest()) return std::nullopt;
    return StreamId{sequence == UINT64_MAX ? time + 1 : time, sequence + 1};
  }
  std::optional<StreamId> previous() const {
    if (*this == StreamId()) return std::nullopt;
    return StreamId{sequence == 0 ? time - 1 : time, sequence - 1};
  }

  auto operator<=>(const StreamId&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

}  // namespace cellar
