#include "tools/bench/request_pattern.h"

#include "base/text.h"
#include "tools/client/request.h"

namespace cellar::tools {

RequestPattern::RequestPattern(std::string_view commands, std::string_view value) {
  if (commands.empty()) return;
  for (const std::string_view command : split(commands, "; ")) {
    const auto words = split(command, " ");
    append_word_count(words.size(), tail_);
    for (const std::string_view word : words) add_word(word, value);
    ++commands_;
  }
}

void RequestPattern::add_word(std::string_view word, std::string_view value) {
  constexpr std::string_view kValue = "{value}";
  constexpr std::pair<std::string_view, Gap> kGaps[] = {
      {"{key}", Gap::kKey}, {"{group}", Gap::kGroup}, {"{name}", Gap::kName}, {"{number}", Gap::kNumber}};

  std::string start;
  if (word.starts_with(kValue)) {
    start = value;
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

void RequestPattern::render(const Keyspace& keys, uint64_t index, Buffer& out) const {
  Keyspace::Scratch scratch;
  std::string_view text;
  const Part* previous = nullptr;
  for (const Part& part : parts_) {
    if (previous == nullptr || previous->gap != part.gap) {
      switch (part.gap) {
        case Gap::kKey: text = keys.key(index, scratch); break;
        case Gap::kGroup: text = keys.key(index, scratch).substr(0, Keyspace::kGroupBytes); break;
        case Gap::kName: text = keys.name(index, scratch); break;
        case Gap::kNumber: text = {scratch.data(), std::to_chars(scratch.begin(), scratch.end(), index).ptr}; break;
      }
    }
    previous = &part;
    out.append(part.before.view());
    append_word(part.word_start, text, out);
  }
  out.append(tail_.view());
}

}  // namespace cellar::tools
