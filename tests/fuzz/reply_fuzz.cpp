// What a replica reads from its primary.
#include <cstdint>

#include "protocol/reply_parser.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto parsed = cellar::parse_scalar_reply(input);
  if (!parsed || !*parsed) return 0;
  const cellar::ScalarReply& reply = **parsed;
  CELLAR_ASSERT(reply.size <= size && reply.text.begin() > input.begin() &&
                reply.text.end() + 2 == input.begin() + reply.size);
  // Until its last byte has come, it is neither a reply nor an error.
  const auto early = cellar::parse_scalar_reply(input.substr(0, reply.size - 1));
  CELLAR_ASSERT(early && !*early);
  return 0;
}
