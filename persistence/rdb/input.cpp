#include "persistence/rdb/input.h"

#include <lzf.h>

#include <algorithm>

#include "base/limits.h"
#include "base/number.h"
#include "persistence/rdb/crc64.h"

namespace cellar::rdb {
namespace {

constexpr size_t kWindowSize = 128 * limits::kKiB;
// Three bytes of LZF stand for at most 264.
constexpr uint64_t kBestLzfRatio = 88;
constexpr uint64_t kLongestLzf = 2 * limits::kGiB;

}  // namespace

Status too_long() { return {kUnsupported, "it has a string or an entry that is longer than Cellar allows"}; }

void Input::fail(Status why) {
  if (!ok()) return;
  status_ = std::move(why);
  size_ = fetched_ = offset();
  rest_ = {};
}

uint64_t Input::checksum() {
  const size_t read = window_.size() - rest_.size();
  checksum_ = crc64(window_.view().substr(summed_, read - summed_), checksum_);
  summed_ = read;
  return checksum_;
}

bool Input::fetch(uint64_t size) {
  if (size > remaining()) {
    fail("it ends too soon");
    return false;
  }
  checksum();
  window_.replace(0, std::exchange(summed_, 0), {});
  const size_t more = std::min(std::max<uint64_t>(size - window_.size(), kWindowSize), size_ - fetched_);
  char* room = window_.reserve(more);
  Status read = file_->read(fetched_, room, more);
  window_.commit(room + more);
  fetched_ += more;
  rest_ = window_.view();
  if (!read) fail(std::move(read));
  return ok();
}

uint64_t Input::length_from(uint8_t first) {
  if (first < kLength14) return first;
  if (first < kLength32) return uint64_t{first - 0U - kLength14} << 8 | byte();
  if (first == kLength32) return __builtin_bswap32(fixed<uint32_t>());
  if (first == kLength64) return __builtin_bswap64(fixed<uint64_t>());
  fail("a length is malformed");
  return 0;
}

uint64_t Input::count() {
  const uint64_t things = length();
  if (things > remaining()) fail("it ends too soon");
  return ok() ? things : 0;
}

uint64_t Input::copy_length(Buffer& out) {
  const uint8_t first = peek();
  const size_t start = out.size();
  out.append(bytes(first < kLength14 ? 1 : first < kLength32 ? 2 : first == kLength32 ? 5 : 9));
  if (first < kLength14) return first;
  Input copy(out.view().substr(start));
  const uint64_t value = copy.length();
  if (!copy.ok()) fail(copy.status());
  return value;
}

void Input::copy_string(Buffer& out) {
  const uint8_t first = peek();
  if (first >= kStringInt8 && first < kStringLzf) return out.append(bytes(1 + (1U << (first - kStringInt8))));
  if (first == kStringLzf) out.append(bytes(1));
  const uint64_t size = copy_length(out);
  if (first == kStringLzf) copy_length(out);
  out.append(bytes(size));
}

std::string_view Input::string_from(uint8_t first) {
  int64_t integer = 0;
  switch (first) {
    case kStringInt8: integer = fixed<int8_t>(); break;  // NOLINT(bugprone-signed-char-misuse): it is a number
    case kStringInt16: integer = fixed<int16_t>(); break;
    case kStringInt32: integer = fixed<int32_t>(); break;
    case kStringLzf: return decompress();
    default: return bytes(length_from(first));
  }
  decoded_.clear();
  if (ok()) decoded_.append(IntegerText(integer));
  return decoded_.view();
}

std::string_view Input::decompress() {
  const uint64_t stored_size = length();
  const uint64_t size = length();
  const std::string_view stored = bytes(stored_size);
  decoded_.clear();
  if (stored.empty() || size == 0 || std::max(stored_size, size) > kLongestLzf || size > stored_size * kBestLzfRatio ||
      lzf_decompress(stored.data(), static_cast<unsigned>(stored_size), decoded_.reserve(size),
                     static_cast<unsigned>(size)) != size) {
    fail("a compressed string is malformed");
    return {};
  }
  return {decoded_.data(), size};
}

}  // namespace cellar::rdb
