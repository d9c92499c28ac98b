#include "persistence/rdb/crc64.h"

#include <array>

#include "base/bytes.h"

namespace cellar::rdb {
namespace {

constexpr uint64_t kReflectedPolynomial = 0x95ac9329ac4bc9b5;
constexpr size_t kStride = 16;

// Table n gives the remainder of a byte that n zero bytes follow, so that the bytes of a stride are independent.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint64_t, 256>, kStride> tables = {};
  for (size_t byte = 0; byte < 256; ++byte) {
    uint64_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * kReflectedPolynomial;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

uint64_t crc64(std::string_view bytes, uint64_t so_far) {
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    const uint64_t first = load<uint64_t>(bytes.data()) ^ so_far;
    const auto second = load<uint64_t>(bytes.data() + 8);
    so_far = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) {
      so_far ^= kCrcTables[15 - i][first >> 8 * i & 0xff] ^ kCrcTables[7 - i][second >> 8 * i & 0xff];
    }
  }
  for (const char byte : bytes) so_far = kCrcTables[0][(so_far ^ static_cast<uint8_t>(byte)) & 0xff] ^ so_far >> 8;
  return so_far;
}

}  // namespace cellar::rdb
