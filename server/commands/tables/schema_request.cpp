#include "server/commands/tables/schema_request.h"

#include "base/limits.h"
#include "server/commands/tables/table_request.h"

namespace cellar {
namespace {

template <typename T, typename U>
Status set_once(std::optional<T>& option, std::string_view keyword, Result<U> value) {
  if (option) return given_twice(keyword);
  option = static_cast<T>(CELLAR_TRY(std::move(value)));
  return {};
}

// Whether the next argument is `yes`; it must be that or `no`.
Result<bool> either(Arguments& args, std::string_view keyword, std::string_view yes, std::string_view no) {
  const std::string_view word = CELLAR_TRY(args.value_of(keyword));
  if (same_word(word, yes) || same_word(word, no)) return same_word(word, yes);
  return error("{} takes {} or {}, not '{}'", keyword, yes, no, printable(word));
}

Result<Salt> parse_salt(Arguments& args) {
  const std::string_view source = CELLAR_TRY(args.value_of("SALT"));
  if (same_word(source, "ROW")) return Salt();
  if (same_word(source, "PREFIX")) {
    return Salt{Salt::Kind::kPrefix, static_cast<uint64_t>(CELLAR_TRY(args.integer_of("PREFIX", 1)))};
  }
  if (!same_word(source, "FIELDS")) return error("SALT takes ROW, PREFIX or FIELDS, not '{}'", printable(source));
  const auto count = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("FIELDS", 1)));
  const std::string_view delimiters = CELLAR_TRY(args.value_of("FIELDS"));
  return Salt{Salt::Kind::kFields, count, std::string(delimiters)};
}

// Returns whether the next argument was BUCKETS or SALT.
Result<bool> take_layout(Arguments& args, std::optional<uint32_t>& buckets, std::optional<Salt>& salt) {
  if (args.take("BUCKETS")) {
    CELLAR_TRY(set_once(buckets, "BUCKETS", args.integer_of("BUCKETS", 1, limits::kBuckets)));
    return true;
  }
  if (!args.take("SALT")) return false;
  CELLAR_TRY(set_once(salt, "SALT", parse_salt(args)));
  return true;
}

Status parse_family_option(Arguments& args, SchemaChange& change) {
  const std::string word = upper_case(args.peek().substr(0, limits::kFamilyName));
  if (word != "VERSIONS" && word != "MINVERSIONS" && word != "TTL" && word != "COMPRESS") {
    const std::string_view unknown = args.peek();
    if (!is_family_name(unknown)) return error("unknown word '{}'", printable(unknown));
    return error("unknown word '{0}'; to name a family, say FAMILY {0}", unknown);
  }
  if (change.families.empty()) return error("{} is an option of a family, so FAMILY must come before it", word);
  args.next();
  SchemaChange::FamilyChange& family = change.families.back();
  if (word == "VERSIONS") {
    return set_once(family.versions, word,
                    args.take("ALL") ? Result<int64_t>(Family::kAllVersions) : args.integer_of(word, 1));
  }
  if (word == "MINVERSIONS") return set_once(family.min_versions, word, args.integer_of(word, 0));
  if (word == "TTL") return set_once(family.ttl_seconds, word, args.integer_of(word, 0, limits::kDurationSeconds));
  return set_once(family.compress, word, either(args, word, "zstd", "none"));
}

Result<std::string> parse_family_name(Arguments& args, std::string_view keyword, size_t already) {
  const std::string_view name = CELLAR_TRY(args.value_of(keyword));
  CELLAR_TRY(check_family_name(name));
  if (already == limits::kFamilies) return error("a table has at most {} families", limits::kFamilies);
  return std::string(name);
}

}  // namespace

Result<SchemaRequest> SchemaRequest::parse(Arguments& args, bool creates) {
  SchemaRequest request;
  auto& [strict, cache, families, dropped, buckets, salt, history, spreads, home_slot] = request.change;
  std::optional<bool> if_not_exists;
  while (!args.done()) {
    if (args.take("FAMILY")) {
      const std::string name = CELLAR_TRY(parse_family_name(args, "FAMILY", families.size()));
      families.push_back({name});
    } else if (args.take("STRICT")) {
      CELLAR_TRY(set_once(strict, "STRICT", either(args, "STRICT", "yes", "no")));
    } else if (args.take("CACHE")) {
      CELLAR_TRY(set_once(cache, "CACHE", either(args, "CACHE", "yes", "no")));
    } else if (!creates && args.take("DROPFAMILY")) {
      const std::string name = CELLAR_TRY(parse_family_name(args, "DROPFAMILY", dropped.size()));
      dropped.push_back(name);
    } else if (creates && args.take("IFNOTEXISTS")) {
      CELLAR_TRY(set_once(if_not_exists, "IFNOTEXISTS", Result<bool>(true)));
    } else if (args.take("SPREAD")) {
      CELLAR_TRY(set_once(spreads, "SPREAD", either(args, "SPREAD", "yes", "no")));
      home_slot = slot_of(args.all()[2]);
    } else if (args.take("HISTORY")) {
      CELLAR_TRY(set_once(history, "HISTORY", args.integer_of("HISTORY", 0, limits::kDurationSeconds)));
    } else if (!CELLAR_TRY(take_layout(args, buckets, salt))) {
      CELLAR_TRY(parse_family_option(args, request.change));
    }
  }
  request.if_not_exists = if_not_exists.has_value();
  return request;
}

Result<bool> parse_sole_word(Arguments& args, std::string_view word, std::string_view after) {
  const bool is_given = args.take(word);
  if (is_given && args.take(word)) return given_twice(word);
  if (!args.done()) return error("unknown word '{}'; only {} may follow {}", printable(args.next()), word, after);
  return is_given;
}

Status table_exists(std::string_view name) {
  return error("table '{}' already exists; say IFNOTEXISTS to leave it as it is, or use CTABLE ALTER", name);
}

Result<CopyRequest> parse_copy(Arguments& args) {
  CopyRequest request{std::string(args.next()), std::string(args.next())};
  while (!args.done()) {
    if (args.take("ASOF")) {
      if (request.as_of) return given_twice("ASOF");
      request.as_of = CELLAR_TRY(parse_timestamp(args, "ASOF"));
    } else if (!CELLAR_TRY(take_layout(args, request.buckets, request.salt))) {
      return error("unknown word '{}'; COPY takes BUCKETS, SALT and ASOF", printable(args.next()));
    }
  }
  return request;
}

}  // namespace cellar
