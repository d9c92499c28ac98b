#include "tools/web/page/url.h"

#include "base/text.h"
#include "base/trim.h"
#include "engine/keys/url_host.h"
#include "engine/keys/url_key.h"
#include "tools/web/page/charset.h"

namespace cellar::tools::web {
namespace {

constexpr std::string_view kHttps = "https";

bool is_slash(char c) { return c == '/' || c == '\\'; }

// Empty for a relative reference.
std::string_view scheme_of(std::string_view reference) {
  for (size_t i = 0; i < reference.size(); ++i) {
    const char c = to_lower(reference[i]);
    if (c == ':') return reference.substr(0, i);
    const bool may_follow = is_digit(c) || c == '+' || c == '-' || c == '.';
    if ((c < 'a' || c > 'z') && (i == 0 || !may_follow)) break;
  }
  return {};
}

}  // namespace

Result<Url> Url::parse(std::string_view typed) {
  Url url{.key = CELLAR_TRY(url_key(typed))};
  url.text = CELLAR_TRY(key_url(url.key));
  if (!same_word(scheme_of(trimmed(typed)), kHttps)) url.text.replace(0, kHttps.size(), "http");
  if (url.text.size() > kLongestUrl) {
    return error("the URL '{}' is longer than {} bytes", printable(typed), kLongestUrl);
  }
  return url;
}

std::optional<Url> Url::resolve(std::string_view reference, const std::string& charset) const {
  reference = trimmed(reference.substr(0, reference.find('#')));
  if (reference.size() > kLongestUrl) return std::nullopt;
  std::string cleaned(reference);
  std::erase_if(cleaned, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  if (const size_t query = cleaned.find('?'); query != std::string::npos) {
    cleaned.replace(query, std::string::npos, percent_encoded(query_in_charset(cleaned.substr(query), charset), "#"));
  }
  reference = cleaned;

  const std::string_view own = text;
  const std::string_view scheme = scheme_of(reference);
  const bool other_scheme = !scheme.empty() && !same_word(scheme, scheme_of(own));
  if (other_scheme && !same_word(scheme, "http") && !same_word(scheme, kHttps)) return std::nullopt;
  if (!other_scheme && !scheme.empty()) reference.remove_prefix(scheme.size() + 1);
  if (reference.empty()) return *this;

  std::string_view kept = own.substr(0, own.find('?'));
  if (other_scheme) {
    kept = {};
  } else if (reference.size() > 1 && is_slash(reference[0]) && is_slash(reference[1])) {
    kept = own.substr(0, own.find('/'));
  } else if (is_slash(reference[0])) {
    kept = origin();
  } else if (reference[0] != '?') {
    kept = kept.substr(0, kept.rfind('/') + 1);
  }
  auto resolved = parse(std::string(kept).append(reference));
  return resolved ? std::optional(std::move(*resolved)) : std::nullopt;
}

std::string_view Url::origin() const { return std::string_view(text).substr(0, text.find('/', text.find('/') + 2)); }

std::string_view Url::authority() const { return origin().substr(text.find('/') + 2); }

std::string_view Url::host() const { return authority().substr(0, port_colon(authority())); }

std::string_view Url::target() const { return std::string_view(text).substr(origin().size()); }

std::string_view Url::anchor_name() const {
  return target() == "/" ? authority() : std::string_view(text).substr(text.find('/') + 2);
}

std::string percent_encoded(std::string_view bytes, std::string_view reserved) {
  std::string encoded;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && byte <= '~' && reserved.find(c) == std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

}  // namespace cellar::tools::web
