#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"

namespace cellar {

// Splits a line as Redis splits inline commands and its configuration: at spaces, with "double quotes" that take
// escapes such as \n and \x41, and 'single quotes'. Appends the words, kept in `arena`. False if quotes are unbalanced.
bool split_words(std::string_view line, Arena& arena, std::vector<std::string_view>& words);

// The word in double quotes, as printable ASCII that split_words() reads back.
std::string quote_word(std::string_view word);

}  // namespace cellar
