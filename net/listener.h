#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "net/listen_settings.h"

namespace cellar {

// A socket that is listening. A Unix socket's file goes with it.
class Listener {
 public:
  // Opens all that the settings ask for. A failure names the address.
  static Result<std::vector<Listener>> open_all(const ListenSettings& settings);

  Listener(Listener&& other) noexcept;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  int descriptor() const { return descriptor_; }
  // host:port, or the path.
  const std::string& name() const { return name_; }
  bool uses_tls() const { return uses_tls_; }

 private:
  Listener(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  static Status open_tcp(std::string_view address, size_t port, bool uses_tls, const ListenSettings& settings,
                         std::vector<Listener>& into);
  static Result<Listener> open_unix(const ListenSettings& settings);

  int descriptor_;
  std::string name_;
  bool owns_file_ = false;
  bool uses_tls_ = false;
};

// One end of a connected socket, as CLIENT LIST shows it.
std::string socket_address(int descriptor, bool peer);

// Raises the process's limit on open files to suit `max_clients`, as far as it may. Returns how many clients fit.
size_t make_room_for_clients(size_t max_clients, size_t threads);

}  // namespace cellar
