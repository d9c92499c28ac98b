#include "engine/keys/url_key.h"

#include <algorithm>
#include <charconv>

#include "base/limits.h"
#include "base/text.h"
#include "engine/keys/url_host.h"

namespace cellar {
namespace {

constexpr std::string_view kAfterAuthority = "/\\?#";

bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
bool is_slash(char c) { return c == '/' || c == '\\'; }
bool is_unreserved(char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~'; }

// Removes and returns what precedes the first of `stops`.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

// A browser drops spaces and control characters at either end, and tabs and line breaks anywhere.
std::string without_whitespace(std::string_view text) {
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  std::string kept(text);
  std::erase_if(kept, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  return kept;
}

// The word before the first colon, if it is spelled as a scheme can be; otherwise empty.
std::string_view leading_scheme(std::string_view url) {
  if (url.empty() || !is_letter(url.front())) return {};
  const auto* end = std::find_if_not(
      url.begin(), url.end(), [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '-' || c == '.'; });
  return end != url.end() && *end == ':' ? url.substr(0, end - url.begin()) : std::string_view();
}

bool starts_with_port(std::string_view text) {
  const std::string_view port = take_until(text, kAfterAuthority);
  return !port.empty() && std::all_of(port.begin(), port.end(), is_digit);
}

// Removes everything before the path from `url`, and returns the host and port in it.
Result<std::string_view> take_host_and_port(std::string_view& url) {
  const std::string_view scheme = leading_scheme(url);
  const bool is_web = same_word(scheme, "http") || same_word(scheme, "https");
  if (is_web) {
    url.remove_prefix(scheme.size() + 1);
  } else if (!scheme.empty() && !starts_with_port(url.substr(scheme.size() + 1))) {
    return error("its scheme is '{}', and only http and https URLs have keys", printable(scheme));
  }

  const bool is_bare = !is_web && !(url.size() >= 2 && is_slash(url[0]) && is_slash(url[1]));
  while (!is_bare && !url.empty() && is_slash(url.front())) url.remove_prefix(1);
  const std::string_view authority = take_until(url, kAfterAuthority);
  const size_t at = authority.rfind('@');
  if (at == std::string_view::npos) return authority;
  if (is_bare) return error("it looks like an email address; a URL with a user name needs its http:// or https://");
  return authority.substr(at + 1);
}

Status append_port(std::string_view digits, std::string& key) {
  if (digits.empty()) return {};
  uint16_t port = 0;
  const char* const end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, port);
  if (parsed.ec != std::errc() || parsed.ptr != end) return error("its port is not a number from 0 to 65535");
  if (port != 80 && port != 443) key += fmt::format(":{}", port);
  return {};
}

// Appends `text` with each byte in its one spelling. Unreserved bytes and those in `plain` need no escape.
void append_escaped(std::string_view text, std::string_view plain, std::string& key) {
  while (!text.empty()) {
    const int escaped = escaped_byte(text);
    const char c = escaped < 0 ? text.front() : static_cast<char>(escaped);
    text.remove_prefix(escaped < 0 ? 1 : 3);
    if (is_unreserved(c) || (escaped < 0 && plain.find(c) != std::string_view::npos)) {
      key += c;
    } else {
      key += {'%', "0123456789ABCDEF"[c >> 4 & 15], "0123456789ABCDEF"[c & 15]};
    }
  }
}

// Appends at least "/". `path` is empty or starts with a slash.
void append_path(std::string_view path, std::string& key) {
  const size_t root = key.size();
  if (path.empty()) key += '/';
  while (!path.empty()) {
    path.remove_prefix(1);
    const size_t start = key.size();
    key += '/';
    append_escaped(take_until(path, "/\\"), "!$&'()*+,;=:@", key);

    const std::string_view segment = std::string_view(key).substr(start + 1);
    if (segment != "." && segment != "..") continue;
    key.resize(segment == ".." && start > root ? key.rfind('/', start - 1) : start);
    if (path.empty()) key += '/';
  }
}

// A failure's message says what is wrong with "it", for the caller to put after the input.
Result<std::string> make_key(std::string_view url) {
  const std::string_view host_and_port = CELLAR_TRY(take_host_and_port(url));
  const size_t colon = port_colon(host_and_port);
  std::string key = reverse_host(CELLAR_TRY(canonical_host(host_and_port.substr(0, colon))));
  if (colon != std::string_view::npos) CELLAR_TRY(append_port(host_and_port.substr(colon + 1), key));

  const size_t root = key.size();
  append_path(take_until(url, "?#"), key);
  const std::string_view query = take_until(url, "#");
  if (query.size() > 1) append_escaped(query, "!$&()*+,;=:@/?", key);
  if (key.size() == root + 1) key.pop_back();

  if (key.size() > limits::kRowKey) return error("its key would be longer than {} bytes", limits::kRowKey);
  return key;
}

}  // namespace

Result<std::string> url_key(std::string_view url) {
  auto key = make_key(without_whitespace(url));
  if (!key) return error("invalid URL '{}': {}", printable(url), key.status().message());
  return key;
}

Result<std::string> key_url(std::string_view key) {
  if (key.size() <= limits::kRowKey) {
    std::string_view path = key;
    const std::string_view host_and_port = take_until(path, "/");
    const std::string_view host = host_and_port.substr(0, port_colon(host_and_port));
    std::string url =
        fmt::format("https://{}{}{}", reverse_host(host), host_and_port.substr(host.size()), path.empty() ? "/" : path);
    if (const auto again = make_key(url); again && *again == key) return url;
  }
  return error("'{}' is not the key of any URL; such keys look like com.cnn.www/world", printable(key));
}

Result<std::string> host_key(std::string_view host) {
  const std::string trimmed = without_whitespace(host);
  if (trimmed.find_first_of(kAfterAuthority) != std::string_view::npos ||
      port_colon(trimmed) != std::string_view::npos) {
    return error("invalid host '{}': give it with no scheme, port or path, as in www.cnn.com", printable(host));
  }
  const auto canonical = canonical_host(trimmed);
  if (!canonical) return error("invalid host '{}': {}", printable(host), canonical.status().message());
  return reverse_host(*canonical);
}

}  // namespace cellar
