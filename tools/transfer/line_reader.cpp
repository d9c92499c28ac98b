#include "tools/transfer/line_reader.h"

#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"

namespace cellar::tools {
namespace {

constexpr size_t kChunk = 64 * limits::kKiB;
// Room for the largest value with every byte escaped, as a dump may have it.
constexpr size_t kLongestLine = 2 * limits::kValue + 4 * limits::kMiB;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_line_break(char c) { return c == '\n' || c == '\r'; }

}  // namespace

Result<LineReader> LineReader::open(const std::string& path, const std::string& encoding) {
  LineReader reader;
  reader.name_ = path == "-" ? "standard input" : printable(path, 512);
  reader.file_ = {path == "-" ? stdin : std::fopen(path.c_str(), "rbe"), std::fclose};
  if (!reader.file_) return error("cannot open {}: {}", reader.name_, std::strerror(errno));
  struct stat facts {};
  if (fstat(fileno(reader.file_.get()), &facts) == 0 && S_ISREG(facts.st_mode)) {
    reader.size_ = static_cast<uint64_t>(facts.st_size);
  }
  CELLAR_TRY(reader.start(encoding));
  return reader;
}

Status LineReader::start(std::string encoding) {
  CELLAR_TRY(read_into(text_));
  const std::string_view first = text_.view();
  if (encoding.empty() && (first.starts_with("\xFF\xFE") || first.starts_with("\xFE\xFF"))) encoding = "UTF-16";
  if (!encoding.empty() && !same_word(encoding, "binary")) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      return error("--encoding does not know '{}'; iconv --list names those that it does", printable(encoding));
    }
    converter_ = {converter, iconv_close};
    text_.swap(unconverted_);
    CELLAR_TRY(convert());
  }
  if (text_.view().starts_with(kByteOrderMark)) line_end_ = kByteOrderMark.size();
  return {};
}

Status LineReader::read_into(Buffer& buffer) {
  char* room = buffer.reserve(kChunk);
  const size_t count = std::fread(room, 1, kChunk, file_.get());
  if (std::ferror(file_.get()) != 0) return error("cannot read {}: {}", name_, std::strerror(errno));
  buffer.commit(room + count);
  bytes_read_ += count;
  at_end_ = count < kChunk;
  return {};
}

Status LineReader::convert() {
  constexpr size_t kMostGrowth = 12;  // a byte can stand for several characters
  char* from = unconverted_.data();
  size_t left = unconverted_.size();
  size_t room = (left + 1) * kMostGrowth;  // never none: iconv aborts at a null pointer
  char* to = text_.reserve(room);
  const bool stopped = iconv(converter_.get(), &from, &left, &to, &room) == static_cast<size_t>(-1);
  const bool invalid = stopped && (errno != EINVAL || at_end_);
  text_.commit(to);
  unconverted_.replace(0, unconverted_.size() - left, {});
  if (!invalid) return {};
  const auto lines = static_cast<uint64_t>(std::count(text_.data() + line_end_, to, '\n'));
  return error("line {} of {} is not in the encoding that it was read as; name the right one with --encoding",
               number_ + lines + 1, name_);
}

Status LineReader::fill() {
  if (line_end_ > 0) text_.replace(0, std::exchange(line_end_, 0), {});
  if (text_.size() > kLongestLine) return error("line {} of {} is longer than 1 GiB", number_ + 1, name_);
  CELLAR_TRY(read_into(converter_ ? unconverted_ : text_));
  return converter_ ? convert() : Status();
}

Result<std::string_view> LineReader::next() {
  for (size_t size = 0;;) {
    const std::string_view rest = text_.view().substr(line_end_);
    while (size < rest.size() && !is_line_break(rest[size])) ++size;
    // The byte after a CR decides where the line ends.
    if (size + 1 >= rest.size() && !at_end_) {
      CELLAR_TRY(fill());
      continue;
    }
    const std::string_view line = rest.substr(0, size + (rest.substr(size).starts_with("\r\n") ? 2 : 1));
    line_start_ = line_end_;
    line_end_ += line.size();
    number_ += line.empty() ? 0 : 1;
    return line;
  }
}

void LineReader::put_back() {
  number_ -= line_end_ == line_start_ ? 0 : 1;
  line_end_ = line_start_;
}

Result<std::string_view> LineReader::peek_filled() {
  for (;;) {
    const std::string_view line = CELLAR_TRY(next());
    if (!line.empty() && trimmed(line).empty()) continue;
    put_back();
    return line;
  }
}

}  // namespace cellar::tools
