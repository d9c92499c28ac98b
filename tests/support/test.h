#pragma once

// Every test includes this header, which hides the difference between Catch2 v2 and v3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"

namespace cellar::test {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// For CHECK_THAT: matches a string that contains `part`.
inline auto says(const std::string& part) {
#if CATCH_VERSION_MAJOR >= 3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

// Fails the test, showing the message, unless the operation succeeded.
void must(const Status& status);
template <typename T>
T must(Result<T> result) {
  must(result.status());
  return std::move(result).value();
}

// The seed for a random test: CELLAR_SEED if that is set, else `usual`. Tests CAPTURE it, so that a failure shows it.
uint64_t seed(uint64_t usual);

// A path inside the source tree.
std::string source_path(std::string_view relative);

// Makes ctest report the running test as skipped; the test should then return.
void skip(std::string_view reason);

// A file of the outside test data in ../shared/data, or nothing, after skip(), when it is not there.
std::optional<std::string> shared_data(std::string_view name);

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

// A new, empty folder that goes, with its contents, when this does.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace cellar::test
