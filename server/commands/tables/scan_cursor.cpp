#include "server/commands/tables/scan_cursor.h"

#include <xxhash.h>

#include <charconv>

#include "base/buffer.h"
#include "base/text.h"

namespace cellar {
namespace {

constexpr size_t kCheckSize = 6;

}  // namespace

std::string CursorScope::encode(std::string_view position) const {
  Buffer bytes;
  bytes.put_string(table);
  bytes.put_byte(reversed ? 1 : 0);
  bytes.put_string(index);
  const size_t start = bytes.size();
  bytes.append(position);
  bytes.put_fixed(XXH3_64bits(bytes.data(), bytes.size()));

  std::string text(2 * (position.size() + kCheckSize), '0');
  for (size_t i = 0; i < text.size(); ++i) {
    text[i] = "0123456789abcdef"[static_cast<uint8_t>(bytes.data()[start + i / 2]) >> (i % 2 == 0 ? 4 : 0) & 15];
  }
  return text;
}

Result<std::string> CursorScope::decode(std::string_view cursor) const {
  if (cursor == "0") return std::string();
  std::string position(std::max(cursor.size() / 2, kCheckSize) - kCheckSize, '\0');
  for (size_t i = 0; i < position.size(); ++i) {
    std::from_chars(&cursor[2 * i], &cursor[2 * i + 2], reinterpret_cast<uint8_t&>(position[i]), 16);
  }
  if (!position.empty() && encode(position) == cursor) return position;
  return error("CURSOR '{}' is not a cursor for this table, direction and BY column; CURSOR 0 starts again",
               printable(cursor, 32));
}

}  // namespace cellar
