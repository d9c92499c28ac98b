#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/status.h"

namespace cellar {

// A recipe for composite row keys: text with the fields {name}, {name:md5:n}, {name:pad:n}, {name:desc:n} and
// {name:url}, in which {{ and }} stand for braces.
class KeyTemplate {
 public:
  // Gives the position of a field's value among those passed to format(), or says why the name is wrong.
  using Resolver = FunctionRef<Result<size_t>(std::string_view name)>;

  static Result<KeyTemplate> parse(std::string_view text, Resolver resolve);

  // Fails when a value is missing or does not fit its field, or when the key would be too long for a row.
  Result<std::string> format(std::span<const std::string_view> values) const;

 private:
  enum class Form : uint8_t { kPlain, kMd5, kPad, kDescending, kUrl };

  struct Field {
    std::string spelling;  // what stood between the braces, for messages
    size_t position = 0;
    Form form = Form::kPlain;
    size_t width = 0;
    std::string text_after;  // up to the next field
  };

  static Result<Field> parse_field(std::string_view spelling, Resolver resolve);
  static Status append_field(const Field& field, std::string_view value, std::string& key);

  std::string text_before_;
  std::vector<Field> fields_;
};

// Formats one key from a template whose fields are numbered from 1.
Result<std::string> format_key(std::string_view text, std::span<const std::string_view> values);

}  // namespace cellar
