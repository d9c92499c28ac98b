#include "tools/client/endpoint.h"

#include <cstdlib>

#include "base/number.h"
#include "base/text.h"
#include "engine/keys/url_host.h"

namespace cellar::tools {
namespace {

constexpr size_t kNone = std::string_view::npos;

Status read_host_and_port(std::string_view text, Endpoint& endpoint) {
  const size_t colon = port_colon(text);
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!host.empty()) endpoint.host = host;
  if (colon == kNone) return {};

  const auto port = parse_integer(text.substr(colon + 1));
  if (!port || *port < 1 || *port > UINT16_MAX) return error("the URI's port must be a number from 1 to 65535");
  endpoint.port = static_cast<uint16_t>(*port);
  return {};
}

}  // namespace

std::string Endpoint::name() const {
  if (!socket.empty()) return printable(socket);
  return host.find(':') == kNone ? fmt::format("{}:{}", printable(host), port)
                                 : fmt::format("[{}]:{}", printable(host), port);
}

// No message quotes the URI, which may hold a password.
Result<Endpoint> parse_uri(std::string_view uri) {
  constexpr std::string_view kScheme = "redis://";
  if (!same_word(uri.substr(0, kScheme.size()), kScheme)) return error("the URI must start with {}", kScheme);
  uri.remove_prefix(kScheme.size());

  Endpoint endpoint;
  if (const size_t at = uri.rfind('@'); at != kNone) {
    std::string_view login = uri.substr(0, at);
    if (const size_t colon = login.find(':'); colon != kNone) {
      endpoint.user = decode_escapes(login.substr(0, colon));
      login.remove_prefix(colon + 1);
    }
    endpoint.password = decode_escapes(login);
    uri.remove_prefix(at + 1);
  }
  const size_t slash = uri.find('/');
  CELLAR_TRY(read_host_and_port(uri.substr(0, slash), endpoint));
  if (slash != kNone && slash + 1 < uri.size()) {
    const auto database = parse_integer(uri.substr(slash + 1));
    if (!database || *database < 0) return error("the URI's path must be a database's number, such as /0");
    endpoint.database = *database;
  }
  return endpoint;
}

Result<Endpoint> resolve_endpoint(const ConnectionFlags& flags) {
  Endpoint endpoint;
  if (!flags.uri.empty()) endpoint = CELLAR_TRY(parse_uri(flags.uri));
  if (!flags.host.empty()) endpoint.host = flags.host;
  if (flags.port != 0) endpoint.port = static_cast<uint16_t>(flags.port);
  endpoint.socket = flags.socket;
  if (!flags.password.empty()) endpoint.password = flags.password;
  const char* from_environment = std::getenv("REDISCLI_AUTH");
  if (endpoint.password.empty() && from_environment != nullptr) endpoint.password = from_environment;
  return endpoint;
}

}  // namespace cellar::tools
