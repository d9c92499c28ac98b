#pragma once

#include <span>
#include <string_view>

#include "base/status.h"
#include "base/text.h"

namespace cellar {

// Reads a command's arguments in order. It starts after the command's name, and its subcommand's if it has one.
// The arity has been checked, so the fixed arguments are there. The views last until the handler returns.
class Arguments {
 public:
  using List = std::span<const std::string_view>;

  Arguments(List all, size_t start) : all_(all), at_(start) {}

  // With the command's name.
  List all() const { return all_; }
  bool done() const { return at_ == all_.size(); }
  size_t remaining() const { return all_.size() - at_; }

  // These need an argument to remain, or `count` of them.
  std::string_view peek() const { return all_[at_]; }
  std::string_view next() {
    CELLAR_ASSERT(!done());
    return all_[at_++];
  }
  List next(size_t count) { return all_.subspan(std::exchange(at_, at_ + count), count); }
  List rest() { return next(remaining()); }

  // Takes the next argument if it is `keyword`, in any case.
  bool take(std::string_view keyword) {
    if (done() || !same_word(peek(), keyword)) return false;
    ++at_;
    return true;
  }

  // For Redis's commands, with Redis's errors: a missing argument, or one too many, is a syntax error.
  Result<std::string_view> value();
  Result<int64_t> integer();
  Status end() const;
  // A word for CLIENT LIST, which must be printable and have no spaces. `what` starts the error.
  Result<std::string_view> label(std::string_view what);

  // For Cellar's commands, whose errors name the word at fault.
  Result<std::string_view> value_of(std::string_view keyword);
  Result<int64_t> integer_of(std::string_view keyword, int64_t least, int64_t most = INT64_MAX);

 private:
  List all_;
  size_t at_;
};

Status syntax_error();
Status wrong_arity(std::string_view command);
Status wrong_subcommand_arity(Arguments::List request);
Status given_twice(std::string_view keyword);

}  // namespace cellar
