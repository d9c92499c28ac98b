#include "persistence/files/format.h"

#include <xxhash.h>

#include <algorithm>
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

template <typename Bytes>
Bytes random_bytes() {
  std::random_device source;
  Bytes bytes;
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(source());
  return bytes;
}

}  // namespace

Identity Identity::random() { return {random_bytes<decltype(store)>()}; }

HistoryId history_after(const HistoryId& former) {
  auto history = random_bytes<HistoryId>();
  if (former != kNoHistory) std::copy_n(former.begin(), sizeof(Origin), history.begin());
  return history;
}

HistoryId unshared_after(const HistoryId& former) {
  HistoryId history = kNoHistory;
  std::copy_n(former.begin(), sizeof(Origin), history.begin());
  return history;
}

Result<HistoryId> decode_history(std::string_view bytes) {
  if (bytes.size() != sizeof(HistoryId))
    return error("a replication id has {} bytes, and not {}", sizeof(HistoryId), bytes.size());
  return load<HistoryId>(bytes.data());
}

std::string FileHeader::encode() const {
  Buffer out;
  out.append(kMagic);
  out.put_fixed(version);
  out.put_fixed(kind);
  out.put_fixed(identity.store);
  out.put_fixed(history);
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
  FileHeader header{in.fixed<FileKind>(), {in.fixed<decltype(Identity::store)>()}};
  header.version = version;
  header.history = in.fixed<HistoryId>();
  header.log_number = in.fixed<uint64_t>();
  header.first_sequence = in.fixed<Sequence>();
  header.created = in.fixed<Timestamp>();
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

void Frame::seal(char* frame, size_t size, uint64_t seed) const {
  const std::string_view entries(frame + kHeaderSize, size - kHeaderSize);
  char* to = frame;
  for (const uint64_t field : {uint64_t{entries.size()}, first, count, synced, checksum(entries, seed)}) {
    to = store(to, field);
  }
  store(to, frame_header_checksum(frame, seed));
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

Result<bool> Frame::for_each_entry(Visitor visit) const {
  ByteReader in(body);
  for (uint64_t i = 0; i < count; ++i) {
    const auto kind = in.fixed<EntryKind>();
    const std::string_view bytes = in.string();
    if (!in.ok() || kind < EntryKind::kRecord || kind > EntryKind::kNumbered) return false;
    CELLAR_TRY(visit(first + i, kind, bytes));
  }
  return in.done();
}

}  // namespace cellar
