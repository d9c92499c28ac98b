#pragma once

#include "engine/catalog/table_copy.h"
#include "engine/core/schema.h"
#include "server/core/arguments.h"

namespace cellar {

// The options of CTABLE CREATE or CTABLE ALTER.
struct SchemaRequest {
  static Result<SchemaRequest> parse(Arguments& args, bool creates);

  SchemaChange change;
  bool if_not_exists = false;
};

Result<CopyRequest> parse_copy(Arguments& args);
// Whether `word` is there, where nothing else may come `after` something.
Result<bool> parse_sole_word(Arguments& args, std::string_view word, std::string_view after);
// The failure of a CREATE without IFNOTEXISTS.
Status table_exists(std::string_view name);

// As CommandSpec::syntax spells them.
#define CELLAR_LAYOUT "[BUCKETS count] [SALT (ROW|PREFIX length|FIELDS count delimiters)] "

}  // namespace cellar
