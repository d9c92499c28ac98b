#include "tools/tables/output.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/function_ref.h"
#include "base/number.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

Status output_failed() { return error("cannot write to standard output: {}", std::strerror(errno)); }

bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }

// A spreadsheet that splits at semicolons or tabs does not see a field's quotes, and starts a cell after any of these.
constexpr std::string_view kCellBreaks = ";\t\r\n";

// Whether a cell needs a guard. Apostrophes that it has already make no difference, so that a guard can be removed.
bool is_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of('\''), cell.size()));
  const size_t start = cell.find_first_not_of(" \"");
  return start != std::string_view::npos && std::string_view("=+-@").find(cell[start]) != std::string_view::npos &&
         !parse_number(cell);
}

// Gives `take` each cell that a spreadsheet could see in a field, with the byte that ends it.
void for_each_cell(std::string_view field, FunctionRef<void(std::string_view cell, bool is_formula)> take) {
  for (bool is_first = true; !field.empty(); is_first = false) {
    const std::string_view cell = field.substr(0, field.find_first_of(kCellBreaks));
    const std::string_view whole = field.substr(0, cell.size() + 1);
    // Some spreadsheets drop a tab or a CR from the start of a field, and then read what follows.
    const bool starts_with_control = is_first && (whole.ends_with('\t') || whole.ends_with('\r')) &&
                                     cell.find_first_not_of('\'') == std::string_view::npos;
    take(whole, starts_with_control || is_formula(cell));
    field.remove_prefix(whole.size());
  }
}

}  // namespace

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    switch (c) {
      case '"': out += "\\\""; break;
      case '\\': out += "\\\\"; break;
      case '\n': out += "\\n"; break;
      case '\r': out += "\\r"; break;
      case '\t': out += "\\t"; break;
      default: is_control(c) ? out += fmt::format("\\u{:04x}", static_cast<int>(c)) : out += c;
    }
  }
  out += '"';
}

void append_json_bytes(std::string_view bytes, std::string& out) {
  const auto is_binary = [](char c) { return is_control(c) && c != '\n' && c != '\r' && c != '\t'; };
  if (is_utf8(bytes) && std::none_of(bytes.begin(), bytes.end(), is_binary)) return append_json_string(bytes, out);
  out += R"({"base64":")";
  const size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4 + 1);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&out[start]), unsigned_bytes(bytes), static_cast<int>(bytes.size()));
  out.back() = '"';  // in place of the terminator
  out += '}';
}

std::optional<std::string> decode_base64(std::string_view text) {
  const size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding > 0 && text.back() != '=')) return std::nullopt;
  std::string bytes(text.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), unsigned_bytes(text),
                                   static_cast<int>(text.size()));
  if (size != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

void append_csv_field(std::string_view bytes, std::string& out) {
  const bool quoted = bytes.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  if (quoted) out += '"';
  for_each_cell(bytes, [&](std::string_view cell, bool needs_guard) {
    if (needs_guard) out += '\'';
    for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  });
  if (quoted) out += '"';
}

std::string without_formula_guards(std::string_view field) {
  std::string bytes;
  for_each_cell(field, [&](std::string_view cell, bool needs_guard) {
    bytes += cell.substr(needs_guard && cell.starts_with('\'') ? 1 : 0);
  });
  return bytes;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 1000; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, *unit);
}

Status write_out(std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) return output_failed();
  text.clear();
  return {};
}

Status flush_out() { return std::fflush(stdout) == 0 ? Status() : output_failed(); }

}  // namespace cellar::tools
