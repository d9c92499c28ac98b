#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

// Reversed-URL keys, such as com.cnn.www/world for https://www.cnn.com/world. Stored data depends on the rules, which
// docs/row-keys.md states: an input that has a key must keep that key in every later release.
namespace cellar {

// The key of an http or https URL, or of one typed without its scheme. It always fits in a row key.
Result<std::string> url_key(std::string_view url);

// The https URL whose key is `key`. Fails for text that url_key() could not have given.
Result<std::string> key_url(std::string_view key);

// The key of a host alone. A port or a path is an error.
Result<std::string> host_key(std::string_view host);

}  // namespace cellar
