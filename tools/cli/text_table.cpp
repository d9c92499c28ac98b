#include "tools/cli/text_table.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace cellar::tools {
namespace {

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// Takes one character off the front of valid UTF-8, and returns its width.
size_t take_character(std::string_view& text) {
  UChar32 code = 0;
  size_t size = 0;
  U8_NEXT_UNSAFE(reinterpret_cast<const uint8_t*>(text.data()), size, code);
  text.remove_prefix(size);
  if (size == 1) return 1;
  const int32_t jamo = u_getIntPropertyValue(code, UCHAR_HANGUL_SYLLABLE_TYPE);
  const bool joins_previous = (U_GET_GC_MASK(code) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0 ||
                              jamo == U_HST_VOWEL_JAMO || jamo == U_HST_TRAILING_JAMO;
  if (joins_previous) return 0;
  const int32_t kind = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
  return kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
}

}  // namespace

std::string for_terminal(std::string_view bytes) {
  std::string shown;
  for (const std::string_view piece : split(bytes, "\"")) shown += printable(piece, piece.size()) + '"';
  shown.pop_back();
  return shown;
}

std::string for_terminal(std::string_view bytes, size_t most) {
  // This is room for an accent or two on every character, and spares a long value from being escaped.
  constexpr size_t kBytesInColumn = 8;
  constexpr std::string_view kEllipsis = "...";
  size_t taken = bytes.size() / kBytesInColumn > most ? most * kBytesInColumn : bytes.size();
  for (int back = 0; back < 3 && taken < bytes.size() && continues_character(bytes[taken]); ++back) --taken;
  std::string shown = for_terminal(bytes.substr(0, taken));
  if (taken == bytes.size() && display_width(shown) <= most) return shown;
  size_t kept = 0;
  size_t width = kEllipsis.size();
  for (std::string_view rest = shown; !rest.empty() && (width += take_character(rest)) <= most;) {
    kept = shown.size() - rest.size();
  }
  return shown.erase(kept).append(kEllipsis);
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += take_character(text);
  return width;
}

void TextTable::add(std::string text) {
  size_t& width = widths_[held_.size() % widths_.size()];
  if (!has_written_) width = std::clamp(display_width(text), width, widest_);
  held_bytes_ += text.size() + 1;
  held_.push_back(std::move(text));
}

void TextTable::write(std::string& out) {
  size_t padding = 0;  // it is owed only if more text follows on the line
  for (size_t i = 0; i < held_.size(); ++i) {
    const size_t column = i % widths_.size();
    if (!held_[i].empty()) out.append(std::exchange(padding, 0), ' ').append(held_[i]);
    if (column + 1 < widths_.size()) {
      padding += kGap + widths_[column] - std::min(widths_[column], display_width(held_[i]));
    } else {
      padding = 0;
      out += '\n';
    }
  }
  held_.clear();
  held_bytes_ = 0;
  has_written_ = true;
}

size_t TextTable::width() const { return std::accumulate(widths_.begin(), widths_.end(), kGap * (widths_.size() - 1)); }

}  // namespace cellar::tools
