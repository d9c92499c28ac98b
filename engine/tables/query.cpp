#include "engine/tables/query.h"

#include "base/glob.h"
#include "base/text.h"
#include "engine/core/schema.h"

namespace cellar {

bool Predicate::accepts(const std::optional<Version>& version) const {
  if (!version) return kind == kMissing;
  const auto ordered = [&](const auto& a, const auto& b) {
    return (orders & (a < b ? kLess : (a == b ? kEqual : kGreater))) != 0;
  };
  switch (kind) {
    case kExists: return true;
    case kBytes: return ordered(version->value(), text);
    case kNumber: {
      const std::optional<Number> value = parse_number(version->value());
      return value && ordered(*value, number);
    }
    case kPrefix: return version->value().starts_with(text);
    case kMatch: return glob_match(text, version->value());
    case kTimestamp: return static_cast<long double>(version->timestamp) == number.value;
    default: return false;
  }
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
