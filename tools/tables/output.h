#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

// Users' bytes in the formats that the tools write.
namespace cellar::tools {

// `text` must be UTF-8.
void append_json_string(std::string_view text, std::string& out);
// A JSON string for text, and {"base64":"..."} for other bytes.
void append_json_bytes(std::string_view bytes, std::string& out);
std::optional<std::string> decode_base64(std::string_view text);

// Quoted where it must be. What a spreadsheet would run as a formula gets an apostrophe in front, also after a
// semicolon, a tab or a line break.
void append_csv_field(std::string_view bytes, std::string& out);
// The bytes that such a field, once unquoted, was made from.
std::string without_formula_guards(std::string_view field);

// "1 row", "2 rows".
std::string counted(uint64_t count, std::string_view noun);
// "512 B", "1.5 MiB".
std::string format_bytes(uint64_t bytes);

// Writes `text` to standard output, and empties it.
Status write_out(std::string& text);
// Hands what was written to the system.
Status flush_out();

}  // namespace cellar::tools
