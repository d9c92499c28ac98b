#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/number.h"
#include "server/cluster/peer_call.h"
#include "server/core/session.h"

namespace cellar::cluster {

// When to try again requests that were turned back, and when to give up. The pause grows, from the moment that a
// handover takes to a small part of a failover.
class Retry {
 public:
  // Call when a try has failed. Returns false if the shard is not worth another.
  bool note_failure(const Cluster& cluster, const View& view, ShardId shard) {
    constexpr int64_t kLongestPause = 25 * kMicrosPerMilli;
    const int64_t now = cluster.elapsed();
    if (!failing_since_) failing_since_ = now;
    next_ = now + std::clamp((now - *failing_since_) / 4, kMicrosPerMilli / 2, kLongestPause);
    return may_come_back(cluster, view, shard, *failing_since_);
  }

  // Whether the last try lasted so long that it must have been taken.
  bool is_stale(const Cluster& cluster) const { return cluster.elapsed() - next_ > 3 * kMicrosPerSecond; }

  // If not, the session is woken when it is.
  bool is_due(const Session& session) const {
    const int64_t left = next_ - session.node().time().elapsed();
    if (left > 0) session.transport().wake_after(1 + left / kMicrosPerMilli);
    return left <= 0;
  }

 private:
  std::optional<int64_t> failing_since_;
  int64_t next_ = 0;
};

// Takes from a Delivery's reason the slot that it starts with, if any.
inline std::optional<HashSlot> take_slot(std::string_view& reason) {
  const size_t space = reason.find(' ');
  const std::optional<int64_t> slot =
      space != std::string_view::npos ? parse_integer(reason.substr(0, space)) : std::nullopt;
  if (!slot || *slot < 0 || *slot >= static_cast<int64_t>(kHashSlots)) return std::nullopt;
  reason.remove_prefix(space + 1);
  return static_cast<HashSlot>(*slot);
}

inline Status fate_is_unknown(std::string_view reason) {
  return {kUncertain, fmt::format("the write may or may not have been made: {}", reason)};
}

}  // namespace cellar::cluster
