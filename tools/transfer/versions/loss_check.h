#pragma once

#include <map>

#include "tools/client/pipeline.h"
#include "tools/tables/definition.h"
#include "tools/transfer/versions/version_sorter.h"

namespace cellar::tools::transfer {

// Some versions of a file, of which the one on the earliest line is described.
struct Loss {
  explicit operator bool() const { return count > 0; }

  uint64_t count = 0;
  uint64_t line = 0;
  uint64_t other_line = 0;  // of the version with the same time, if that is the cause
  FamilyDefinition family;
};

struct Losses {
  Loss replaced;    // by another of the file's, with the same key, column and time
  Loss past_limit;  // of VERSIONS
  Loss past_ttl;
  Loss hidden;  // the file's newest of a column, under a newer one that the table has
};

// Works out, without writing, which versions of a file a table would not keep.
class LossCheck {
 public:
  // `table` has the limits; a family that it lacks has none. `client` is null if no stored version can matter.
  LossCheck(Client* client, std::string name, TableDefinition table);

  // Has the versions counted that the row holds in the selected columns, if they are newer than `time`.
  Status look_up(std::string_view key, std::span<const std::string_view> selectors, int64_t time);
  // A version of the file's, from a line that is not 0.
  Status add(std::string_view key, std::string_view column, int64_t time, uint64_t line);
  Result<Losses> finish(int64_t now);

 private:
  Status note(uint64_t key_hash, std::string_view column, int64_t time, uint64_t line);

  std::string name_;
  TableDefinition table_;
  std::string depth_;  // how many of a column's stored versions can matter
  std::optional<Pipeline> pipeline_;
  std::map<std::string, VersionSorter, std::less<>> by_family_;
};

inline std::string_view family_of(std::string_view column) { return column.substr(0, column.find(':')); }

}  // namespace cellar::tools::transfer
