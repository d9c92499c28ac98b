#include "tools/transfer/versions/key_census.h"

#include <algorithm>

namespace cellar::tools::transfer {

Status KeyCensus::add(std::string_view key, int64_t time, uint64_t line) {
  return records_.add({std::hash<std::string_view>()(key), time, line});
}

Result<KeyCensus::Totals> KeyCensus::finish() {
  Totals totals;
  VersionSorter::Version last{};
  // Of the key at hand.
  uint64_t records = 0;
  uint64_t first_line = 0;
  CELLAR_TRY(records_.each([&](const VersionSorter::Version& record) {
    if (records == 0 || record.owner != last.owner) {
      ++totals.keys;
      records = 0;
      first_line = record.line;
    } else {
      const uint64_t later_line = std::max(first_line, record.line);
      first_line = std::min(first_line, record.line);
      if (totals.repeats++ == 0 || later_line < totals.repeat_line) {
        totals.repeat_line = later_line;
        totals.repeated_line = first_line;
      }
      totals.shares_times |= record.time == last.time;
    }
    totals.most = std::max(totals.most, ++records);
    last = record;
  }));
  return totals;
}

}  // namespace cellar::tools::transfer
