#include "tools/transfer/input/line_reader.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "base/limits.h"
#include "base/text.h"

namespace cellar::tools::transfer {
namespace {

// Room for the largest value with every byte escaped, as a dump may have it.
constexpr size_t kLongestLine = 2 * limits::kValue + 4 * limits::kMiB;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The first CR or LF from `at` on, or the end. It looks a little at a time, since a file may have only one of the two.
size_t find_line_break(std::string_view text, size_t at) {
  constexpr size_t kStep = 512;
  for (; at < text.size(); at += kStep) {
    const std::string_view part = text.substr(at, kStep);
    const size_t line_feed = part.find('\n');
    const size_t found = std::min(line_feed, part.substr(0, line_feed).find('\r'));
    if (found != std::string_view::npos) return at + found;
  }
  return text.size();
}

}  // namespace

Result<LineReader> LineReader::open(File file, std::string encoding) {
  LineReader reader(CELLAR_TRY(Unpacker::open(std::move(file))));
  const std::string_view start = CELLAR_TRY(reader.ahead(2));
  if (encoding.empty() && (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))) encoding = "UTF-16";
  if (!same_word(encoding, "binary")) reader.encoding_ = std::move(encoding);
  CELLAR_TRY(reader.go_to(1));
  return reader;
}

Status LineReader::go_to(uint64_t line) {
  CELLAR_TRY(input_->rewind());
  unconverted_.clear();
  text_.clear();
  taken_ = number_ = 0;
  at_end_ = false;
  if (!encoding_.empty()) {  // a new converter, since one remembers having read a byte-order mark
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      return error("--encoding does not know '{}'; iconv --list names those that it does", printable(encoding_));
    }
    converter_ = {converter, iconv_close};
  }
  if (CELLAR_TRY(ahead(kByteOrderMark.size())).starts_with(kByteOrderMark)) pass(kByteOrderMark.size());
  while (number_ + 1 < line && !CELLAR_TRY(next()).empty()) {
  }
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
  // Some converters hold a letter back in case an accent follows it.
  if (at_end_ && !invalid) iconv(converter_.get(), nullptr, nullptr, &to, &room);
  text_.commit(to);
  if (left < unconverted_.size()) unconverted_.replace(0, unconverted_.size() - left, {});
  if (!invalid) return {};
  const auto lines = static_cast<uint64_t>(std::count(text_.data() + taken_, to, '\n'));
  return error("line {} of {} is not in the encoding that it was read as; name the right one with --encoding",
               number_ + lines + 1, input_->file().name());
}

Status LineReader::fill() {
  if (taken_ > 0) text_.replace(0, std::exchange(taken_, 0), {});
  if (text_.size() > kLongestLine)
    return error("line {} of {} is longer than 1 GiB", number_ + 1, input_->file().name());
  at_end_ = !CELLAR_TRY(input_->read_into(converter_ ? unconverted_ : text_));
  return converter_ ? convert() : Status();
}

Result<std::string_view> LineReader::ahead(size_t least) {
  while (text_.size() - taken_ < least && !at_end_) CELLAR_TRY(fill());
  return text_.view().substr(taken_);
}

Result<std::string_view> LineReader::next() {
  for (size_t size = 0;;) {
    const std::string_view rest = text_.view().substr(taken_);
    size = find_line_break(rest, size);
    // The byte after a CR decides where the line ends.
    if (size + 1 >= rest.size() && !at_end_) {
      CELLAR_TRY(fill());
      continue;
    }
    const std::string_view line = rest.substr(0, size + (rest.substr(size).starts_with("\r\n") ? 2 : 1));
    taken_ += line.size();
    number_ += line.empty() ? 0 : 1;
    return line;
  }
}

}  // namespace cellar::tools::transfer
