#include "tools/web/ingest/warc.h"

#include <charconv>
#include <ctime>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"

namespace cellar::tools::web {
namespace {

constexpr std::string_view kVersionLine = "WARC/";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kLongestLine = 64 * limits::kKiB;
constexpr size_t kLongestHeader = limits::kMiB;

// Whether what follows a block is the blank lines that end a record, and not more of the same.
bool ends_record(std::string_view next) {
  const size_t text = std::min(next.find_first_not_of("\r\n"), next.size());
  return text == next.size() || next.starts_with("\r\n\r\n") || next.substr(text).starts_with(kVersionLine);
}

}  // namespace

Result<WarcReader> WarcReader::open(const std::string& path, size_t most_bytes) {
  ArchiveInput input = CELLAR_TRY(ArchiveInput::open(path));
  const bool looks_right = input.peek(kLongestLine).find(kVersionLine) != std::string_view::npos;
  CELLAR_TRY(input.failure());
  if (input.peek(kByteOrderMark.size()) == kByteOrderMark) input.skip(kByteOrderMark.size());
  if (!looks_right && input.damage()) {
    return error("it is not a WARC file, plain or gzipped; for HTML files, name their folder and give --base URL");
  }
  return WarcReader(std::move(input), most_bytes);
}

// With its line break. Empty when there are no more bytes.
std::string_view WarcReader::peek_line() {
  for (size_t size = 128;; size *= 2) {
    const std::string_view bytes = input_.peek(size);
    if (const size_t end = bytes.find('\n'); end != std::string_view::npos) return bytes.substr(0, end + 1);
    if (bytes.size() < size || size >= kLongestLine) return bytes;
  }
}

Status WarcReader::cut_short() {
  Status why = input_.damage();
  if (why) return error("the file ends before the record does");
  input_.pass_damage();
  return why;
}

Result<std::optional<WarcRecord>> WarcReader::next() {
  for (;;) {
    position_ = input_.position();
    const std::string_view line = peek_line();
    if (line.empty()) {
      if (input_.damage()) return std::nullopt;
      lost_ = true;
      return cut_short();
    }
    const bool starts_record = line.starts_with(kVersionLine);
    const bool is_stray = !starts_record && !trimmed(line).empty();
    input_.skip(line.size());
    if (starts_record) {
      auto record = read_record();
      lost_ = !record;
      return record;
    }
    if (is_stray && !std::exchange(lost_, true)) return error("it does not start with a WARC version line");
  }
}

Result<std::optional<WarcRecord>> WarcReader::read_record() {
  WarcRecord record;
  for (bool ended = false; !ended;) {
    const std::string_view line = peek_line();
    if (line.empty()) return cut_short();
    if (line.starts_with(kVersionLine)) return error("its header is cut short");
    if (input_.position() - position_ > kLongestHeader) return error("its header is over {} bytes", kLongestHeader);
    ended = trimmed(line).empty();
    if (!ended) record.headers.add_line(line);
    input_.skip(line.size());
  }
  const std::string_view length = record.headers.get("Content-Length");
  uint64_t size = 0;
  if (const auto [end, failure] = std::from_chars(length.begin(), length.end(), size);
      failure != std::errc() || end != length.end()) {
    return error("its Content-Length, '{}', is not a number", printable(length));
  }

  // The block is not taken until its end is seen to be right, so a wrong length cannot swallow the records after it.
  constexpr size_t kLookPast = 16;
  record.oversized = size > most_bytes_;
  record.truncated = !record.headers.all("WARC-Truncated").empty();
  const size_t kept = std::min<uint64_t>(size, most_bytes_);
  const std::string_view bytes = input_.peek(kept + kLookPast);
  if (bytes.size() < kept) return cut_short();
  if (!record.oversized && !ends_record(bytes.substr(kept))) return error("it does not end where its length says");
  record.block = block_.assign(bytes.substr(0, kept));
  if (input_.skip(size)) return record;
  return error("{}; its Content-Length is {}, and nothing within that was read", cut_short().message(), size);
}

Result<int64_t> parse_warc_date(std::string_view text) {
  const std::string terminated(text);
  std::tm fields{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  int64_t micros = int64_t{timegm(&fields)} * 1'000'000;
  if (rest != nullptr && *rest == '.') {
    for (int64_t worth = 100'000; is_digit(*++rest); worth /= 10) micros += (*rest - '0') * worth;
  }
  if (rest == nullptr || std::string_view(rest) != "Z" || micros < 0 || micros > limits::kTimestamp) {
    return error("its WARC-Date, '{}', is not a time such as 2024-05-18T01:58:10Z", printable(text));
  }
  return micros;
}

}  // namespace cellar::tools::web
