#pragma once

// The virtual tables call SQLite through the table of functions that it gives to an extension, so the same objects
// serve `cellar sql` and any program that loads them. Only this folder's sources include this header.
#include <sqlite3ext.h>

#include <string_view>

SQLITE_EXTENSION_INIT3

namespace cellar::tools {

// Of text or a blob.
inline std::string_view bytes_of(sqlite3_value* value) {
  const auto* bytes = sqlite3_value_type(value) == SQLITE_BLOB ? sqlite3_value_blob(value) : sqlite3_value_text(value);
  return {static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))};
}

}  // namespace cellar::tools
