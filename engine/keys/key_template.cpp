#include "engine/keys/key_template.h"

#include <algorithm>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/keys/md5.h"
#include "engine/keys/url_key.h"

namespace cellar {
namespace {

constexpr int64_t kMostHexDigits = 32;
constexpr int64_t kMostDigits = 64;

// All the bytes of the UTF-8 character that `text` starts with.
std::string_view first_character(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && (text[0] & 0xC0) == 0xC0 && (text[size] & 0xC0) == 0x80) ++size;
  return text.substr(0, size);
}

// Where the name ends in what stands between a field's braces. A column's name has a colon of its own.
size_t end_of_name(std::string_view spelling) {
  const size_t colon = spelling.find(':');
  if (colon == std::string_view::npos || spelling.starts_with("#:") || parse_integer(spelling.substr(0, colon)))
    return colon;
  const size_t next = spelling.find(':', colon + 1);
  const std::string word = lower_case(spelling.substr(colon + 1, next - colon - 1));
  return word == "md5" || word == "pad" || word == "desc" || word == "url" ? colon : next;
}

Status too_long() { return error("the key would be longer than {} bytes, the limit for a row key", limits::kRowKey); }

}  // namespace

Result<KeyTemplate::Field> KeyTemplate::parse_field(std::string_view spelling, Resolver resolve) {
  const size_t colon = end_of_name(spelling);
  Field field{.spelling = printable(spelling), .position = CELLAR_TRY(resolve(spelling.substr(0, colon)))};
  if (colon == std::string_view::npos) return field;

  const std::string_view rest = spelling.substr(colon + 1);
  if (same_word(rest, "url")) {
    field.form = Form::kUrl;
    return field;
  }
  const std::string_view form = rest.substr(0, rest.find(':'));
  if (same_word(form, "md5")) field.form = Form::kMd5;
  if (same_word(form, "pad")) field.form = Form::kPad;
  if (same_word(form, "desc")) field.form = Form::kDescending;
  if (field.form == Form::kPlain) {
    return error("unknown form '{}' in the field {{{}}}; the forms are md5:n, pad:n, desc:n and url", printable(rest),
                 field.spelling);
  }

  const int64_t most = field.form == Form::kMd5 ? kMostHexDigits : kMostDigits;
  const auto width = parse_integer(rest.substr(std::min(form.size() + 1, rest.size())));
  if (!width || *width < 1 || *width > most) {
    return error("the field {{{}}} needs a width from 1 to {}, as in {}:4", field.spelling, most, form);
  }
  field.width = static_cast<size_t>(*width);
  return field;
}

Result<KeyTemplate> KeyTemplate::parse(std::string_view text, Resolver resolve) {
  if (text.size() > limits::kRowKey) return error("a key template is at most {} bytes", limits::kRowKey);
  KeyTemplate parsed;
  while (!text.empty()) {
    const bool is_doubled = text.starts_with("{{") || text.starts_with("}}");
    if (is_doubled || (text.front() != '{' && text.front() != '}')) {
      (parsed.fields_.empty() ? parsed.text_before_ : parsed.fields_.back().text_after) += text.front();
      text.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const size_t end = text.find_first_of("{}", 1);
    if (text.front() == '}' || end == std::string_view::npos || text[end] == '{') {
      return error("unmatched '{0}' in the key template; for the brace itself, write {0}{0}", text.front());
    }
    parsed.fields_.push_back(CELLAR_TRY(parse_field(text.substr(1, end - 1), resolve)));
    text.remove_prefix(end + 1);
  }
  return parsed;
}

Status KeyTemplate::append_field(const Field& field, std::string_view value, std::string& key) {
  switch (field.form) {
    case Form::kPlain:
      if (value.size() > limits::kRowKey) return too_long();
      if (const auto next = first_character(field.text_after);
          !next.empty() && value.find(next) != std::string_view::npos) {
        return error("the value '{}' contains '{}', which follows the field {{{}}}, so two keys could collide",
                     printable(value), printable(next), field.spelling);
      }
      key += value;
      break;
    case Form::kMd5: key.append(md5_hex(value), 0, field.width); break;
    case Form::kUrl: key += CELLAR_TRY(url_key(value)); break;
    case Form::kPad:
    case Form::kDescending: {
      if (value.empty() || value.size() > field.width || !std::all_of(value.begin(), value.end(), is_digit)) {
        return error("the value '{}' does not fit the field {{{}}}, which takes 1 to {} digits", printable(value),
                     field.spelling, field.width);
      }
      const bool descends = field.form == Form::kDescending;
      key.append(field.width - value.size(), descends ? '9' : '0');
      for (const char digit : value) key += descends ? static_cast<char>('9' - digit + '0') : digit;
    }
  }
  return {};
}

Result<std::string> KeyTemplate::format(std::span<const std::string_view> values) const {
  std::string key = text_before_;
  for (const Field& field : fields_) {
    if (field.position >= values.size()) {
      return error("the field {{{}}} has no value: {} given", field.spelling, values.size());
    }
    CELLAR_TRY(append_field(field, values[field.position], key));
    key += field.text_after;
    if (key.size() > limits::kRowKey) return too_long();
  }
  return key;
}

Result<std::string> format_key(std::string_view text, std::span<const std::string_view> values) {
  const auto by_number = [](std::string_view name) -> Result<size_t> {
    const auto number = parse_integer(name);
    if (!number || *number < 1) return error("unknown field '{}'; fields are numbered from {{1}}", printable(name));
    return static_cast<size_t>(*number - 1);
  };
  return CELLAR_TRY(KeyTemplate::parse(text, by_number)).format(values);
}

}  // namespace cellar
