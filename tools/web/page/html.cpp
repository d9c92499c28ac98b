#include "tools/web/page/html.h"

#include <unordered_map>

#include "base/text.h"
#include "base/trim.h"
#include "tools/web/page/charset.h"
#include "tools/web/page/html_tree.h"

namespace cellar::tools::web {
namespace {

constexpr size_t kNowhere = SIZE_MAX;
constexpr size_t kLongestLabel = 1024;  // a title, or the texts of the links to one target
constexpr size_t kMostLinks = 50'000;
// A long <base>, or a long URL of its own, would let a small page make a very large update.
constexpr size_t kMostLinkBytes = 16 * limits::kMiB;

void append_text(std::string_view text, std::string& out) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool no_break_space = text[i] == '\xC2' && text.substr(i).starts_with("\xC2\xA0");
    if (no_break_space) ++i;
    if (!no_break_space && static_cast<unsigned char>(text[i]) > ' ') {
      out += text[i];
    } else if (!out.empty() && out.back() != ' ') {
      out += ' ';
    }
  }
}

std::string label(std::string_view text) {
  std::string spaced;
  append_text(utf8_prefix(text, kLongestLabel), spaced);
  return std::string(trimmed(spaced));
}

std::optional<std::string_view> attribute(const GumboElement& element, const char* name) {
  const GumboAttribute* found = gumbo_get_attribute(&element.attributes, name);
  return found == nullptr ? std::nullopt : std::optional<std::string_view>(found->value);
}

const GumboNode& child(const GumboElement& element, size_t index) {
  return *static_cast<const GumboNode*>(element.children.data[index]);
}

// Whether a word goes on across the element's tags.
bool is_inline(GumboTag tag) {
  switch (tag) {
    case GUMBO_TAG_A:
    case GUMBO_TAG_ABBR:
    case GUMBO_TAG_B:
    case GUMBO_TAG_BIG:
    case GUMBO_TAG_CODE:
    case GUMBO_TAG_EM:
    case GUMBO_TAG_FONT:
    case GUMBO_TAG_I:
    case GUMBO_TAG_KBD:
    case GUMBO_TAG_MARK:
    case GUMBO_TAG_SAMP:
    case GUMBO_TAG_SMALL:
    case GUMBO_TAG_SPAN:
    case GUMBO_TAG_STRONG:
    case GUMBO_TAG_TT:
    case GUMBO_TAG_U:
    case GUMBO_TAG_VAR:
    case GUMBO_TAG_WBR: return true;
    default: return false;
  }
}

// The URL in <meta http-equiv="refresh" content="0; url='next.html'">.
std::string_view refresh_target(std::string_view content) {
  const size_t separator = content.find_first_of(";,");
  if (separator == std::string_view::npos) return {};
  content = trimmed(content.substr(separator + 1));
  if (same_word(content.substr(0, 3), "url") && trimmed(content.substr(3)).starts_with('=')) {
    content = trimmed(content.substr(content.find('=') + 1));
  }
  if (!content.starts_with('\'') && !content.starts_with('"')) return content;
  return content.substr(1, content.find(content[0], 1) - 1);
}

// Fills a Document from a tree, without recursion.
class Reader {
 public:
  explicit Reader(Document& document) : document_(document) {}

