#pragma once

#include <random>

#include "tests/support/reply_value.h"

namespace cellar::test {

// Random commands on a few keys of every type, about one in eight of them spoilt. Collections grow past the sizes at
// which Redis changes their form, and are deleted often enough to be small most of the time.
class CommandGenerator {
 public:
  explicit CommandGenerator(uint64_t seed) : random_(seed) {}

  Request next();

 private:
  size_t below(size_t bound) { return random_() % bound; }
  std::string one_of(std::string_view choices);
  void expand(std::string_view pattern, Request& out);
  std::string fill(std::string_view name);
  std::string element();
  std::string stream_id();
  void mark_dirty(Request& words);

  std::mt19937_64 random_;
  bool only_integers_ = false;
  size_t variety_ = 0;
  uint64_t stream_time_ = 1;
};

}  // namespace cellar::test
