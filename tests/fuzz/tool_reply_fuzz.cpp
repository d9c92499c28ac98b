// What the tools read from a server.
#include <cstdint>

#include "tools/client/reply.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellar::tools;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto measured = ReplyFramer().measure(input);
  if (!measured || *measured == 0) return 0;

  ReplyFramer in_pieces;
  for (size_t part = 0; part <= *measured; ++part) {
    const auto found = in_pieces.measure(input.substr(0, part));
    CELLAR_ASSERT(found && *found == (part == *measured ? part : 0));
  }
  RawReply reply(input.substr(0, *measured));
  reply.whole();
  CELLAR_ASSERT(reply.bytes().empty());

  // A reader that expects another shape stays within the reply.
  reply = RawReply(input.substr(0, *measured));
  for (const char byte : input) {
    if (byte % 3 == 0) reply.array();
    if (byte % 3 == 1) reply.text();
    if (byte % 3 == 2) reply.integer();
    CELLAR_ASSERT(reply.bytes().size() <= *measured);
  }
  return 0;
}
