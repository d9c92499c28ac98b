#include "tools/web/page/robots.h"

#include <algorithm>

#include "base/text.h"
#include "base/trim.h"
#include "engine/keys/url_host.h"
#include "tools/web/page/url.h"

namespace cellar::tools::web {
namespace {

// One spelling for rules and URLs alike. An escaped delimiter stays distinct from a plain one where it could delimit:
// in a path any can, and in a query only & and #. A * or $ is always escaped, since that is how a rule names it.
std::string comparable(std::string_view text, bool in_query) {
  const std::string_view delimiters = in_query ? "&#" : ":/?#[]@!&'()+,;=";
  std::string spelled;
  while (!text.empty()) {
    const int escaped = escaped_byte(text);
    const char c = escaped < 0 ? text.front() : static_cast<char>(escaped);
    const bool keeps_escape =
        c == '*' || c == '$' || c == '%' || (escaped >= 0 && delimiters.find(c) != std::string_view::npos);
    spelled += percent_encoded({&c, 1}, {&c, keeps_escape ? 1U : 0U});
    text.remove_prefix(escaped < 0 ? 1 : 3);
  }
  return spelled;
}

// The same for text that may go on from a path to a query. `in_query` says where it starts, and then where it ended.
std::string comparable_target(std::string_view text, bool& in_query) {
  const size_t query = in_query ? 0 : std::min(text.find('?'), text.size());
  in_query = in_query || query < text.size();
  return comparable(text.substr(0, query), false) + comparable(text.substr(query), true);
}

std::string_view take_rule_line(std::string_view& file) {
  const std::string_view line = file.substr(0, file.find_first_of("\r\n"));
  file.remove_prefix(std::min(line.size() + 1, file.size()));
  return line.substr(0, line.find('#'));
}

}  // namespace

Robots::Robots(std::string_view file) {
  // Half a rule could allow more than the whole does.
  if (file.size() >= kMostBytes) file = file.substr(0, file.find_last_of("\r\n", kMostBytes - 1) + 1);
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);

  std::vector<Rule> general;
  bool named = false;
  struct Group {
    bool ours = false;
    bool everyones = false;
    bool has_rules = false;
  } group;
  while (!file.empty()) {
    const std::string_view line = take_rule_line(file);
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view field = trimmed(line.substr(0, colon));
    const std::string_view value = trimmed(line.substr(colon + 1));
    if (same_word(field, "user-agent")) {
      if (group.has_rules) group = {};
      const std::string_view product = value.substr(0, value.find_first_of("/ \t"));
      if (same_word(product, kRobotName)) group.ours = named = true;
      if (product == "*") group.everyones = true;
    } else if (const bool allow = same_word(field, "allow"); allow || same_word(field, "disallow")) {
      group.has_rules = true;
      if (value.empty() || !(group.ours || group.everyones)) continue;
      (group.ours ? rules_ : general).push_back(make_rule(value, allow));
    }
  }
  if (!named) rules_ = std::move(general);
}

Robots::Rule Robots::make_rule(std::string_view pattern, bool allow) {
  Rule rule{.anchored = pattern.ends_with('$'), .length = 0, .allow = allow};
  if (rule.anchored) pattern.remove_suffix(1);
  for (bool in_query = false; const std::string_view piece : split(pattern, "*")) {
    rule.length += rule.pieces.emplace_back(comparable_target(piece, in_query)).size() + 1;
  }
  rule.length += rule.anchored ? 1 : 0;
  return rule;
}

bool Robots::Rule::matches(std::string_view target) const {
  if (!target.starts_with(pieces.front())) return false;
  target.remove_prefix(pieces.front().size());
  for (size_t i = 1; i < pieces.size(); ++i) {
    if (anchored && i + 1 == pieces.size()) return target.ends_with(pieces[i]);
    const size_t at = target.find(pieces[i]);
    if (at == std::string_view::npos) return false;
    target.remove_prefix(at + pieces[i].size());
  }
  return !anchored || target.empty();
}

bool Robots::allows(std::string_view target) const {
  if (target == "/robots.txt") return true;
  bool has_query = false;
  const std::string spelled = comparable_target(target, has_query);
  // A rule with a wildcard can reach into the query without having a ? of its own, and so be spelled as a path.
  const std::string as_path = comparable(target, false);
  std::pair<size_t, bool> best{0, true};  // the longest rule decides, and of two as long, the one that allows
  for (const Rule& rule : rules_) {
    if (rule.matches(spelled) || (has_query && rule.matches(as_path))) best = std::max(best, {rule.length, rule.allow});
  }
  return best.second;
}

void RobotWishes::add(std::string_view directives) {
  if (const size_t end = directives.find_first_of(":,"); end != std::string_view::npos && directives[end] == ':') {
    const std::string name = lower_case(trimmed(directives.substr(0, end)));
    if (name != kRobotName && name != "unavailable_after" && !name.starts_with("max-")) return;
    directives.remove_prefix(end + 1);
  }
  for (const std::string_view piece : split(directives, ",")) {
    const std::string_view word = trimmed(piece);
    noindex = noindex || same_word(word, "noindex") || same_word(word, "none");
    nofollow = nofollow || same_word(word, "nofollow") || same_word(word, "none");
  }
}

}  // namespace cellar::tools::web
