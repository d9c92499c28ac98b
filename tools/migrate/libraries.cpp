#include "tools/migrate/libraries.h"

#include "base/text.h"

namespace cellar::tools {
namespace {

using LibraryCode = std::map<std::string, std::string>;  // by name

LibraryCode libraries_in(const Reply& list) {
  LibraryCode code;
  for (const Reply& library : list.elements)
    code[field_of(library, "library_name").text] = field_of(library, "library_code").text;
  return code;
}

}  // namespace

Status migrate_libraries(MigrationSource& source, Client& target, const MigrateRequest& request,
                         MigrateCounts& counts) {
  const Words list = {"FUNCTION", "LIST", "WITHCODE"};
  const auto report = [&](std::string_view what, std::string_view why) {
    ++counts.failed;
    fmt::print(stderr, "not copied: {}: {}\n", what, why);
  };
  LibraryCode wanted;
  for (MigrationSource::Shard& shard : source.shards()) {
    const Reply reply = CELLAR_TRY(reply_to(shard.client, list));
    if (reply.type == Reply::Type::kError) {
      const std::optional<int64_t> known = CELLAR_TRY(info_total(shard.client, "memory", "number_of_libraries:"));
      if (known ? *known == 0 : is_unknown_command(reply)) continue;
      report("the function libraries of " + shard.name, "the source replied: " + printable(reply.text, 300));
    }
    for (const auto& [name, code] : libraries_in(reply)) {
      if (wanted.emplace(name, code).first->second == code) continue;
      report(fmt::format("library '{}' of {}", printable(name), shard.name),
             "another shard has other code by that name");
    }
  }
  if (wanted.empty()) return {};

  LibraryCode present = libraries_in(CELLAR_TRY(reply_to(target, list)));
  for (const auto& [name, code] : wanted) {
    const std::string what = fmt::format("library '{}'", printable(name));
    if (!request.replace && present.contains(name) && present[name] != code) {
      report(what, "it is already there; --replace overwrites it");
      continue;
    }
    const Reply loaded = CELLAR_TRY(reply_to(target, {"FUNCTION", "LOAD", "REPLACE", code}));
    if (loaded.type == Reply::Type::kError) {
      report(what, server_error(loaded.text).message());
    } else {
      ++counts.libraries;
    }
  }
  return {};
}

}  // namespace cellar::tools
