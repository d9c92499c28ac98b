#include "tools/transfer/records.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::tools {

std::optional<std::string> RecordSource::repeated_name() const {
  std::vector<std::string_view> sorted(names_.begin(), names_.end());
  std::sort(sorted.begin(), sorted.end());
  const auto repeat = std::adjacent_find(sorted.begin(), sorted.end());
  return repeat == sorted.end() ? std::nullopt : std::optional<std::string>(*repeat);
}

std::string list_names(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    list += fmt::format("{}'{}'", i == 0 ? "" : ", ", printable(names[i]));
  }
  return names.size() > kMostListed ? list + ", ..." : list;
}

Status not_utf8() { return error("it is not UTF-8; name the file's encoding, as in --encoding windows-1252"); }

}  // namespace cellar::tools
