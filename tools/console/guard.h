#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

// Who may use the console.
namespace cellar::tools::console {

// A loopback address to listen on.
struct Address {
  // Reads HOST:PORT, and refuses a host that is not loopback.
  static Result<Address> parse(std::string_view text);

  std::string host;  // an IP address, without brackets
  int port = 0;
};

// Any program on this machine can connect, and any web page can make a browser send requests. The token keeps out the
// first, and the checks of Host and Origin keep out the second even if it has learnt the token.
class Guard {
 public:
  // With a new random token. `address` has the port that was bound.
  static Result<Guard> make(const Address& address);

  // The address to open, token included.
  std::string url() const;
  // Takes the values of those two headers. `origin` is empty when there is none.
  Status check_source(std::string_view host, std::string_view origin) const;
  Status check_token(std::string_view token) const;

 private:
  std::string host_;  // as a URL writes it
  int port_ = 0;
  std::string token_;
};

}  // namespace cellar::tools::console
