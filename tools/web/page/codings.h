#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace cellar::tools::web {

struct DecodedBody {
  std::string bytes;
  bool is_whole = true;  // otherwise the coded body ended too soon
};

// Undoes one of HTTP's codings, such as chunked or gzip, named in lower case. It stops soon after `most_bytes`.
Result<DecodedBody> decode_body(std::string body, std::string_view coding, size_t most_bytes);

// Takes a line off the front. Nothing when there is no line break.
std::optional<std::string_view> take_line(std::string_view& text);

}  // namespace cellar::tools::web
