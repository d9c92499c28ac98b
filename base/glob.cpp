#include "base/glob.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/text.h"

// An element of a pattern stands for one byte, and a segment is the elements between two stars. The first segment must
// begin the text and the last must end it. Each of the others is taken at the earliest place where it fits, which
// leaves the most for those after it, so no choice is ever undone.
namespace cellar {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

uint8_t folded(char c, bool ignore_case) { return static_cast<uint8_t>(ignore_case ? to_lower(c) : c); }

// Takes one element off the front of `pattern`, and calls `range(low, high)` for the bytes that it names. Returns
// whether it stands for all the other bytes instead.
template <typename Range>
bool take_element(std::string_view& pattern, bool ignore_case, Range range) {
  const auto take = [&] {
    const uint8_t first = folded(pattern.front(), ignore_case);
    pattern.remove_prefix(1);
    return first;
  };
  const auto single = [&](uint8_t byte) { range(byte, byte); };
  const uint8_t first = take();
  if (first == '?') return true;
  if (first != '[') {
    single(first == '\\' && !pattern.empty() ? take() : first);
    return false;
  }

  const bool negated = pattern.starts_with('^');
  if (negated) take();
  while (!pattern.empty()) {  // A class that is never closed runs to the end, as in Redis.
    const uint8_t member = take();
    if (member == ']') break;
    if (member == '\\' && !pattern.empty()) {
      single(take());
    } else if (pattern.size() >= 2 && pattern.front() == '-') {
      take();
      const uint8_t other = take();
      range(std::min(member, other), std::max(member, other));
    } else {
      single(member);
    }
  }
  return negated;
}

// Takes the first segment off `pattern` for as long as `text` begins with it, and that much off `text`. Returns whether
// it took the whole segment.
bool take_matching(std::string_view& pattern, std::string_view& text, bool ignore_case) {
  for (; !pattern.empty() && pattern.front() != '*'; text.remove_prefix(1)) {
    if (text.empty()) return false;
    const uint8_t byte = folded(text.front(), ignore_case);
    bool named = false;
    const auto compare = [&](uint8_t low, uint8_t high) { named |= byte >= low && byte <= high; };
    const bool negated = take_element(pattern, ignore_case, compare);
    if (named == negated) return false;
  }
  return true;
}

struct Segment {
  // Takes the first segment off `pattern`. It stops early once that has more than `most` elements.
  static Segment take(std::string_view& pattern, size_t most) {
    const std::string_view whole = pattern;
    Segment segment;
    for (size_t run = 0; !pattern.empty() && pattern.front() != '*' && segment.length <= most; ++segment.length) {
      if (const char first = pattern.front(); first == '?' || first == '[' || first == '\\') {
        segment.has_wildcards |= first != '\\';
        take_element(pattern, false, [](uint8_t /*low*/, uint8_t /*high*/) {});
        run = 0;
        continue;
      }
      pattern.remove_prefix(1);
      if (++run <= segment.run.size()) continue;
      segment.run = {pattern.data() - run, run};
      segment.run_start = segment.length + 1 - run;
    }
    segment.elements = whole.substr(0, whole.size() - pattern.size());
    return segment;
  }

