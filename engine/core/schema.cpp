#include "engine/core/schema.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"

namespace cellar {
namespace {

constexpr auto kNameCharacters = [] {
  std::array<bool, 256> allowed = {};
  for (int c = 0; c < 128; ++c) {
    const char lower = to_lower(static_cast<char>(c));
    allowed[c] = (lower >= 'a' && lower <= 'z') || is_digit(lower) || c == '_' || c == '.' || c == '-';
  }
  return allowed;
}();

// The bits of an encoded schema's flags. The last two say that further fields follow.
enum SchemaFlags : uint8_t { kIsStrict = 1, kHasHomeSlot = 2, kHasIdentity = 4 };

bool is_name_character(char c) { return kNameCharacters[static_cast<unsigned char>(c)]; }

template <typename Families>
[[gnu::noinline]] auto place_of(Families& families, std::string_view name) {
  return std::partition_point(families.begin(), families.end(),
                              [&](const Family& other) { return compare_bytes(other.name, name) < 0; });
}

// Whether the new limits drop any version that the old ones keep, now or later.
bool keeps_less(const Family& before, const Family& after) {
  const auto most = [](const Family& family) {
    return family.versions == Family::kAllVersions ? UINT64_MAX : family.versions;
  };
  if (most(after) < most(before)) return true;
  if (after.ttl_seconds == 0 || after.min_versions >= most(before)) return false;
  return before.ttl_seconds == 0 || after.ttl_seconds < before.ttl_seconds || after.min_versions < before.min_versions;
}

}  // namespace

Status check_table_name(std::string_view name) {
  if (!name.empty() && name.size() <= limits::kTableName &&
      std::all_of(name.begin(), name.end(), [](char c) { return c == ':' || is_name_character(c); })) {
    return {};
  }
  return error("invalid table name '{}': use 1 to {} of A-Z a-z 0-9 _ . : -", printable(name), limits::kTableName);
}

bool is_family_name(std::string_view name) {
  return !name.empty() && name.size() <= limits::kFamilyName &&
         std::all_of(name.begin(), name.end(), is_name_character);
}

Status check_family_name(std::string_view name) {
  if (is_family_name(name)) return {};
  return error("invalid family name '{}': use 1 to {} of A-Z a-z 0-9 _ . -", printable(name), limits::kFamilyName);
}

Status check_row_key(std::string_view key) {
  if (!key.empty() && key.size() <= limits::kRowKey) return {};
  return error("a row key is 1 to {} bytes, and this one is {}", limits::kRowKey, key.size());
}

const Family* Schema::find(std::string_view name) const {
  // A few families are looked through sooner than they can be halved.
  constexpr size_t kFew = 8;
  for (auto at = families.size() > kFew ? place_of(families, name) : families.begin(); at != families.end(); ++at) {
    if (same_bytes(at->name, name)) return &*at;
  }
  return nullptr;
}

void Schema::set(Family family) {
  const auto place = place_of(families, family.name);
  if (place != families.end() && place->name == family.name) {
    *place = std::move(family);
  } else {
    families.insert(place, std::move(family));
  }
}

Status Schema::check() const {
  if (buckets < 1 || buckets > limits::kBuckets) return error("BUCKETS must be from 1 to {}", limits::kBuckets);
  if (salt.kind != Salt::Kind::kRow && salt.count == 0) return error("SALT needs a count of at least 1");
  if (salt.kind == Salt::Kind::kFields && salt.delimiters.empty()) return error("SALT FIELDS needs a delimiter");
  if (salt.delimiters.size() > 256) return error("SALT FIELDS takes at most 256 delimiters");
  if (families.size() > limits::kFamilies) return error("a table has at most {} families", limits::kFamilies);
  if (history_seconds < 0 || history_seconds > limits::kDurationSeconds) {
    return error("HISTORY must be from 0 to {} seconds", limits::kDurationSeconds);
  }
  for (const Family& family : families) {
    CELLAR_TRY(check_family_name(family.name));
    if (family.ttl_seconds < 0 || family.ttl_seconds > limits::kDurationSeconds) {
      return error("the TTL of family '{}' must be from 0 to {} seconds", family.name, limits::kDurationSeconds);
    }
    if (family.versions != Family::kAllVersions && family.min_versions > family.versions) {
      return error("MINVERSIONS {} is above VERSIONS {} in family '{}'", family.min_versions, family.versions,
                   family.name);
    }
  }
  return {};
}

bool Schema::keeps_less_than(const Schema& before) const {
  return std::any_of(before.families.begin(), before.families.end(), [&](const Family& old) {
    const Family* family = find(old.name);
    return family == nullptr || keeps_less(old, *family);
  });
}

void Schema::encode(Buffer& out) const {
  out.put_varint(buckets);
  out.put_byte(static_cast<uint8_t>(salt.kind));
  out.put_varint(salt.count);
  out.put_string(salt.delimiters);
  out.put_byte((strict ? kIsStrict : 0) | (home_slot ? kHasHomeSlot : 0) | (identity != 0 ? kHasIdentity : 0));
  if (home_slot) out.put_varint(*home_slot);
  if (identity != 0) {
    out.put_varint(identity);
    out.put_varint(contents);
  }
  out.put_byte(cache ? 1 : 0);
  out.put_varint(families.size());
  for (const Family& family : families) {
    out.put_string(family.name);
    out.put_varint(family.versions);
    out.put_varint(family.min_versions);
    out.put_varint(static_cast<uint64_t>(family.ttl_seconds));
    out.put_byte(family.compress ? 1 : 0);
  }
}

Result<Schema> Schema::decode(ByteReader& in) {
  Schema schema;
  schema.buckets = static_cast<uint32_t>(in.varint(limits::kBuckets));
  schema.salt.kind = static_cast<Salt::Kind>(in.varint(static_cast<uint8_t>(Salt::Kind::kFields)));
  schema.salt.count = in.varint();
  schema.salt.delimiters = in.string();
  const uint64_t flags = in.varint(kIsStrict | kHasHomeSlot | kHasIdentity);
  schema.strict = (flags & kIsStrict) != 0;
  if ((flags & kHasHomeSlot) != 0) schema.home_slot = static_cast<HashSlot>(in.varint(kHashSlots - 1));
  if ((flags & kHasIdentity) != 0) {
    schema.identity = in.varint();
    schema.contents = in.varint();
  }
  schema.cache = in.varint(1) != 0;
  for (uint64_t left = in.varint(limits::kFamilies); left > 0; --left) {
    schema.set({std::string(in.string()), in.varint(), in.varint(),
                static_cast<int64_t>(in.varint(limits::kDurationSeconds)), in.varint(1) != 0});
  }
  if (!in.ok()) return error("a table's definition is malformed");
  CELLAR_TRY(schema.check());
  return schema;
}

Result<Schema> SchemaChange::applied_to(Schema schema) const {
  if (families.size() > limits::kFamilies) return error("a table has at most {} families", limits::kFamilies);
  schema.strict = strict.value_or(schema.strict);
  schema.cache = cache.value_or(schema.cache);
  schema.buckets = buckets.value_or(schema.buckets);
  schema.salt = salt.value_or(schema.salt);
  schema.history_seconds = history_seconds.value_or(schema.history_seconds);
  if (spreads) schema.home_slot = *spreads ? std::nullopt : std::optional(schema.home_slot.value_or(home_slot));
  for (const std::string& name : dropped) {
    if (std::count(dropped.begin(), dropped.end(), name) > 1)
      return error("DROPFAMILY {} is given twice", printable(name));
    if (std::any_of(families.begin(), families.end(), [&](const FamilyChange& other) { return other.name == name; })) {
      return error("family '{}' is named by both FAMILY and DROPFAMILY", printable(name));
    }
    if (schema.find(name) == nullptr) return error("DROPFAMILY names an unknown family '{}'", printable(name));
    schema.families.erase(place_of(schema.families, name));
  }
  for (const FamilyChange& change : families) {
    const auto same = [&](const FamilyChange& other) { return other.name == change.name; };
    if (std::count_if(families.begin(), families.end(), same) > 1) {
      return error("FAMILY {} is given twice", printable(change.name));
    }
    const Family* existing = schema.find(change.name);
    const Family old =
        existing != nullptr ? *existing : schema.default_family(change.name, change.ttl_seconds.value_or(0) > 0);
    schema.set({old.name, change.versions.value_or(old.versions), change.min_versions.value_or(old.min_versions),
                change.ttl_seconds.value_or(old.ttl_seconds), change.compress.value_or(old.compress)});
  }
  CELLAR_TRY(schema.check());
  return schema;
}

}  // namespace cellar
