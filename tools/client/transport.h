#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "net/tls/tls.h"
#include "tools/client/endpoint.h"

struct sockaddr;

namespace cellar::tools {

// A stream of bytes to and from a server, with or without TLS. Only connect() and wait() block. Failures name the
// server.
class Transport {
 public:
  static Result<Transport> connect(const Endpoint& endpoint);

  Transport(Transport&& other) noexcept;
  Transport& operator=(Transport&&) = delete;
  ~Transport();

  // Each returns how many bytes it moved, which may be none. It is a failure when the server has closed the stream.
  // The next write() must start with the bytes that this one did not take. `room` is at least 32 KiB.
  Result<size_t> write(std::string_view bytes);
  Result<size_t> read(std::span<char> room);

  // Until there is something to read or, if `writing`, room to write. False if the time ran out.
  bool wait(bool writing, int most_milliseconds = -1) const;

  // For waiting on many transports at once.
  int descriptor() const { return socket_; }
  const std::string& name() const { return name_; }

 private:
  explicit Transport(std::string name) : name_(std::move(name)) {}

  // Returns 0 or an errno.
  int open(const sockaddr* address, size_t size);
  Status shake_hands(const Endpoint& endpoint);
  Result<size_t> moved(ssize_t count) const;
  Result<size_t> send_some(std::string_view bytes) const;
  // Returns whether all has gone.
  Result<bool> send_encrypted();
  Status tls_failed(const Status& cause) const;

  std::string name_;
  int socket_ = -1;
  bool has_heard_ = false;

  std::unique_ptr<TlsStream> tls_;  // null without TLS
  Buffer encrypted_;                // unsent
  size_t encrypted_from_ = 0;       // how many of the caller's bytes are in there
  Buffer decrypted_;
};

}  // namespace cellar::tools
