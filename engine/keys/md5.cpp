#include "engine/keys/md5.h"

// OpenSSL would have us use EVP, whose set-up costs two thirds as much again as hashing a key, and which FIPS systems
// refuse even where, as here, the hash is not for security.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>

#include <array>

#include "engine/keys/md5_avx2.h"

namespace cellar {
namespace {

using Digest = std::array<unsigned char, 16>;

Digest md5(std::string_view bytes) {
  Digest digest;
  MD5(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return digest;
}

}  // namespace

uint16_t md5_head(std::string_view bytes) {
  const Digest digest = md5(bytes);
  return static_cast<uint16_t>(digest[0] << 8 | digest[1]);
}

void md5_heads(std::span<const std::string_view> inputs, uint16_t* out) {
#ifdef __x86_64__
  if (inputs.size() > 1 && __builtin_cpu_supports("avx2")) return md5_heads_avx2(inputs, out);
#endif
  for (const std::string_view input : inputs) *out++ = md5_head(input);
}

std::string md5_hex(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : md5(bytes)) {
    hex += "0123456789abcdef"[byte >> 4];
    hex += "0123456789abcdef"[byte & 15];
  }
  return hex;
}

}  // namespace cellar
