#pragma once

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace cellar {

// Success, or a failure that a user can cause. A failure has a code (the first word of a Redis error, such as ERR or
// WRONGTYPE) and a message that names the cause. Success is one null pointer and costs nothing.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(std::string_view code, std::string_view message);
  Status(const Status& other);
  Status(Status&&) noexcept = default;
  Status& operator=(const Status& other) { return *this = Status(other); }
  Status& operator=(Status&&) noexcept = default;
  ~Status() = default;

  // What an operation returns, having changed nothing, when it must be run again under the exclusive global lock.
  // It is not an error, and is never confused with one, whatever that error's code and message.
  static Status retry_exclusively();

  explicit operator bool() const { return failure_ == nullptr; }
  bool needs_exclusive_lock() const { return failure_ != nullptr && is_retry(); }
  // Both are empty on success.
  std::string_view code() const;
  std::string_view message() const;

  // The same members as Result's, so that CELLAR_TRY takes either.
  Status status() && { return std::move(*this); }
  void value() && {}

 private:
  bool is_retry() const;

  struct Failure;
  struct Delete {
    void operator()(Failure* failure) const;
  };
  std::unique_ptr<Failure, Delete> failure_;
};

// In a cluster, the code of the failure of a write that may have been made all the same. No client retries it by
// itself.
constexpr std::string_view kUncertain = "UNCERTAIN";

[[gnu::cold]] Status format_error(fmt::string_view format, fmt::format_args args);

// A failure with the code ERR.
template <typename... Args>
[[gnu::cold, gnu::noinline]] Status error(fmt::format_string<Args...> format, Args&&... args) {
  return format_error(format, fmt::make_format_args(args...));
}

// A value, or the failure that stands in its place.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires(std::is_convertible_v<U, T> && !std::is_same_v<std::decay_t<U>, Status> &&
           !std::is_same_v<std::decay_t<U>, Result>)
      Result(U&& value)  // NOLINT(bugprone-forwarding-reference-overload): the constraint excludes Result
      : value_(std::in_place, std::forward<U>(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  T value() && { return std::move(*value_); }
  const Status& status() const& { return status_; }
  Status status() && { return std::move(status_); }

 private:
  Status status_;
  std::optional<T> value_;
};

[[noreturn]] void invariant_failed(const char* condition, const char* file, int line);

}  // namespace cellar

#define CELLAR_JOIN_TOKENS(a, b) a##b
#define CELLAR_JOIN(a, b) CELLAR_JOIN_TOKENS(a, b)
#define CELLAR_TRY_AS(name, ...)                                        \
  __extension__({                                                       \
    auto name = (__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */ \
    if (!(name)) [[unlikely]]                                           \
      return std::move(name).status();                                  \
    std::move(name).value();                                            \
  })

// Returns the failure of a Status or Result from the enclosing function; otherwise yields the Result's value.
#define CELLAR_TRY(...) CELLAR_TRY_AS(CELLAR_JOIN(tried_, __COUNTER__), __VA_ARGS__)

// Aborts when an invariant is broken, in every build: going on could damage stored data.
#define CELLAR_ASSERT(condition) \
  (__builtin_expect(!(condition), 0) ? ::cellar::invariant_failed(#condition, __FILE__, __LINE__) : void())
