#include <algorithm>

#include "engine/keys/url_key.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellar;
  const std::string_view input(reinterpret_cast<const char*>(data), size);

  const auto key = url_key(input);
  if (key) {
    CELLAR_ASSERT(std::all_of(key->begin(), key->end(), [](char c) { return c > ' ' && c <= '~'; }));
    const auto url = key_url(*key);
    CELLAR_ASSERT(url);
    const auto again = url_key(*url);
    CELLAR_ASSERT(again && *again == *key);
  }
  if (const auto url = key_url(input)) {
    const auto again = url_key(*url);
    CELLAR_ASSERT(again && *again == input);
  }
  if (const auto host = host_key(input)) CELLAR_ASSERT(key && *key == *host);
  return 0;
}
