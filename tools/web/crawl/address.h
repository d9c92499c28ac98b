#pragma once

#include <cstdint>
#include <string>

namespace cellar::tools::web {

// How far from the open Internet an address is. Frontiers store these numbers.
enum class Zone : uint8_t { kPublic = 0, kPrivate = 1, kLinkLocal = 2 };

// The zone of an IPv4 or IPv6 address in text. Loopback, multicast and reserved addresses are private, an IPv6 address
// that wraps an IPv4 one is in that one's zone, and text that is no address is in the innermost.
Zone zone_of(const std::string& address);

// A link may lead outwards or stay in its page's zone, but never lead inwards.
inline bool may_follow(Zone page, const std::string& address) { return zone_of(address) <= page; }

}  // namespace cellar::tools::web
