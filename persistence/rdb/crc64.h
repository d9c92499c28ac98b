#pragma once

#include <cstdint>
#include <string_view>

namespace cellar::rdb {

// The checksum of RDB files and DUMP payloads: CRC-64 with Jones's polynomial, reflected, starting from 0. To continue
// one, pass the result so far.
uint64_t crc64(std::string_view bytes, uint64_t so_far = 0);

}  // namespace cellar::rdb
