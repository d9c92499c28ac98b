#include "tools/web/page/http.h"

#include "base/number.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/web/page/codings.h"

namespace cellar::tools::web {
namespace {

std::string_view media_type(const Headers& headers) {
  const std::string_view type = headers.get("Content-Type");
  return trimmed(type.substr(0, type.find(';')));
}

}  // namespace

void Headers::add_line(std::string_view line) {
  if (!fields_.empty() && (line.starts_with(' ') || line.starts_with('\t'))) {
    std::string& value = fields_.back().second;
    value.append(value.empty() ? "" : " ").append(trimmed(line));
  } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    fields_.emplace_back(trimmed(line.substr(0, colon)), trimmed(line.substr(colon + 1)));
  }
}

std::string_view Headers::get(std::string_view name) const {
  for (const auto& [field, value] : fields_) {
    if (same_word(field, name)) return value;
  }
  return "";
}

std::vector<std::string_view> Headers::all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const auto& [field, value] : fields_) {
    if (same_word(field, name)) values.emplace_back(value);
  }
  return values;
}

Result<Response> Response::parse(std::string_view message, size_t most_bytes) {
  Response response;
  bool head_ends = false;
  while (response.status < 200) {
    response = {.status = status_in(take_line(message).value_or(""))};
    if (response.status == 0) return error("it does not start with an HTTP status line");
    head_ends = false;
    while (const auto line = take_line(message)) {
      head_ends = trimmed(*line).empty();
      if (head_ends) break;
      response.headers.add_line(*line);
    }
  }
  if (!response.may_be_page()) return response;

  constexpr size_t kMostCodings = 5;
  std::vector<std::string_view> codings;
  for (const std::string_view name : {"Content-Encoding", "Transfer-Encoding"}) {
    for (const std::string_view list : response.headers.all(name)) {
      for (const std::string_view coding : split(list, ",")) codings.push_back(trimmed(coding));
    }
  }
  if (codings.size() > kMostCodings) return error("its body has more than {} encodings", kMostCodings);
  const bool is_short = response.headers.get("Transfer-Encoding").empty() &&
                        parse_integer(response.headers.get("Content-Length")) > std::ssize(message);
  response.is_partial = !head_ends || is_short;
  if (head_ends) response.body = message;
  for (; !codings.empty(); codings.pop_back()) {
    DecodedBody body = CELLAR_TRY(decode_body(std::move(response.body), lower_case(codings.back()), most_bytes));
    if (body.bytes.size() > most_bytes) return page_too_large(most_bytes);
    response.body = std::move(body.bytes);
    response.is_partial |= !body.is_whole;
  }
  if (response.body.size() > most_bytes) return page_too_large(most_bytes);
  return response;
}

bool Response::may_be_page() const {
  const std::string_view type = media_type(headers);
  return (status == 200 || status == 203) && (type.empty() || same_word(type, "text/html") || is_xhtml());
}

bool Response::is_xhtml() const { return same_word(media_type(headers), kXhtmlType); }

bool Response::is_page() const {
  return may_be_page() && (!headers.get("Content-Type").empty() || trimmed(body).starts_with('<'));
}

bool Response::is_redirect() const {
  return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
         !headers.get("Location").empty();
}

int status_in(std::string_view line) {
  const size_t space = line.find(' ');
  if (!line.starts_with("HTTP/") || space == std::string_view::npos) return 0;
  const int64_t status = parse_integer(line.substr(space + 1, 3)).value_or(0);
  return status >= 100 ? static_cast<int>(status) : 0;
}

Status page_too_large(size_t most_bytes) {
  return error("it is larger than {} bytes; --max-size raises that limit", most_bytes);
}

}  // namespace cellar::tools::web
