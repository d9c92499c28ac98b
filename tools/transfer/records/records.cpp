#include "tools/transfer/records/records.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "tools/tables/output.h"

namespace cellar::tools::transfer {
namespace {

// "Unit Price" and "unit_price" are both "unitprice".
std::string bare_name(std::string_view name) {
  std::string bare = lower_case(name);
  std::erase_if(bare, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '#'; });
  return bare;
}

}  // namespace

std::optional<size_t> RecordSource::find(std::string_view name) const {
  const auto found = std::find(names_.begin(), names_.end(), name);
  return found == names_.end() ? std::nullopt : std::optional<size_t>(found - names_.begin());
}

std::string RecordSource::rename_repeats() {
  std::map<std::string, size_t> uses;
  for (const std::string& name : names_) uses.emplace(name, 0);
  if (uses.size() == names_.size()) return {};
  std::vector<std::string> renamed;
  for (std::string& name : names_) {
    size_t& count = uses[name];
    if (++count == 1) continue;
    while (uses.contains(fmt::format("{}_{}", name, count))) ++count;
    name = renamed.emplace_back(fmt::format("{}_{}", name, count));
  }
  return fmt::format("Renamed, since an earlier field has the same name: {}", list_names(renamed));
}

void LeftOut::tell(std::vector<std::string>& notes) const {
  if (count_ == 0) return;
  notes.push_back(fmt::format("Left out as {}: line {}{}", what_, first_,
                              count_ == 1 ? "" : " and " + counted(count_ - 1, "other")));
}

std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view wanted) {
  if (const auto exact = std::find(names.begin(), names.end(), wanted); exact != names.end()) {
    return static_cast<size_t>(exact - names.begin());
  }
  const std::string bare = bare_name(wanted);
  std::optional<size_t> found;
  for (size_t i = 0; i < names.size() && !bare.empty(); ++i) {
    const std::string_view name = names[i];
    if (bare_name(name) != bare && name.substr(name.find(':') + 1) != wanted) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

std::string list_names(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    list += fmt::format("{}'{}'", i == 0 ? "" : ", ", printable(names[i]));
  }
  return names.size() > kMostListed ? list + ", ..." : list;
}

bool is_family_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_' || c == '.' || c == '-';
  };
  return !name.empty() && name.size() <= limits::kFamilyName && std::all_of(name.begin(), name.end(), is_allowed);
}

Status not_utf8(std::string_view place, uint64_t line) {
  return error("{} {} is not UTF-8; name the file's encoding, as in --encoding windows-1252", place, line);
}

}  // namespace cellar::tools::transfer
