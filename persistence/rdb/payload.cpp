#include "persistence/rdb/payload.h"

#include "persistence/rdb/crc64.h"

namespace cellar::rdb {

std::optional<Payload> Payload::open(std::string_view bytes) {
  if (bytes.size() < sizeof(Version) + sizeof(uint64_t)) return std::nullopt;
  const std::string_view summed = bytes.substr(0, bytes.size() - sizeof(uint64_t));
  const std::string_view body = summed.substr(0, summed.size() - sizeof(Version));
  const auto version = load<Version>(body.end());
  if (!is_readable(version) || load<uint64_t>(summed.end()) != crc64(summed)) return std::nullopt;
  return Payload{body, version};
}

std::string_view Payload::seal(Output& out) {
  out.fixed(out.version());
  out.fixed(crc64(out.bytes().view()));
  return out.bytes().view();
}

}  // namespace cellar::rdb
