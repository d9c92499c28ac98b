#include "persistence/format.h"

#include <xxhash.h>

#include <random>

namespace cellar {
namespace {

constexpr std::string_view kMagic(
    "\x89"
    "CELLAR\n");
constexpr size_t kCheckedHeader = FileHeader::kSize - sizeof(uint64_t);
constexpr size_t kCheckedFrameHeader = Frame::kHeaderSize - sizeof(uint32_t);
constexpr uint64_t kHighestNumber = uint64_t{1} << 62;

uint64_t checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint32_t frame_header_checksum(const char* header, uint64_t seed) {
  return static_cast<uint32_t>(checksum({header, kCheckedFrameHeader}, seed));
}

}  // namespace

Identity Identity::random() {
  std::random_device source;
  Identity identity;
  for (uint8_t& byte : identity.store) byte = static_cast<uint8_t>(source());
  for (uint8_t& byte : identity.replication) byte = static_cast<uint8_t>(source());
  return identity;
}

std::string FileHeader::encode() const {
  Buffer out;
  out.append(kMagic);
  out.put_fixed(kFormatVersion);
  out.put_fixed(kind);
  out.put_fixed(identity.store);
  out.put_fixed(identity.replication);
  out.put_fixed(log_number);
  out.put_fixed(first_sequence);
  out.put_fixed(created);
  out.put_fixed(checksum(out.view(), 0));
  return std::string(out.view());
}

uint64_t FileHeader::seed() const { return load<uint64_t>(encode().data() + kCheckedHeader); }

Result<FileHeader> FileHeader::decode(std::string_view bytes) {
  if (bytes.size() < kSize) return Status(kDamaged, "is cut short inside its header");
  ByteReader in(bytes);
  if (in.bytes(kMagic.size()) != kMagic) return Status(kDamaged, "is not a Cellar file, or its header is damaged");
  const auto version = in.fixed<uint32_t>();
  const FileHeader header{in.fixed<FileKind>(),
                          {in.fixed<decltype(Identity::store)>(), in.fixed<decltype(Identity::replication)>()},
                          in.fixed<uint64_t>(),
                          in.fixed<Sequence>(),
                          in.fixed<Timestamp>()};
  // Every format keeps this checksum where it is, so that a damaged version is not taken for a newer one.
  if (in.fixed<uint64_t>() != checksum(bytes.substr(0, kCheckedHeader), 0) || version == 0) {
    return Status(kDamaged, "has a damaged header");
  }
  if (version > kFormatVersion) {
    return error("is in format {}, and this Cellar reads formats up to {}; use a newer Cellar", version,
                 kFormatVersion);
  }
  if (header.log_number - 1 > kHighestNumber || header.first_sequence - 1 > kHighestNumber) {
    return Status(kDamaged, "has a header whose numbers are out of range");
  }
  return header;
}

void Frame::seal(Buffer& out, uint64_t seed) const {
  const std::string_view entries = out.view().substr(kHeaderSize);
  char* to = out.data();
  for (const uint64_t field : {uint64_t{entries.size()}, first, count, synced, checksum(entries, seed)}) {
    to = store(to, field);
  }
  store(to, frame_header_checksum(out.data(), seed));
}

std::optional<uint64_t> Frame::body_size(const char* header, uint64_t seed) {
  const auto first = load<Sequence>(header + sizeof(uint64_t));
  if (first == 0 || load<uint32_t>(header + kCheckedFrameHeader) != frame_header_checksum(header, seed)) return {};
  return load<uint64_t>(header);
}

std::optional<Frame> Frame::decode(std::string_view bytes, uint64_t seed) {
  ByteReader in(bytes.substr(sizeof(uint64_t)));
  const Frame frame{in.fixed<Sequence>(), in.fixed<uint64_t>(), in.fixed<Sequence>(), bytes.substr(kHeaderSize)};
  if (in.fixed<uint64_t>() != checksum(frame.body, seed)) return {};
  return frame;
}

}  // namespace cellar
