#include "tools/web/page/xhtml.h"

#include <algorithm>

#include "base/text.h"
#include "tools/web/page/tags.h"

namespace cellar::tools::web {
namespace {

constexpr std::string_view kCdataStart = "<![CDATA[";
constexpr std::string_view kCdataEnd = "]]>";

// Each of these appends what is at the start of `rest`, and returns its length.
size_t append_cdata(std::string_view rest, std::string& html) {
  const size_t end = std::min(rest.find(kCdataEnd), rest.size());
  for (const char c : rest.substr(kCdataStart.size(), end - kCdataStart.size())) {
    c == '<' ? html += "&lt;" : c == '&' ? html += "&amp;" : html += c;
  }
  return end + kCdataEnd.size();
}

size_t append_tag(std::string_view rest, std::string& html) {
  const std::optional<Tag> tag = first_tag(rest);
  if (!tag) return rest.size();
  // HTML ignores the end tags of its empty elements, but takes </br> for another line break.
  if (!tag->closes_itself || tag->closes || same_word(tag->name, "br")) {
    html += tag->source;
  } else {
    html.append(tag->source.substr(0, tag->source.size() - 2)).append("></").append(tag->name).append(">");
  }
  return tag->source.size();
}

}  // namespace

std::string html_from_xhtml(std::string_view xhtml) {
  std::string html;
  while (!xhtml.empty()) {
    size_t size = 0;
    if (xhtml.starts_with(kCdataStart)) {
      size = append_cdata(xhtml, html);
    } else if (xhtml.starts_with("<!--")) {
      size = comment_length(xhtml);
    } else if (xhtml[0] == '<' && starts_with_tag(xhtml)) {
      size = append_tag(xhtml, html);
    } else {
      size = xhtml.find('<', 1);
      html += xhtml.substr(0, size);
    }
    xhtml.remove_prefix(std::min(size, xhtml.size()));
  }
  return html;
}

}  // namespace cellar::tools::web
