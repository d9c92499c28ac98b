#include "tools/console/guard.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <array>
#include <cstdint>

#include "base/number.h"
#include "base/text.h"

namespace cellar::tools::console {
namespace {

constexpr size_t kTokenBytes = 16;
constexpr int kHttpPort = 80;  // which browsers leave out of Host

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

}  // namespace

Result<Address> Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const int64_t port = colon == std::string_view::npos ? -1 : parse_integer(text.substr(colon + 1)).value_or(-1);
  if (port < 0 || port > UINT16_MAX) {
    return error("--listen takes HOST:PORT, such as 127.0.0.1:8080, not '{}'", printable(text));
  }
  std::string host(text.substr(0, colon));
  if (host == "localhost") host = "127.0.0.1";
  if (host == "[::1]") host = "::1";
  if (!is_loopback(host)) {
    return error("the console listens only on loopback, which '{}' is not; reach it from elsewhere with ssh -L",
                 printable(host));
  }
  return Address{host, static_cast<int>(port)};
}

Result<Guard> Guard::make(const Address& address) {
  std::array<unsigned char, kTokenBytes> random{};
  if (RAND_bytes(random.data(), random.size()) != 1) return error("the system gave no random bytes for a token");
  Guard guard;
  guard.host_ = address.host == "::1" ? "[::1]" : address.host;
  guard.port_ = address.port;
  for (const unsigned char byte : random) guard.token_ += fmt::format("{:02x}", byte);
  return guard;
}

std::string Guard::url() const { return fmt::format("http://{}:{}/?token={}", host_, port_, token_); }

Status Guard::check_source(std::string_view host, std::string_view origin) const {
  const auto is_named = [&](std::string_view name) {
    return same_word(host, fmt::format("{}:{}", name, port_)) || (port_ == kHttpPort && same_word(host, name));
  };
  // A site can point its own name at 127.0.0.1, and would then be of the same origin as the console.
  if (!is_named(host_) && !is_named("localhost")) {
    return error("the console answers only as {0}:{1} or localhost:{1}", host_, port_);
  }
  if (!origin.empty() && !same_word(origin, fmt::format("http://{}", host))) {
    return error("the console answers only its own pages");
  }
  return {};
}

Status Guard::check_token(std::string_view token) const {
  if (token.size() == token_.size() && CRYPTO_memcmp(token.data(), token_.data(), token.size()) == 0) return {};
  return error("the token is missing or wrong; open the address that cellar console printed when it last started");
}

}  // namespace cellar::tools::console