  void read(const GumboElement& root) {
    const std::string_view language = attribute(root, "lang").value_or(attribute(root, "xml:lang").value_or(""));
    document_.language = lower_case(language.substr(0, language.find_first_of("-_")));
    enter(root);
    while (!open_.empty()) {
      Open& top = open_.back();
      if (top.next_child == top.element->children.length) {
        leave(top);
        open_.pop_back();
      } else if (const GumboNode& node = child(*top.element, top.next_child++); node.type == GUMBO_NODE_ELEMENT) {
        enter(node.v.element);
      } else if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE || node.type == GUMBO_NODE_CDATA) {
        append_text(node.v.text.text, document_.text);
      }
    }
    if (document_.text.ends_with(' ')) document_.text.pop_back();
  }

 private:
  struct Open {
    const GumboElement* element;
    size_t text_start;
    size_t next_child = 0;
  };

  void enter(const GumboElement& element) {
    if (!is_inline(element.tag)) append_text(" ", document_.text);
    switch (element.tag) {
      case GUMBO_TAG_SCRIPT:
      case GUMBO_TAG_STYLE:
      case GUMBO_TAG_NOFRAMES: return;
      case GUMBO_TAG_TITLE: return read_title(element);
      case GUMBO_TAG_META: return read_meta(element);
      case GUMBO_TAG_BASE:
        if (!document_.base) document_.base = attribute(element, "href");
        return;
      case GUMBO_TAG_IMG: return append_text(std::string(attribute(element, "alt").value_or("")) + ' ', document_.text);
      case GUMBO_TAG_AREA: return refer(element, "href", attribute(element, "alt").value_or(""));
      case GUMBO_TAG_FRAME:
      case GUMBO_TAG_IFRAME: return refer(element, "src", attribute(element, "title").value_or(""));
      default: open_.push_back({&element, document_.text.size()});
    }
  }

  void leave(const Open& open) {
    if (open.element->tag == GUMBO_TAG_A) {
      refer(*open.element, "href", std::string_view(document_.text).substr(open.text_start));
    }
    if (!is_inline(open.element->tag)) append_text(" ", document_.text);
  }

  void refer(const GumboElement& element, const char* name, std::string_view text) {
    const auto href = attribute(element, name);
    if (!href || lower_case(attribute(element, "rel").value_or("")).find("nofollow") != std::string::npos) return;
    document_.references.push_back({std::string(href->substr(0, href->find('#'))), label(text)});
  }

  void read_title(const GumboElement& element) {
    if (!document_.title.empty() || element.tag_namespace != GUMBO_NAMESPACE_HTML) return;
    if (element.children.length > 0 && child(element, 0).type == GUMBO_NODE_TEXT) {
      document_.title = label(child(element, 0).v.text.text);
    }
  }

  void read_meta(const GumboElement& element) {
    const std::string_view name = attribute(element, "name").value_or("");
    const std::string_view content = attribute(element, "content").value_or("");
    if (same_word(name, "robots") || same_word(name, kRobotName)) document_.wishes.add(content);
    if (same_word(attribute(element, "http-equiv").value_or(""), "refresh")) {
      const std::string_view target = refresh_target(content);
      if (!target.empty()) document_.references.push_back({std::string(target), ""});
    }
  }

  Document& document_;
  std::vector<Open> open_;
};

void add_text(const std::string& text, std::string& joined) {
  constexpr std::string_view kJoint = " | ";
  if (joined.empty()) {
    joined = text;
  } else if (!text.empty() && joined.size() + kJoint.size() + text.size() <= kLongestLabel) {
    for (const std::string_view known : split(joined, kJoint)) {
      if (known == text) return;
    }
    if (joined != text) joined.append(kJoint).append(text);
  }
}

}  // namespace

Result<Document> Document::parse(std::string_view html) {
  Document document;
  CELLAR_TRY(with_html_tree(html, [&](const GumboNode& root) { Reader(document).read(root.v.element); }));
  return document;
}

std::vector<Link> Document::links(const Url& url, const std::string& charset) const {
  std::vector<Link> found;
  if (wishes.nofollow) return found;
  const Url from = url.resolve(base.value_or(""), charset).value_or(url);
  std::unordered_map<std::string_view, size_t> by_href;  // kNowhere for those that lead to no other page
  std::unordered_map<std::string, size_t> by_key;
  size_t bytes = 0;
  for (const Reference& reference : references) {
    const auto [known, is_new] = by_href.try_emplace(reference.href, kNowhere);
    if (is_new && by_href.size() <= kMostLinks && bytes < kMostLinkBytes) {
      bytes += url.text.size() + from.text.size() + reference.href.size();
      if (auto target = from.resolve(reference.href, charset); target && target->key != url.key) {
        known->second = by_key.try_emplace(target->key, found.size()).first->second;
        if (known->second == found.size()) found.push_back({std::move(*target), ""});
      }
    }
    if (known->second != kNowhere) add_text(reference.text, found[known->second].text);
  }
  return found;
}

}  // namespace cellar::tools::web
