#pragma once

#include "tools/sql/database.h"

namespace cellar::tools {

// Applies Catalog::check_order_with_number() wherever the statement compares the order of a text column with a number.
// A virtual table does that too, but sees only the plain terms of a WHERE. The catalog has the statement's layouts.
Status check_order_comparisons(const std::string& sql, const std::shared_ptr<Catalog>& catalog);

}  // namespace cellar::tools
