// What a replica reads from its primary, and a cluster's node from its peers.
#include <cstdint>

#include "protocol/reply_parser.h"
#include "protocol/reply_reader.h"

namespace {

// However the input is cut, a reply ends in the same place, and the reader stays inside it.
void frame_and_read(std::string_view input) {
  const cellar::Result<size_t> whole = cellar::ReplyFramer().next(input);
  if (!whole || *whole == 0) return;
  cellar::ReplyFramer framer;
  for (size_t size = 1; size <= *whole; ++size) {
    const cellar::Result<size_t> part = framer.next(input.substr(0, size));
    CELLAR_ASSERT(part && *part == (size == *whole ? size : 0));
  }
  CELLAR_ASSERT(cellar::ReplyReader(input).skip().size() == *whole);
  static_cast<void>(cellar::failure_of_reply(input.substr(0, *whole)));
  for (cellar::ReplyReader in(input); !in.done();) {
    const char type = in.rest()[0];
    type == ':' ? void(in.integer()) : type == '$' || type == '+' ? void(in.text()) : void(in.aggregate());
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  frame_and_read(input);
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
