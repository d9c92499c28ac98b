#pragma once

#include <sqlite3.h>

#include "tests/system/data_tools/cellar.h"

namespace cellar::test {

inline std::string connect_to(const Cellar& cellar) {
  return "SELECT cellar_connect('redis://127.0.0.1:" + std::to_string(cellar.server.port()) + "');\n";
}

// A database in memory.
class Sqlite {
 public:
  // With nothing of Cellar's in it.
  Sqlite() {
    sqlite3* handle = nullptr;
    REQUIRE(sqlite3_open(":memory:", &handle) == SQLITE_OK);
    handle_.reset(handle);
  }

  // With the extension loaded and connected.
  explicit Sqlite(const Cellar& cellar) : Sqlite() {
    sqlite3_enable_load_extension(handle_.get(), 1);
    REQUIRE(rows("SELECT load_extension('" CELLAR_SQLITE_EXTENSION "')") == "\n");
    REQUIRE(!contains(rows(connect_to(cellar)), "Error"));
  }

  // What the sqlite3 shell would print for `script`, with any error at the end.
  std::string rows(const std::string& script) {
    const auto print = [](void* to, int count, char** values, char** /*names*/) {
      for (int i = 0; i < count; ++i) {
        static_cast<std::string*>(to)->append(values[i] == nullptr ? "" : values[i]).append(i + 1 < count ? "|" : "\n");
      }
      return 0;
    };
    std::string printed;
    if (sqlite3_exec(handle_.get(), script.c_str(), print, &printed, nullptr) == SQLITE_OK) return printed;
    return printed + "Error: " + sqlite3_errmsg(handle_.get());
  }

 private:
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
};

}  // namespace cellar::test
