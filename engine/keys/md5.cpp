#include "engine/keys/md5.h"

#include <openssl/evp.h>

#include <array>
#include <memory>

#include "base/status.h"
#include "engine/keys/md5_avx2.h"

namespace cellar {
namespace {

using Digest = std::array<unsigned char, 16>;

Digest md5(std::string_view bytes) {
  // Finding the algorithm and making a context cost twice as much as hashing a key, so each thread keeps them.
  // "-fips" permits this use, which is not for security, on systems that otherwise forbid MD5.
  thread_local const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> algorithm(EVP_MD_fetch(nullptr, "MD5", "-fips"),
                                                                               EVP_MD_free);
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Digest digest;
  const bool openssl_has_md5 = EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) == 1 &&
                               EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1 &&
                               EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1;
  CELLAR_ASSERT(openssl_has_md5);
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
