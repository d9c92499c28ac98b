#include "tools/bench/keyspace.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

template <uint64_t kBase>
char* put_digits(char* at, uint64_t number, size_t width) {
  for (size_t i = width; i-- > 0; number /= kBase) at[i] = "0123456789abcdef"[number % kBase];
  return at + width;
}

}  // namespace

Result<Keyspace> Keyspace::from_file(const std::string& path, uint64_t most) {
  std::ifstream file(path, std::ios::binary);
  std::set<std::string> lines;
  std::string line;
  for (uint64_t number = 1; lines.size() < most && std::getline(file, line); ++number) {
    if (number == 1 && (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))) {
      return error("{} is in UTF-16; save it as UTF-8", printable(path));
    }
    if (number == 1 && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    if (line.size() > limits::kRowKey) {
      return error("line {} of {} is longer than a row key's {} bytes", number, printable(path), limits::kRowKey);
    }
    if (!line.empty()) lines.insert(line);
  }
  if (!file && !file.eof()) return error("cannot read {}: {}", printable(path), std::strerror(errno));
  if (lines.empty()) return error("{} has no keys; it should have one on each line", printable(path));

  Keyspace keys(lines.size());
  while (!lines.empty()) keys.lines_.push_back(std::move(lines.extract(lines.begin()).value()));
  return keys;
}

std::string_view Keyspace::key(uint64_t index, Scratch& scratch) const {
  if (!lines_.empty()) return lines_[index];
  char* at = put_digits<10>(copy_bytes(scratch.data(), "bench"), index / kGroupKeys, 7);
  at = put_digits<10>(copy_bytes(at, "|"), index, 10);
  put_digits<16>(copy_bytes(at, "|"), (index + 1) * 0x9e3779b97f4a7c15, 16);
  return {scratch.data(), scratch.size()};
}

std::string_view Keyspace::name(uint64_t index, Scratch& scratch) const {
  if (!lines_.empty()) return lines_[index];
  return {scratch.data(), put_digits<10>(copy_bytes(scratch.data(), "bench:"), index, 10)};
}

}  // namespace cellar::tools
