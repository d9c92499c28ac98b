#include "engine/tables/query.h"

#include <cstring>

#include "base/glob.h"
#include "base/short_decimal.h"
#include "base/text.h"
#include "engine/core/schema.h"

namespace cellar {

bool Predicate::accepts(const Version& version) const {
  if (kind == kTimestamp) return static_cast<long double>(version.timestamp) == number.value;
  return kind == kExists || (kind != kMissing && accepts_value(version.value()));
}

bool Predicate::accepts_value(std::string_view value) const {
  const auto ordered = [&](const auto& a, const auto& b) {
    return (orders & (a < b ? kLess : (a == b ? kEqual : kGreater))) != 0;
  };
  switch (kind) {
    case kBytes: return ordered(value, text);
    case kNumber: {
      // No integer that a double would round is anywhere near a short decimal, so doubles decide. Each outcome is as
      // likely as not, so it is worked out without a branch.
      if (const std::optional<ShortDecimal> decimal = ShortDecimal::parse(value)) {
        const double stored = decimal->value();
        const auto wanted = static_cast<double>(number.value);
        return (orders >> ((stored >= wanted ? 1 : 0) + (stored > wanted ? 1 : 0)) & 1) != 0;
      }
      const std::optional<Number> stored = parse_number(value);
      return stored && ordered(*stored, number);
    }
    case kPrefix: return value.starts_with(text);
    case kKeyMatch:
    case kMatch: return glob_match(text, value);
    // Unlike string_view::find, memmem takes linear time whatever the bytes are.
    case kContains:
      return value.size() >= text.size() &&
             (text.empty() || memmem(value.data(), value.size(), text.data(), text.size()) != nullptr);
    case kIn: return std::binary_search(values.begin(), values.end(), value);
    default: return false;
  }
}

std::span<const std::string_view> Query::keep_sorted(std::span<const std::string_view> values) {
  std::vector<std::string_view>& kept = lists.emplace_back();
  kept.reserve(values.size());
  for (const std::string_view value : values) kept.push_back(arena.copy(value));
  std::sort(kept.begin(), kept.end());
  return kept;
}

Result<std::string_view> Query::name_of(std::string_view written) {
  size_t colon = 0;
  while (colon < written.size() && written[colon] != ':') ++colon;
  if (colon == written.size()) {
    return error("'{}' is not a column; a column is family:qualifier, and the qualifier may be empty",
                 printable(written));
  }
  CELLAR_TRY(check_family_name({written.data(), colon}));
  if (written.size() - colon - 1 > limits::kQualifier) {
    return error("the qualifier of '{}' is longer than {} bytes", printable(written), limits::kQualifier);
  }
  return keep_name(written, colon);
}

CELLAR_FLATTEN Result<std::string_view> Query::use_with_family(std::string_view written) {
  const std::string_view name = CELLAR_TRY(name_of(written));
  families.push_back(family_of(name));
  return name;
}

Status Query::select_column(std::string_view written) {
  const std::string_view name = CELLAR_TRY(use(written));
  columns.select({name, just_after(name, arena)});
  return {};
}

Status Query::select_prefix(std::string_view written) {
  const std::string_view prefix = CELLAR_TRY(use(written));
  columns.select({prefix, after_prefix(prefix, arena)});
  return {};
}

Status Query::select_family(std::string_view family) {
  CELLAR_TRY(check_family_name(family));
  return select_prefix(arena.copy(family, ":"));
}

}  // namespace cellar
