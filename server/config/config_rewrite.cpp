#include "server/config/config_rewrite.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.h"
#include "protocol/words.h"
#include "server/config/config_reader.h"
#include "server/config/text_file.h"

namespace cellar {
namespace {

std::string as_word(const std::string& value, bool may_have_spaces) {
  const auto is_plain = [&](char c) {
    return (c > ' ' && c <= '~' && c != '"' && c != '\'') || (may_have_spaces && c == ' ');
  };
  return !value.empty() && std::all_of(value.begin(), value.end(), is_plain) ? value : quote_word(value);
}

std::string line_for(const Setting& setting, const std::string& value) {
  return fmt::format("{} {}\n", setting.name, as_word(value, (setting.traits & Setting::kList) != 0));
}

// In lower case; empty for an empty line.
std::string first_word_of(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  Arena arena;
  std::vector<std::string_view> words;
  return split_words(line, arena, words) && !words.empty() ? lower_case(words[0]) : "";
}

bool sets_secret(std::string_view line) {
  const std::string name = first_word_of(line);
  const Setting* setting = find_setting(name);
  return name == "user" || (setting != nullptr && (setting->traits & Setting::kSecret) != 0);
}

}  // namespace

Status rewrite_config_file(const Config& config, const std::vector<std::string>& user_lines) {
  const Config stored = CELLAR_TRY(read_config_file(config.file));
  std::vector<std::string> old_lines;
  std::ifstream file(config.file);
  for (std::string line; std::getline(file, line);) old_lines.push_back(line);
  if (!file.eof()) return error("cannot read {}", printable(config.file));
  // An included file may name a setting too, so the new value must come after all of them.
  const bool has_include = std::any_of(old_lines.begin(), old_lines.end(),
                                       [](const auto& line) { return first_word_of(line) == "include"; });

  std::map<const Setting*, std::string> new_lines;
  for (const Setting& setting : settings()) {
    const std::string value = setting.access.show(config);
    if (value == setting.access.show(stored)) continue;
    const bool empties_first = has_include && (setting.traits & Setting::kAdds) != 0 && !value.empty();
    new_lines[&setting] = (empties_first ? line_for(setting, "") : "") + line_for(setting, value);
  }

  std::string text;
  for (const std::string& line : old_lines) {
    // A setting's first line takes the whole new value, and its later ones go.
    const std::string name = first_word_of(line);
    const auto changed = new_lines.find(find_setting(name));
    if (changed == new_lines.end()) {
      if (name != "user") text += line + '\n';
    } else if (!has_include) {
      text += std::exchange(changed->second, {});
    }
  }
  for (const auto& [setting, line] : new_lines) text += line;
  for (const std::string& line : user_lines) {
    for (const std::string_view word : split(line, " ")) text += as_word(std::string(word), false) + ' ';
    text.back() = '\n';
  }
  const std::vector<std::string_view> lines = split(text, "\n");
  return replace_file(config.file, text, std::any_of(lines.begin(), lines.end(), sets_secret));
}

}  // namespace cellar
