#include "tools/console/core/exchange.h"

#include "base/number.h"
#include "base/text.h"
#include "tools/console/core/escapes.h"

namespace cellar::tools::console {

std::string Parameters::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string() : found->second;
}

Result<std::string> Parameters::bytes(const std::string& name) const {
  Result<std::string> unescaped = unescape_bytes(text(name));
  if (!unescaped) return error("in '{}', {}", name, unescaped.status().message());
  return unescaped;
}

Result<std::string> Parameters::required(const std::string& name) const {
  if (!has(name)) return error("the parameter '{}' is missing", name);
  return bytes(name);
}

Result<int64_t> Parameters::number(const std::string& name, int64_t usual, int64_t least, int64_t most) const {
  if (!has(name)) return usual;
  const std::optional<int64_t> given = parse_integer(text(name));
  if (given && *given >= least && *given <= most) return *given;
  return error("'{}' takes a whole number from {} to {}, not '{}'", name, least, most, printable(text(name)));
}

Result<bool> Parameters::flag(const std::string& name) const { return CELLAR_TRY(number(name, 0, 0, 1)) == 1; }

Answer Answer::failure(HttpStatus status, std::string_view message) {
  Answer answer = Json::object({{"error", message}});
  answer.status = status;
  return answer;
}

Answer Answer::download(const char* type, std::string bytes) {
  Answer answer(type, std::move(bytes));
  answer.is_download = true;
  return answer;
}

}  // namespace cellar::tools::console
