#include "server/scripting/shebang.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/words.h"
#include "server/core/command.h"

namespace cellar {
namespace {

// The words after #!, of which the first is the engine. There are none if a quote is not closed.
std::vector<std::string> take_shebang_words(std::string_view& text, size_t line_size) {
  Arena arena;
  std::vector<std::string_view> words;
  if (!split_words(text.substr(0, line_size), arena, words)) return {};
  text.remove_prefix(line_size);
  words[0].remove_prefix(2);
  return {words.begin(), words.end()};
}

}  // namespace

bool ScriptFlags::add(std::string_view name) {
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  if (found != kNames.end()) bits |= 1 << (found - kNames.begin());
  return found != kNames.end();
}

uint32_t ScriptFlags::applied_to(uint32_t command_flags) const {
  if (!has(kAllowStale)) command_flags &= ~kStale;
  if (!are_declared) return command_flags;
  if (has(kNoWrites)) return command_flags & ~kMayWrite;
  return command_flags | kWrite | (has(kAllowOom) ? 0U : kDenyOom);
}

Result<ScriptFlags> take_script_flags(std::string_view& text) {
  constexpr std::string_view kOption = "flags=";
  if (!text.starts_with("#!")) return ScriptFlags();
  const size_t end = text.find('\n');
  if (end == std::string_view::npos) return error("Invalid script shebang");
  const std::vector<std::string> words = take_shebang_words(text, end);
  if (words.empty()) return error("Invalid engine in script shebang");
  if (words[0] != "lua") return error("Unexpected engine in script shebang: #!{}", printable(words[0]));
  ScriptFlags flags{.are_declared = true};
  for (const std::string_view option : std::span(words).subspan(1)) {
    if (!option.starts_with(kOption)) return error("Unknown lua shebang option: {}", printable(option));
    if (option == kOption) continue;
    for (const std::string_view flag : split(option.substr(kOption.size()), ",")) {
      if (!flags.add(flag)) return error("Unexpected flag in script shebang: {}", printable(flag));
    }
  }
  return flags;
}

Result<std::string> take_library_name(std::string_view& text) {
  constexpr std::string_view kOption = "name=";
  if (!text.starts_with("#!")) return error("Missing library metadata");
  const size_t end = text.find('\n');
  const auto words = end != std::string_view::npos ? take_shebang_words(text, end) : std::vector<std::string>();
  if (words.empty()) return error("Invalid library metadata");
  std::optional<std::string_view> name;
  for (const std::string_view option : std::span(words).subspan(1)) {
    if (!same_word(option.substr(0, kOption.size()), kOption)) {
      return error("Invalid metadata value given: {}", printable(option));
    }
    if (name) return error("Invalid metadata value, name argument was given multiple times");
    name = option.substr(kOption.size());
  }
  if (!name) return error("Library name was not given");
  CELLAR_TRY(check_function_name(*name));
  if (!same_word(words[0], "lua")) return error("Engine '{}' not found", printable(words[0]));
  return std::string(*name);
}

Status check_function_name(std::string_view name) {
  if (!name.empty() && std::all_of(name.begin(), name.end(), is_word_character)) return {};
  return error(
      "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long");
}

}  // namespace cellar
