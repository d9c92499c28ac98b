#include "tools/web/page/tags.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::tools::web {

bool starts_with_tag(std::string_view html) {
  const size_t at = html.starts_with("</") ? 2 : 1;
  return at < html.size() && to_lower(html[at]) >= 'a' && to_lower(html[at]) <= 'z';
}

std::optional<Tag> first_tag(std::string_view html) {
  Tag tag{.closes = html[1] == '/'};
  size_t at = tag.closes ? 2 : 1;
  const auto pass = [&](auto stops) {
    while (at < html.size() && !stops(html[at])) ++at;
    return at < html.size();
  };
  const auto pass_spaces = [&] { return pass([](char c) { return !is_tag_space(c); }); };
  pass(ends_name);
  tag.start = html.substr(0, at);
  tag.name = tag.start.substr(tag.closes ? 2 : 1);
  while (pass_spaces()) {
    const char first = html[at++];
    if (first == '>') {
      tag.source = html.substr(0, at);
      return tag;
    }
    if (first == '/') {
      tag.closes_itself = html.substr(at).starts_with('>');
      continue;
    }
    pass([](char c) { return ends_name(c) || c == '='; });
    if (!pass_spaces() || html[at] != '=') continue;
    ++at;
    if (pass_spaces() && (html[at] == '"' || html[at] == '\'')) {
      at = std::min(html.find(html[at], at + 1), html.size() - 1) + 1;
    } else {
      pass([](char c) { return is_tag_space(c) || c == '>'; });
    }
  }
  return std::nullopt;
}

size_t comment_length(std::string_view html) {
  const bool needs_dashes = html.starts_with("<!--");
  for (size_t at = html.find('>'); at != std::string_view::npos; at = html.find('>', at + 1)) {
    const std::string_view before = html.substr(0, at);
    if (!needs_dashes || before.ends_with("--") || (at > 6 && before.ends_with("--!"))) return at + 1;
  }
  return html.size();
}

}  // namespace cellar::tools::web
