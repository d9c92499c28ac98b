#include "tools/web/crawl/address.h"

#include <arpa/inet.h>

#include <array>

namespace cellar::tools::web {
namespace {

using Bytes = std::array<uint8_t, 16>;

struct Block {
  Bytes start;
  size_t bits;

  bool holds(const uint8_t* address) const {
    for (size_t bit = 0; bit < bits; ++bit) {
      if (((address[bit / 8] ^ start[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
  }
};

// From IANA's registries of special-purpose addresses.
constexpr Block kLinkLocal4{{169, 254}, 16};
constexpr Block kPrivate4[] = {{{0}, 8},          {{10}, 8},        {{100, 64}, 10}, {{127}, 8}, {{172, 16}, 12},
                               {{192, 0, 0}, 24}, {{192, 168}, 16}, {{198, 18}, 15}, {{224}, 3}};
constexpr Block kLinkLocal6{{0xfe, 0x80}, 10};
constexpr Block kGlobal6{{0x20}, 3};
// Mapped, NAT64 and 6to4: an IPv4 address follows the prefix.
constexpr Block kWrappers[] = {
    {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96}, {{0, 0x64, 0xff, 0x9b}, 96}, {{0x20, 0x02}, 16}};

Zone zone_of_ipv4(const uint8_t* address) {
  if (kLinkLocal4.holds(address)) return Zone::kLinkLocal;
  for (const Block& block : kPrivate4) {
    if (block.holds(address)) return Zone::kPrivate;
  }
  return Zone::kPublic;
}

}  // namespace

Zone zone_of(const std::string& address) {
  Bytes bytes{};
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return zone_of_ipv4(bytes.data());
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) != 1 || kLinkLocal6.holds(bytes.data())) {
    return Zone::kLinkLocal;
  }
  for (const Block& wrapper : kWrappers) {
    if (wrapper.holds(bytes.data())) return zone_of_ipv4(&bytes[wrapper.bits / 8]);
  }
  return kGlobal6.holds(bytes.data()) ? Zone::kPublic : Zone::kPrivate;
}

}  // namespace cellar::tools::web
