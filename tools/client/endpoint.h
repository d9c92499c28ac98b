#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/status.h"

namespace cellar {
class TlsContext;
}

namespace cellar::tools {

// What the flags of these names, and a rediss:// URI's parameters, say. Empty means not given.
struct TlsOptions {
  bool operator==(const TlsOptions&) const = default;

  std::string cacert;
  std::string cert;
  std::string cert_key;
  std::string sni;  // the name that the server's certificate must have, if it is not the host's
};

// Where a server is, and how to log in to it.
struct Endpoint {
  std::string host = "127.0.0.1";
  uint16_t port = 6379;
  std::string socket;  // when not empty, used in place of the host and port
  std::string user;
  std::string password;
  int64_t database = 0;
  bool names_database = false;  // rather than leave it at 0
  bool uses_tls = false;
  TlsOptions tls_options;
  std::shared_ptr<const TlsContext> tls;  // those files, which all connections share

  // For messages, so it never has the password.
  std::string name() const;
};

// redis[s]://[[user:]password@]host[:port][/database], as redis-cli reads it, and then optionally
// ?cacert=FILE&cert=FILE&cert-key=FILE&sni=NAME. It reads no file.
Result<Endpoint> parse_uri(std::string_view uri);
// Reads the files for TLS, which an endpoint that uses it needs before it is connected to.
Result<Endpoint> with_tls_loaded(Endpoint endpoint);

// redis-cli's connection flags as they were typed. Empty or 0 means not given.
struct ConnectionFlags {
  std::string host;
  uint64_t port = 0;
  std::string socket;
  std::string uri;
  std::string user;
  std::string password;
  bool uses_tls = false;
  TlsOptions tls_options;
};

// The other flags override their parts of the URI. With no password in either, REDISCLI_AUTH supplies it. The result
// is ready to connect to.
Result<Endpoint> resolve_endpoint(const ConnectionFlags& flags);

}  // namespace cellar::tools
