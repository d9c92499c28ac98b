#pragma once

#include <type_traits>

#include "server/config/config.h"

// How each kind of value is parsed into a member of Config, and shown again.
namespace cellar {

Result<size_t> parse_count(std::string_view text, size_t least, size_t most);
Result<int64_t> parse_signed(std::string_view text, int64_t least, int64_t most);
// Bytes, with an optional unit as in redis.conf: k, kb, m, mb, g, gb.
Result<size_t> parse_size(std::string_view text, size_t least, size_t most);
// The position of `text` among `choices`, ignoring case.
Result<size_t> parse_choice(std::string_view text, Words choices);
std::string join_words(const std::vector<std::string>& words);

template <auto kMember, size_t kLeast, size_t kMost, auto kParse = parse_count>
constexpr Setting::Access kCount = {[](Config& config, Words words) {
                                      const Result<size_t> value = kParse(words[0], kLeast, kMost);
                                      if (value) config.*kMember = *value;
                                      return value.status();
                                    },
                                    [](const Config& config) { return std::to_string(config.*kMember); }};

template <auto kMember, size_t kLeast, size_t kMost>
constexpr Setting::Access kSize = kCount<kMember, kLeast, kMost, parse_size>;

template <auto kMember, int64_t kLeast, int64_t kMost>
constexpr Setting::Access kSigned = {[](Config& config, Words words) {
                                       const Result<int64_t> value = parse_signed(words[0], kLeast, kMost);
                                       if (value) config.*kMember = *value;
                                       return value.status();
                                     },
                                     [](const Config& config) { return std::to_string(config.*kMember); }};

// An enum or a bool, whose values in order have these names.
template <auto kMember, const auto& kNames>
constexpr Setting::Access kChoice = {
    [](Config& config, Words words) {
      const Result<size_t> value = parse_choice(words[0], kNames);
      if (value) config.*kMember = static_cast<std::decay_t<decltype(config.*kMember)>>(*value);
      return value.status();
    },
    [](const Config& config) { return std::string(kNames[static_cast<size_t>(config.*kMember)]); }};

inline constexpr std::string_view kNoYes[] = {"no", "yes"};
template <auto kMember>
constexpr Setting::Access kSwitch = kChoice<kMember, kNoYes>;

template <auto kMember>
constexpr Setting::Access kText = {[](Config& config, Words words) {
                                     config.*kMember = words[0];
                                     return Status();
                                   },
                                   [](const Config& config) { return config.*kMember; }};

template <auto kMember>
constexpr Setting::Access kTexts = {[](Config& config, Words words) {
                                      (config.*kMember).assign(words.begin(), words.end());
                                      return Status();
                                    },
                                    [](const Config& config) { return join_words(config.*kMember); }};

}  // namespace cellar
