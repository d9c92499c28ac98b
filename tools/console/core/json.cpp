#include "tools/console/core/json.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "tools/console/core/escapes.h"
#include "tools/tables/output.h"

namespace cellar::tools::console {

Json::Json(std::string_view text) : text_() {
  is_utf8(text) ? append_json_string(text, text_) : append_json_string(escape_bytes(text), text_);
}

Json::Json(const std::vector<Json>& elements) : text_("[") {
  for (const Json& element : elements) text_.append(text_.size() > 1 ? "," : "").append(element.text_);
  text_ += ']';
}

Json Json::real(double number) {
  Json json;
  if (std::isfinite(number)) json.text_ = fmt::format("{}", number);
  return json;
}

Json Json::object(const std::vector<Member>& members) {
  Json json;
  json.text_ = "{";
  for (const auto& [name, value] : members) {
    json.text_.append(json.text_.size() > 1 ? "," : "").append(Json(name).text_).append(":").append(value.text_);
  }
  json.text_ += '}';
  return json;
}

Json Json::bytes(std::string_view bytes) { return escape_bytes(bytes); }

Json Json::clipped(std::string_view start, size_t most, size_t size) {
  return object({{"text", escape_bytes(start, most)}, {"size", size}, {"cut", size > most}});
}

}  // namespace cellar::tools::console
