#include "tools/web/page/outline.h"

#include <gumbo.h>

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace cellar::tools::web {
namespace {

bool is_tag_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f'; }
bool ends_name(char c) { return is_tag_space(c) || c == '/' || c == '>'; }

struct Tag {
  std::string_view source;  // from < to >
  std::string_view start;   // the same, as far as the end of the name
  std::string_view name;
  bool closes = false;
  bool closes_itself = false;
};

bool starts_with_tag(std::string_view html) {
  const size_t at = html.starts_with("</") ? 2 : 1;
  return at < html.size() && to_lower(html[at]) >= 'a' && to_lower(html[at]) <= 'z';
}

// The tag at the start of `html`, by the HTML Standard's tokenizer. Nothing if it never ends.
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

// The length of the comment or declaration at the start of `html`.
size_t comment_length(std::string_view html) {
  const bool needs_dashes = html.starts_with("<!--");
  for (size_t at = html.find('>'); at != std::string_view::npos; at = html.find('>', at + 1)) {
    const std::string_view before = html.substr(0, at);
    if (!needs_dashes || before.ends_with("--") || (at > 6 && before.ends_with("--!"))) return at + 1;
  }
  return html.size();
}

// What comes before the end tag of an element such as <script>, in which other tags are text.
std::string_view raw_text(std::string_view html, std::string_view name) {
  for (size_t at = html.find("</"); at != std::string_view::npos; at = html.find("</", at + 2)) {
    const std::string_view rest = html.substr(at + 2);
    if (rest.size() > name.size() && same_word(rest.substr(0, name.size()), name) && ends_name(rest[name.size()])) {
      return html.substr(0, at);
    }
  }
  return html;
}

bool has_wanted_attributes(GumboTag tag) {
  return tag == GUMBO_TAG_A || tag == GUMBO_TAG_AREA || tag == GUMBO_TAG_BASE || tag == GUMBO_TAG_FRAME ||
         tag == GUMBO_TAG_IFRAME || tag == GUMBO_TAG_IMG || tag == GUMBO_TAG_IMAGE || tag == GUMBO_TAG_META;
}

bool holds_code(GumboTag tag) { return tag == GUMBO_TAG_SCRIPT || tag == GUMBO_TAG_STYLE; }

bool holds_raw_text(GumboTag tag) {
  return holds_code(tag) || tag == GUMBO_TAG_TITLE || tag == GUMBO_TAG_TEXTAREA || tag == GUMBO_TAG_XMP ||
         tag == GUMBO_TAG_IFRAME || tag == GUMBO_TAG_NOEMBED || tag == GUMBO_TAG_NOFRAMES;
}

class Outliner {
 public:
  explicit Outliner(std::string_view html) : rest_(html) {}

  std::string run() && {
    while (!rest_.empty() && step()) {
    }
    return std::move(outline_.append(rest_));
  }

 private:
  void take(size_t length, bool keep) {
    if (keep) outline_ += rest_.substr(0, length);
    rest_.remove_prefix(std::min(length, rest_.size()));
  }

  // These return false when the rest must be kept whole.
  bool step() {
    if (rest_[0] == '<' && starts_with_tag(rest_)) return take_element();
    if (rest_.starts_with("<![CDATA[")) return false;
    const bool is_comment = rest_.starts_with("<!") || rest_.starts_with("<?") || rest_.starts_with("</");
    const bool is_doctype = same_word(rest_.substr(0, 9), "<!doctype");
    take(is_comment ? comment_length(rest_) : rest_.find('<', 1), open_links_ > 0 || is_doctype);
    return true;
  }

  bool take_element() {
    const std::optional<Tag> tag = first_tag(rest_);
    if (!tag) return false;
    const GumboTag kind = gumbo_tagn_enum(tag->name.data(), tag->name.size());
    std::string_view contents;
    if (!tag->closes && holds_raw_text(kind)) {
      contents = raw_text(rest_.substr(tag->source.size()), tag->name);
      // In SVG these elements can close themselves. In a script's comment, an end tag may not be the end.
      if (tag->closes_itself || (contents.find("<!--") != std::string_view::npos &&
                                 lower_case(contents).find("<script") != std::string::npos)) {
        return false;
      }
    }
    if (kind == GUMBO_TAG_PLAINTEXT) return false;

    const bool is_shape = kind == GUMBO_TAG_UNKNOWN && tag->closes_itself && open_links_ == 0;
    if (has_wanted_attributes(kind)) {
      outline_ += tag->source;
    } else if (!is_shape) {
      outline_.append(tag->start).append(tag->closes_itself ? "/>" : ">");
    }
    rest_.remove_prefix(tag->source.size());
    take(contents.size(), !holds_code(kind));
    if (kind == GUMBO_TAG_A) open_links_ = std::max(0, open_links_ + (tag->closes ? -1 : 1));
    return true;
  }

  std::string_view rest_;
  std::string outline_;
  int open_links_ = 0;  // too many where end tags are implied, which only keeps more
};

}  // namespace

std::string outline_of(std::string_view html) { return Outliner(html).run(); }

}  // namespace cellar::tools::web
