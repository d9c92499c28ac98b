#include "server/config/password.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <vector>

#include "base/status.h"

namespace cellar {

std::string hash_password(std::string_view password) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  CELLAR_ASSERT(SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(), digest) != nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool is_password_hash(std::string_view text) {
  return text.size() == 2 * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool same_hash(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string random_password(size_t digits) {
  std::vector<unsigned char> bytes((digits + 1) / 2);
  CELLAR_ASSERT(RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1);
  return fmt::format("{:02x}", fmt::join(bytes, "")).substr(0, digits);
}

}  // namespace cellar
