#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Users' bytes, laid out for a terminal.
namespace cellar::tools {

// As printable(), but whole, and with double quotes left as they are.
std::string for_terminal(std::string_view bytes);
// The same, but what would be wider than `most` columns is cut, and ends in "...".
std::string for_terminal(std::string_view bytes, size_t most);

// How many of a terminal's columns such text takes: two for a Chinese character, and none for a combining accent.
size_t display_width(std::string_view text);

// Lines of fields in aligned columns. The first write() fixes the columns' widths, so that a long table need not be
// held.
class TextTable {
 public:
  // A field wider than `widest` pushes the rest of its line aside, and leaves the other lines alone.
  explicit TextTable(size_t columns, size_t widest = SIZE_MAX) : widths_(columns), widest_(widest) {}

  // The next field, which must be safe to show.
  void add(std::string text);
  // Appends the lines that were added since the last call.
  void write(std::string& out);

  size_t width() const;
  size_t held_bytes() const { return held_bytes_; }
  bool has_written() const { return has_written_; }

 private:
  static constexpr size_t kGap = 2;

  std::vector<size_t> widths_;
  size_t widest_;
  std::vector<std::string> held_;
  size_t held_bytes_ = 0;
  bool has_written_ = false;
};

}  // namespace cellar::tools
