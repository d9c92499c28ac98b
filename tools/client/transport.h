#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "tools/client/endpoint.h"

struct sockaddr;

namespace cellar::tools {

// A stream of bytes to and from a server. Only connect() and wait() block. Failures name the server.
class Transport {
 public:
  static Result<Transport> connect(const Endpoint& endpoint);

  Transport(Transport&& other) noexcept : name_(std::move(other.name_)), socket_(std::exchange(other.socket_, -1)) {}
  Transport& operator=(Transport&&) = delete;
  ~Transport();

  // Each returns how many bytes it moved, which may be none. It is a failure when the server has closed the stream.
  Result<size_t> write(std::string_view bytes);
  Result<size_t> read(std::span<char> room);

  // Until there is something to read or, if `writing`, room to write.
  void wait(bool writing) const;

  // For waiting on many transports at once.
  int descriptor() const { return socket_; }
  const std::string& name() const { return name_; }

 private:
  explicit Transport(std::string name) : name_(std::move(name)) {}

  // Returns 0 or an errno.
  int open(const sockaddr* address, size_t size);
  Result<size_t> moved(ssize_t count) const;

  std::string name_;
  int socket_ = -1;
};

}  // namespace cellar::tools
