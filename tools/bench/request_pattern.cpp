#include "tools/bench/request_pattern.h"

#include "base/text.h"
#include "tools/client/request.h"

namespace cellar::tools {

RequestPattern::RequestPattern(std::string_view commands, const Constants& constants) {
  if (commands.empty()) return;
  for (const std::string_view command : split(commands, "; ")) {
    const auto words = split(command, " ");
    append_word_count(words.size(), tail_);
    for (const std::string_view word : words) add_word(word, constants);
    ++commands_;
  }
}

void RequestPattern::add_word(std::string_view word, const Constants& constants) {
  constexpr std::string_view kValue = "{value}";
  constexpr std::pair<std::string_view, Gap> kGaps[] = {{"{key}", Gap::kKey},   {"{group}", Gap::kGroup},
                                                        {"{name}", Gap::kName}, {"{number}", Gap::kNumber},
                                                        {"{rows}", Gap::kRows}, {"{digit}", Gap::kDigit}};

  std::string start;
  if (word == "{script}") word = constants.script;
  if (word.starts_with(kValue)) {
    start = constants.value;
    word.remove_prefix(kValue.size());
  }
  for (const auto& [spelling, gap] : kGaps) {
    if (!word.ends_with(spelling)) continue;
    start += word.substr(0, word.size() - spelling.size());
    parts_.push_back({std::exchange(tail_, {}), std::move(start), gap});
    return;
  }
  append_word(start, word, tail_);
}

void RequestPattern::render(const Keyspace& keys, const Variables& variables, Buffer& out) const {
  const uint64_t index = variables.index;
  Keyspace::Scratch scratch;
  const auto decimal = [&](uint64_t number) {
    return std::string_view(scratch.data(), std::to_chars(scratch.begin(), scratch.end(), number).ptr);
  };
  std::string_view text;
  const Part* previous = nullptr;
  for (const Part& part : parts_) {
    if (previous == nullptr || previous->gap != part.gap) {
      switch (part.gap) {
        case Gap::kKey: text = keys.key(index, scratch); break;
        case Gap::kGroup: text = keys.key(index, scratch).substr(0, Keyspace::kGroupBytes); break;
        case Gap::kName: text = keys.name(index, scratch); break;
        case Gap::kNumber: text = decimal(index); break;
        case Gap::kRows: text = decimal(variables.rows); break;
        case Gap::kDigit: text = decimal(variables.digit); break;
      }
    }
    previous = &part;
    out.append(part.before.view());
    append_word(part.word_start, text, out);
  }
  out.append(tail_.view());
}

}  // namespace cellar::tools
