#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// MD5 spreads keys over buckets, because every client's language has it. Nothing relies on it for security.
namespace cellar {

// The first four hex digits of the digest, as a number.
uint16_t md5_head(std::string_view bytes);

// Sets out[i] to md5_head(inputs[i]), many times faster than one by one. Takes any number of inputs of any lengths.
void md5_heads(std::span<const std::string_view> inputs, uint16_t* out);

// The digest as 32 lower-case hex digits.
std::string md5_hex(std::string_view bytes);

}  // namespace cellar
