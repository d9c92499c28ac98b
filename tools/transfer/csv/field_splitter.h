#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace cellar::tools::transfer {

struct Dialect {
  // Spaces that belong to the file's layout and not to its values.
  enum class Padding : uint8_t { kNone, kAfterSeparator, kAligned };

  char separator = ',';
  bool has_quoting = true;  // otherwise a quote is a character like any other
  Padding padding = Padding::kNone;
};

// Splits lines into fields, as RFC 4180 says. In a field that does not start with one, a quote is text: 5" disk.
class FieldSplitter {
 public:
  enum class Outcome : uint8_t {
    kComplete,
    kOpen,       // a quoted field goes on in the next line
    kMalformed,  // text follows a closing quote
  };

  explicit FieldSplitter(Dialect dialect) : dialect_(dialect) {}

  // Each takes a line with its ending. The first begins a record, and the second follows kOpen.
  Outcome start(std::string_view line);
  Outcome go_on(std::string_view line) { return split_quoted(line, true); }

  // Of a record that is complete. They may borrow from its line.
  const std::vector<std::string_view>& fields() const { return fields_; }

 private:
  Outcome split_quoted(std::string_view line, bool is_open);
  bool take_quoted(std::string_view& line);
  std::string_view unpadded(std::string_view field, bool is_first) const;

  Dialect dialect_;
  std::vector<std::string_view> fields_;
  // For a record with quotes: its fields' bytes, and where each ends.
  Buffer bytes_;
  std::vector<size_t> ends_;
};

}  // namespace cellar::tools::transfer
