#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"

namespace cellar::tools {

// Where a server is, and how to log in to it.
struct Endpoint {
  std::string host = "127.0.0.1";
  uint16_t port = 6379;
  std::string socket;  // when not empty, used in place of the host and port
  std::string user;
  std::string password;
  int64_t database = 0;

  // For messages, so it never has the password.
  std::string name() const;
};

// redis://[[user:]password@]host[:port][/database], as redis-cli reads it.
Result<Endpoint> parse_uri(std::string_view uri);

// redis-cli's connection flags as they were typed. Empty or 0 means not given.
struct ConnectionFlags {
  std::string host;
  uint64_t port = 0;
  std::string socket;
  std::string uri;
  std::string password;
};

// The other flags override their parts of the URI. With no password in either, REDISCLI_AUTH supplies it.
Result<Endpoint> resolve_endpoint(const ConnectionFlags& flags);

}  // namespace cellar::tools
