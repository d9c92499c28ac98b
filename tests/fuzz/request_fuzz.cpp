#include <algorithm>
#include <string>

#include "protocol/request_parser.h"

namespace {

using namespace cellar;

// The requests in `bytes`, and any error, when they arrive `step` at a time.
std::vector<std::string> parse(std::string_view bytes, size_t step) {
  RequestParser parser;
  std::vector<std::string> seen;
  for (size_t arrived = std::min(step, bytes.size()); !bytes.empty();) {
    // A copy of just what has arrived lets AddressSanitizer see any read beyond it.
    const std::vector<char> input(bytes.begin(), bytes.begin() + arrived);
    Arena arena;
    std::vector<std::string_view> words;
    const Result<size_t> size = parser.parse({input.data(), input.size()}, {}, arena, words);
    if (!size) {
      seen.emplace_back(size.status().message());
      break;
    }
    CELLAR_ASSERT(*size <= arrived && (*size > 0 || words.empty()));
    if (*size == 0 && arrived == bytes.size()) break;
    if (*size > 0) seen.push_back(std::to_string(words.size()));
    seen.insert(seen.end(), words.begin(), words.end());
    bytes.remove_prefix(*size);
    arrived = std::min(arrived - *size + step, bytes.size());
  }
  return seen;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  CELLAR_ASSERT(parse(bytes, 1 + data[0] % 16) == parse(bytes, size));
  return 0;
}
