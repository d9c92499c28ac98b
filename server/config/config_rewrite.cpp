#include "server/config/config_rewrite.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.h"
#include "protocol/words.h"
#include "server/config/text_file.h"

namespace cellar {
namespace {

std::string line_for(const Setting& setting, const std::string& value) {
  const bool is_list = (setting.traits & Setting::kList) != 0;
  const auto is_plain = [&](char c) { return (c > ' ' && c <= '~' && c != '"' && c != '\'') || (is_list && c == ' '); };
  const bool bare = !value.empty() && std::all_of(value.begin(), value.end(), is_plain);
  return fmt::format("{} {}\n", setting.name, bare ? value : quote_word(value));
}

// Null for a comment or an empty line.
const Setting* setting_on(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  Arena arena;
  std::vector<std::string_view> words;
  return split_words(line, arena, words) && !words.empty() ? find_setting(words[0]) : nullptr;
}

bool sets_secret(std::string_view line) {
  const Setting* setting = setting_on(line);
  return setting != nullptr && (setting->traits & Setting::kSecret) != 0;
}

}  // namespace

Status rewrite_config_file(const Config& config) {
  const std::string_view path = config.file;
  const Config stored = CELLAR_TRY(read_config({&path, 1}));
  std::map<const Setting*, std::string> new_lines;
  for (const Setting& setting : settings()) {
    const std::string value = setting.access.show(config);
    if (value != setting.access.show(stored)) new_lines[&setting] = line_for(setting, value);
  }

  std::string text;
  std::ifstream file(config.file);
  for (std::string line; std::getline(file, line);) {
    // A setting's first line takes the whole new value, and its later ones go.
    const auto changed = new_lines.find(setting_on(line));
    text += changed == new_lines.end() ? line + '\n' : std::exchange(changed->second, {});
  }
  if (!file.eof()) return error("cannot read {}", printable(path));
  for (const auto& [setting, line] : new_lines) text += line;
  const std::vector<std::string_view> lines = split(text, "\n");
  return replace_file(config.file, text, std::any_of(lines.begin(), lines.end(), sets_secret));
}

}  // namespace cellar
