#include "engine/keys/url_host.h"

#include <arpa/inet.h>
#include <idn2.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <vector>

#include "base/text.h"

namespace cellar {
namespace {

constexpr size_t kLongestLabel = 63;
constexpr size_t kLongestName = 253;
// Room for the longest name with every character escaped. It bounds the work given to libidn2.
constexpr size_t kLongestInput = 4096;

bool is_decimal(std::string_view text) { return !text.empty() && std::all_of(text.begin(), text.end(), is_digit); }

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
}

// A host whose last label looks like this must be an IPv4 address.
bool is_numeric(std::string_view label) {
  return is_decimal(label) ||
         (label.starts_with("0x") && label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos);
}

// Decimal, octal after 0, or hexadecimal after 0x.
std::optional<uint32_t> parse_ipv4_part(std::string_view part) {
  if (part == "0x") return 0;
  const int base = part.starts_with("0x") ? 16 : part.starts_with('0') ? 8 : 10;
  const char* const end = part.data() + part.size();
  uint32_t number = 0;
  const auto parsed = std::from_chars(part.data() + (base == 16 ? 2 : 0), end, number, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

// Each part is a byte but the last, which fills the bytes that remain.
std::optional<std::string> canonical_ipv4(const std::vector<std::string_view>& parts) {
  if (parts.size() > 4) return std::nullopt;
  uint64_t address = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t bits = i + 1 < parts.size() ? 8 : 32 - 8 * i;
    const auto number = parse_ipv4_part(parts[i]);
    if (!number || uint64_t{*number} >> bits != 0) return std::nullopt;
    address = address << bits | *number;
  }
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

// inet_ntop will not do for the output: it writes some addresses with a dotted tail, and browsers never do.
std::optional<std::string> canonical_ipv6(std::string_view bracketed) {
  if (!bracketed.ends_with(']') || bracketed.find('\0') != std::string_view::npos) return std::nullopt;
  uint16_t pieces[8];
  if (inet_pton(AF_INET6, std::string(bracketed.substr(1, bracketed.size() - 2)).c_str(), pieces) != 1) {
    return std::nullopt;
  }

  // The first of the longest runs of two or more zeros becomes "::".
  size_t gap = 8;
  size_t gap_size = 1;
  for (size_t i = 0, run = 0; i < 8; ++i) {
    run = pieces[i] == 0 ? run + 1 : 0;
    if (run > gap_size) {
      gap = i + 1 - run;
      gap_size = run;
    }
  }
  std::string text = "[";
  for (size_t i = 0; i < 8; ++i) {
    if (i == gap) text += i == 0 ? "::" : ":";
    if (i < gap || i >= gap + gap_size) text += fmt::format("{:x}{}", ntohs(pieces[i]), i < 7 ? ":" : "");
  }
  return text + "]";
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string_view::npos; at += to.size())
    text.replace(at, from.size(), to);
}

// Whether the label may have one of the four characters that transitional processing treats differently.
bool has_deviation(std::string_view label) {
  const auto has = [&](std::string_view character) { return label.find(character) != std::string_view::npos; };
  return has("\u00df") || has("\u03c2") || has("\u200c") || has("\u200d");
}

Result<std::string> punycode(const std::string& label) {
  if (label.find('\0') != std::string_view::npos) return error("its host contains a zero byte");
  char* ascii = nullptr;
  int code = idn2_to_ascii_8z(label.c_str(), &ascii, IDN2_NONTRANSITIONAL);
  // UTS 46 allows symbols and emoji, which libidn2 takes only in its transitional mode.
  if (code == IDN2_DISALLOWED && !has_deviation(label))
    code = idn2_to_ascii_8z(label.c_str(), &ascii, IDN2_TRANSITIONAL);
  const std::unique_ptr<char, decltype(&idn2_free)> owned(ascii, idn2_free);
  if (code != IDN2_OK) return error("its host is not a valid international name: {}", idn2_strerror(code));
  return std::string(ascii);
}

// ASCII labels never reach libidn2, so their keys cannot depend on its version.
Result<std::string> ascii_name(std::string name) {
  if (is_ascii(name)) return lower_case(name);
  for (const std::string_view dot : {"\u3002", "\uff0e", "\uff61"}) replace_all(name, dot, ".");
  replace_all(name, "\u1e9e", "\u00df");  // tables older than Unicode 15.1 turn the capital sharp s into "ss"
  std::string ascii;
  for (const std::string_view label : split(name, ".")) {
    ascii += is_ascii(label) ? lower_case(label) : CELLAR_TRY(punycode(std::string(label)));
    ascii += '.';
  }
  ascii.pop_back();
  return ascii;
}

Status check_label(std::string_view label) {
  if (label.empty()) return error("its host has an empty label");
  if (label.size() > kLongestLabel) return error("a label of its host is longer than {} bytes", kLongestLabel);
  for (const char c : label) {
    if ((c < 'a' || c > 'z') && !is_digit(c) && c != '-' && c != '_') {
      return error("its host contains '{}'", printable({&c, 1}));
    }
  }
  return {};
}

}  // namespace

int escaped_byte(std::string_view text) {
  if (text.size() < 3 || text.front() != '%') return -1;
  uint8_t byte = 0;
  return std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3 ? byte : -1;
}

std::string decode_escapes(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const int byte = escaped_byte(text);
    decoded += byte < 0 ? text.front() : static_cast<char>(byte);
    text.remove_prefix(byte < 0 ? 1 : 3);
  }
  return decoded;
}

size_t port_colon(std::string_view host_and_port) {
  return host_and_port.find(':', host_and_port.starts_with('[') ? host_and_port.find(']') : 0);
}

Result<std::string> canonical_host(std::string_view host) {
  if (host.empty()) return error("it has no host");
  if (host.size() > kLongestInput) return error("its host is longer than {} bytes", kLongestName);
  if (host.starts_with('[')) {
    if (auto address = canonical_ipv6(host)) return std::move(*address);
    return error("its host is not a valid IPv6 address");
  }

  std::string name = CELLAR_TRY(ascii_name(decode_escapes(host)));
  if (name.ends_with('.')) name.pop_back();
  const auto labels = split(name, ".");
  if (is_numeric(labels.back())) {
    if (auto address = canonical_ipv4(labels)) return std::move(*address);
    return error("its host ends in a number but is not a valid IPv4 address");
  }
  if (name.size() > kLongestName) return error("its host is longer than {} bytes", kLongestName);
  for (const std::string_view label : labels) CELLAR_TRY(check_label(label));
  return name;
}

std::string reverse_host(std::string_view host) {
  // A name's last label is never a number, so only an IPv4 address has a number at both ends. IPv6 has no dots.
  const size_t last_dot = host.rfind('.');
  if (is_decimal(host.substr(0, host.find('.'))) && is_decimal(host.substr(last_dot + 1))) return std::string(host);

  std::string reversed;
  for (size_t dot = last_dot; dot != std::string_view::npos; dot = host.rfind('.')) {
    reversed.append(host.substr(dot + 1)) += '.';
    host = host.substr(0, dot);
  }
  return reversed.append(host);
}

}  // namespace cellar
