#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace cellar::tools::web {

constexpr size_t kLongestUrl = 4096;

// An http or https URL in its one spelling, with no user name or fragment.
struct Url {
  // A URL typed without its scheme is http, which sites redirect if they must.
  static Result<Url> parse(std::string_view typed);

  // Where a link leads when this is its base. Nothing for other schemes, and for what is malformed or too long.
  // The link's query is sent in `charset`, that of its page; by default in UTF-8.
  std::optional<Url> resolve(std::string_view reference, const std::string& charset = {}) const;

  std::string_view origin() const;     // http://www.cnn.com:8080
  std::string_view authority() const;  // www.cnn.com:8080
  std::string_view host() const;       // www.cnn.com
  std::string_view target() const;     // /world?page=2
  // The qualifier of this page's anchors: the URL without its scheme or a lone slash.
  std::string_view anchor_name() const;

  std::string text;
  std::string key;
};

// The bytes, with a percent escape for each that is not printable ASCII or is one of `reserved`.
std::string percent_encoded(std::string_view bytes, std::string_view reserved);

}  // namespace cellar::tools::web
