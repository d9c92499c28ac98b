#pragma once

#include "tests/system/data_tools/cellar.h"

namespace cellar::test {

// Imports text from standard input into the table "t". Flags are split as redis-cli splits a line.
struct Importer : Cellar {
  static Request command(const std::string& flags) { return split("import t - " + flags); }

  // Each returns what the import said.
  std::string load(std::string_view file, const std::string& flags = "--key {id}") const {
    return ok(command(flags), file).err;
  }
  std::string fail(std::string_view file, const std::string& flags = "--key {id}") const {
    return complaint(command(flags), file);
  }
  // It must write nothing.
  std::string stop(std::string_view file, const std::string& flags = "--key {id}") {
    const std::string before = contents();
    std::string said = fail(file, flags);
    CHECK(contents() == before);
    return said;
  }

  // The rows that a file gives a new table.
  std::string imported(std::string_view file, const std::string& flags = "--key {id}") {
    client("CTABLE DROP t");
    last_said = load(file, flags);
    return rows("t");
  }

  std::string contents() { return client("CTABLE LIST") + client("CSCAN t VERSIONS ALL"); }

  std::string last_said;
};

}  // namespace cellar::test
