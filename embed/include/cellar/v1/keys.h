#pragma once

#include <cellar/v1/error.h>

#include <string>
#include <string_view>
#include <vector>

// Row keys, by the rules in docs/row-keys.md. They need no database.
namespace cellar::v1 {

// "https://www.cnn.com/world" gives "com.cnn.www/world", so that a site's pages sort together.
std::string url_key(std::string_view url);
// The https URL that has this key.
std::string key_url(std::string_view key);
// A composite key: format_key("{1}|{2:pad:6}", {"acme", "42"}) gives "acme|000042".
std::string format_key(std::string_view pattern, const std::vector<std::string_view>& values);

}  // namespace cellar::v1
