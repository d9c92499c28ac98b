#pragma once

#include <string_view>
#include <vector>

namespace cellar::tools {

bool is_word_byte(char c);

// The words, quoted names, strings and marks in `sql`, which may be any bytes, without its spaces and comments.
std::vector<std::string_view> sql_tokens(std::string_view sql);

// Whether there is a test like (a, b) IN (...). SQLite hands its parts to a virtual table as if they were equalities,
// and if the table takes one, compares it without the subquery's affinity and collation.
bool has_row_value_in(const std::vector<std::string_view>& tokens);

}  // namespace cellar::tools
