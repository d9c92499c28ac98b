#pragma once

#include <optional>
#include <string_view>

// Finds where tags and comments end, without parsing a page.
namespace cellar::tools::web {

struct Tag {
  std::string_view source;  // from < to >
  std::string_view start;   // the same, as far as the end of the name
  std::string_view name;
  bool closes = false;
  bool closes_itself = false;
};

inline bool is_tag_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f'; }
inline bool ends_name(char c) { return is_tag_space(c) || c == '/' || c == '>'; }

// For text that starts with <.
bool starts_with_tag(std::string_view html);
// The tag at the start of `html`, by the HTML Standard's tokenizer. Nothing if it never ends.
std::optional<Tag> first_tag(std::string_view html);
// The length of the comment or declaration at the start of `html`.
size_t comment_length(std::string_view html);

}  // namespace cellar::tools::web
