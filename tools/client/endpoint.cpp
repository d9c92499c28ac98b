#include "tools/client/endpoint.h"

#include <algorithm>
#include <cstdlib>

#include "base/number.h"
#include "base/text.h"
#include "engine/keys/url_host.h"
#include "net/tls/tls.h"

namespace cellar::tools {
namespace {

constexpr size_t kNone = std::string_view::npos;

constexpr std::pair<std::string_view, std::string TlsOptions::*> kTlsParameters[] = {
    {"cacert=", &TlsOptions::cacert},
    {"cert=", &TlsOptions::cert},
    {"cert-key=", &TlsOptions::cert_key},
    {"sni=", &TlsOptions::sni}};

// A password may hold a bare ?, and a file's name a bare @.
size_t start_of_parameters(std::string_view uri) {
  size_t start = kNone;
  for (const auto& [name, member] : kTlsParameters) start = std::min(start, uri.find(fmt::format("?{}", name)));
  return start != kNone ? start : uri.find('?', uri.rfind('@') + 1);
}

Status read_tls_parameters(std::string_view text, TlsOptions& options) {
  for (const std::string_view parameter : split(text, "&")) {
    const auto* known = std::find_if(std::begin(kTlsParameters), std::end(kTlsParameters),
                                     [&](const auto& each) { return parameter.starts_with(each.first); });
    if (known == std::end(kTlsParameters)) return error("the URI's parameters can be cacert, cert, cert-key and sni");
    options.*known->second = decode_escapes(parameter.substr(known->first.size()));
  }
  return {};
}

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
  Endpoint endpoint;
  const std::string scheme = lower_case(uri.substr(0, uri.find("://") + 3));
  endpoint.uses_tls = scheme == "rediss://";
  if (scheme != "redis://" && !endpoint.uses_tls)
    return error("the URI must start with redis:// or, for TLS, rediss://");
  uri.remove_prefix(scheme.size());

  if (const size_t start = start_of_parameters(uri); start != kNone) {
    CELLAR_TRY(read_tls_parameters(uri.substr(start + 1), endpoint.tls_options));
    uri = uri.substr(0, start);
  }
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
    endpoint.names_database = true;
  }
  return endpoint;
}

Result<Endpoint> with_tls_loaded(Endpoint endpoint) {
  const TlsOptions& options = endpoint.tls_options;
  if (!endpoint.uses_tls) {
    if (options == TlsOptions()) return endpoint;
    return error("cacert, cert, cert-key and sni are for TLS; add --tls, or use rediss://");
  }
  if (options.cert.empty() != options.cert_key.empty()) return error("cert and cert-key go together");
  const TlsSettings settings{
      .tls_cert_file = options.cert, .tls_key_file = options.cert_key, .tls_ca_file = options.cacert};
  endpoint.tls = CELLAR_TRY(TlsContext::load(settings, TlsContext::kClient));
  return endpoint;
}

Result<Endpoint> resolve_endpoint(const ConnectionFlags& flags) {
  Endpoint endpoint;
  if (!flags.uri.empty()) endpoint = CELLAR_TRY(parse_uri(flags.uri));
  if (!flags.host.empty()) endpoint.host = flags.host;
  if (flags.port != 0) endpoint.port = static_cast<uint16_t>(flags.port);
  endpoint.socket = flags.socket;
  if (!flags.user.empty()) endpoint.user = flags.user;
  if (!flags.password.empty()) endpoint.password = flags.password;
  const char* from_environment = std::getenv("REDISCLI_AUTH");
  if (endpoint.password.empty() && from_environment != nullptr) endpoint.password = from_environment;
  endpoint.uses_tls |= flags.uses_tls;
  for (const auto& [name, member] : kTlsParameters) {
    if (!(flags.tls_options.*member).empty()) endpoint.tls_options.*member = flags.tls_options.*member;
  }
  return with_tls_loaded(std::move(endpoint));
}

}  // namespace cellar::tools
