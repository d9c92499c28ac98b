#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace cellar {

// md5_heads() with one input in each vector lane. Only on x86-64, and only for a processor that has AVX2.
void md5_heads_avx2(std::span<const std::string_view> inputs, uint16_t* out);

}  // namespace cellar