  std::string_view elements;
  size_t length = 0;  // of the text that it matches
  bool has_wildcards = false;
  std::string_view run;  // its longest run of plain bytes
  size_t run_start = 0;  // how many elements come before that
};

size_t find_bytes(std::string_view bytes, std::string_view text) {
  const void* found = memmem(text.data(), text.size(), bytes.data(), bytes.size());
  return found == nullptr ? kNowhere : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

std::string unescaped(std::string_view elements) {
  std::string bytes;
  const auto add = [&](uint8_t byte, uint8_t /*same*/) { bytes.push_back(static_cast<char>(byte)); };
  while (!elements.empty()) take_element(elements, false, add);
  return bytes;
}

// Up to 64 elements, as the Shift-And algorithm wants them: bit i of a byte's mask says whether element i matches it.
struct ElementBlock {
  ElementBlock(std::string_view& elements, bool ignore_case) {
    uint64_t negated = 0;
    for (; length < 64 && !elements.empty(); ++length) {
      const uint64_t bit = uint64_t{1} << length;
      const auto add = [&](unsigned low, unsigned high) {
        for (unsigned byte = low; byte <= high; ++byte) masks[byte] |= bit;
      };
      if (take_element(elements, ignore_case, add)) negated |= bit;
    }
    for (uint64_t& mask : masks) mask ^= negated;
    if (ignore_case) std::copy(&masks['a'], &masks['z' + 1], &masks['A']);
  }

  std::array<uint64_t, 256> masks = {};
  size_t length = 0;
};

// Each block of the segment rules out some of a window of starting places. The windows double, so that an early match
// is cheap.
size_t find_by_blocks(const Segment& segment, std::string_view text, size_t from, bool ignore_case) {
  std::vector<uint8_t> ruled_out;
  for (size_t window = 1024; from + segment.length <= text.size(); from += window, window *= 2) {
    ruled_out.assign(std::min(window, text.size() - segment.length + 1 - from), 0);
    size_t first = 0;  // place that is not ruled out
    size_t offset = from;
    for (std::string_view rest = segment.elements; !rest.empty() && first < ruled_out.size();) {
      const ElementBlock block(rest, ignore_case);
      uint64_t state = 0;
      const auto feed = [&](size_t at) { state = (state << 1 | 1) & block.masks[static_cast<uint8_t>(text[at])]; };
      const size_t last = block.length - 1;
      for (size_t i = 0; i < last; ++i) feed(offset + first + i);
      for (size_t place = first; place < ruled_out.size(); ++place) {
        feed(offset + place + last);
        ruled_out[place] |= static_cast<uint8_t>(~state >> last & 1);
      }
      first = static_cast<size_t>(std::find(ruled_out.begin(), ruled_out.end(), 0) - ruled_out.begin());
      offset += block.length;
    }
    if (first < ruled_out.size()) return from + first;
  }
  return kNowhere;
}

// Where the segment, which is no longer than `text`, first matches.
size_t find_segment(const Segment& segment, std::string_view text, bool ignore_case) {
  if (!segment.has_wildcards && !ignore_case) {
    return segment.run.size() == segment.length ? find_bytes(segment.run, text)
                                                : find_bytes(unescaped(segment.elements), text);
  }
  // Trying one place after another is quickest while few come close. A text in which many do goes to Shift-And.
  constexpr size_t kFreeSteps = 2048;
  constexpr size_t kStepsPerTry = 8;
  const size_t places = text.size() - segment.length + 1;
  size_t steps = 0;
  for (size_t place = 0; place < places; ++place) {
    if (steps > kFreeSteps + place) return find_by_blocks(segment, text, place, ignore_case);
    if (!segment.run.empty() && !ignore_case) {
      const size_t skipped =
          find_bytes(segment.run, text.substr(place + segment.run_start, places - place - 1 + segment.run.size()));
      if (skipped == kNowhere) break;
      place += skipped;
      steps += segment.run.size();
    }
    std::string_view elements = segment.elements;
    std::string_view rest = text.substr(place);
    if (take_matching(elements, rest, ignore_case)) return place;
    steps += kStepsPerTry + segment.elements.size() - elements.size();
  }
  return kNowhere;
}

}  // namespace

bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case) {
  if (!take_matching(pattern, text, ignore_case)) return false;
  if (pattern.empty()) return text.empty();
  for (;;) {
    pattern.remove_prefix(std::min(pattern.find_first_not_of('*'), pattern.size()));
    Segment segment = Segment::take(pattern, text.size());
    if (segment.length > text.size()) return false;
    if (pattern.empty()) {
      text.remove_prefix(text.size() - segment.length);
      return take_matching(segment.elements, text, ignore_case);
    }
    const size_t place = find_segment(segment, text, ignore_case);
    if (place == kNowhere) return false;
    text.remove_prefix(place + segment.length);
  }
}

}  // namespace cellar
