#include <cellar/v1/keys.h>

#include "embed/failure.h"
#include "engine/keys/key_template.h"
#include "engine/keys/url_key.h"

namespace cellar::v1 {

std::string url_key(std::string_view url) { return detail::or_throw(cellar::url_key(url)); }

std::string key_url(std::string_view key) { return detail::or_throw(cellar::key_url(key)); }

std::string format_key(std::string_view pattern, const std::vector<std::string_view>& values) {
  return detail::or_throw(cellar::format_key(pattern, values));
}

}  // namespace cellar::v1
