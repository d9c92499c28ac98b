#pragma once

#include <random>
#include <span>

#include "tests/support/reply_value.h"

namespace cellar::test {

// Random commands on a few keys of every type, about one in eight of them spoilt. Collections grow past the sizes at
// which Redis changes their form, and are deleted often enough to be small most of the time.
class CommandGenerator {
 public:
  // With the name of a family, most commands are of that family, so that its keys reach deeper states.
  explicit CommandGenerator(uint64_t seed, std::string_view family = {});
  // Only Redis 8.8 and later can judge these, so they are left out for an older one.
  static std::vector<std::string_view> families();

  Request next();

 private:
  size_t below(size_t bound) { return random_() % bound; }
  std::string one_of(std::string_view choices);
  void expand(std::string_view pattern, Request& out);
  std::string fill(std::string_view name);
  std::string element();
  std::string stream_id();
  std::string random_text(size_t longest, std::string_view letters);
  std::string degrees(const std::string& whole, std::string_view edges);
  void mark_dirty(Request& words);

  std::mt19937_64 random_;
  std::vector<std::string_view> patterns_;
  std::span<const std::string_view> favoured_;
  bool only_integers_ = false;
  size_t variety_ = 0;
  uint64_t stream_time_ = 1;
};

}  // namespace cellar::test
