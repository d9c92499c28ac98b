#include "tools/web/page/http.h"

#include <algorithm>
#include <charconv>

#include "base/number.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/compression/inflater.h"

namespace cellar::tools::web {
namespace {

// Fails when there is no line break.
std::optional<std::string_view> take_line(std::string_view& text) {
  const size_t end = text.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + 1);
  return line;
}

std::optional<size_t> take_chunk_size(std::string_view& body) {
  const std::string_view line = take_line(body).value_or("");
  const std::string_view digits = trimmed(line.substr(0, line.find(';')));
  size_t size = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), size, 16);
  return failure == std::errc() && end == digits.end() ? std::optional(size) : std::nullopt;
}

Result<std::string> unchunked(std::string_view body) {
  // Some archivers join the chunks and leave the header.
  if (std::string_view probe = body; !take_chunk_size(probe)) return std::string(body);
  std::string joined;
  for (;;) {
    const auto size = take_chunk_size(body);
    if (!size || *size > body.size()) return error("its chunked body is cut short or malformed");
    if (*size == 0) return joined;
    joined += body.substr(0, *size);
    body.remove_prefix(*size);
    take_line(body);
  }
}

Result<std::string> inflated(std::string_view body, Inflater::Format format, size_t most_bytes) {
  Inflater inflater(format);
  std::string plain;
  while (!CELLAR_TRY(inflater.inflate(body, plain))) {
    if (plain.size() > most_bytes) return page_too_large(most_bytes);
    if (inflater.starved()) return error("its compressed body is cut short");
  }
  return plain;
}

Result<std::string> decoded(std::string body, std::string_view coding, size_t most_bytes) {
  if (coding == "chunked") return unchunked(body);
  if (coding == "gzip" || coding == "x-gzip") {
    // As with chunks, the header may have outlived the coding.
    if (!body.starts_with(Inflater::kGzipMagic)) return body;
    return inflated(body, Inflater::Format::kGzip, most_bytes);
  }
  if (coding == "deflate") {
    // Servers disagree on whether this has zlib's header, whose first two bytes are a multiple of 31.
    const bool wrapped = body.size() > 1 && (body[0] & 15) == 8 &&
                         (static_cast<uint8_t>(body[0]) * 256 + static_cast<uint8_t>(body[1])) % 31 == 0;
    return inflated(body, wrapped ? Inflater::Format::kZlib : Inflater::Format::kRaw, most_bytes);
  }
  if (coding.empty() || coding == "identity") return body;
  return error("its body has the encoding '{}'; gzip and deflate can be read", printable(coding));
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
  while (response.status < 200) {
    response = {.status = status_in(take_line(message).value_or(""))};
    if (response.status == 0) return error("it does not start with an HTTP status line");
    while (const auto line = take_line(message)) {
      if (trimmed(*line).empty()) break;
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
  response.body = message;
  for (; !codings.empty(); codings.pop_back()) {
    response.body = CELLAR_TRY(decoded(std::move(response.body), lower_case(codings.back()), most_bytes));
  }
  if (response.body.size() > most_bytes) return page_too_large(most_bytes);
  return response;
}

bool Response::may_be_page() const {
  std::string_view type = headers.get("Content-Type");
  type = trimmed(type.substr(0, type.find(';')));
  return (status == 200 || status == 203) &&
         (type.empty() || same_word(type, "text/html") || same_word(type, "application/xhtml+xml"));
}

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
