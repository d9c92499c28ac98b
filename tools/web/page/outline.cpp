#include "tools/web/page/outline.h"

#include <gumbo.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "tools/web/page/tags.h"

namespace cellar::tools::web {
namespace {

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
