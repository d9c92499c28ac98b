#pragma once

#include <map>

#include "tests/support/random.h"
#include "tests/support/replicas.h"

// What the tests of history and of table operations share.
namespace cellar::test {

using Rows = std::map<std::string, std::string>;

// Each row's versions and deadlines, as text.
inline Rows rows_of(Commander& server, const std::string& table) {
  Rows rows;
  std::string cursor = "0";
  do {
    const Value page =
        server.call({"CSCAN", table, "VERSIONS", "ALL", "WITHEXPIRY", "COUNT", "1000", "CURSOR", cursor});
    for (const Value& row : page[1].elements) rows[row[0].text] = row[1].str();
    cursor = page[0].text;
  } while (cursor != "0");
  return rows;
}

// A write of any kind to one of `rows` rows. Deadlines are `lifetime` milliseconds away.
inline std::string random_write(Random& random, const std::string& table, size_t rows, int64_t lifetime) {
  const std::string row = fmt::format("{} r{}", table, random.below(rows));
  const std::string value = random.text(random.percent(3) ? 3000 : 1 + random.below(30), "abc");
  const size_t column = random.below(4);
  switch (random.below(14)) {
    case 0: return fmt::format("CDEL {} ALL", row);
    case 1: return fmt::format("CDEL {} d:{}", row, column);
    case 2: return fmt::format("CEXPIRE {} PX {}", row, lifetime);
    case 3: return fmt::format("CEXPIRE {} PERSIST", row);
    case 4: return fmt::format("CPUT {} d:{} {} PX {}", row, column, value, lifetime);
    case 5: return fmt::format("CAPPEND {} d:{} {}", row, column, value);
    case 6: return fmt::format("CINCRBY {} d:n 3", row);
    case 7: return fmt::format("CPUT {} d:{} {} DEL d:{}", row, column, value, (column + 1) % 4);
    case 8: return fmt::format("CPUT {} d:{} {} TS {}", row, column, value, 1 + random.below(9));
    default: return fmt::format("CPUT {} d:{} {} e:x {}", row, column, value, column);
  }
}

}  // namespace cellar::test
