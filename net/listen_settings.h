#pragma once

#include <string>
#include <vector>

namespace cellar {

// Where a server listens, under the names of Redis's settings.
struct ListenSettings {
  size_t port = 0;
  size_t tls_port = 0;
  size_t peer_port = 0;  // a cluster's, which follows from other settings; 0 for none
  bool peers_use_tls = false;
  std::vector<std::string> bind;
  std::string unix_socket;
  size_t unix_socket_permissions = 0;
  std::string unix_socket_group;
  size_t tcp_backlog = 0;
};

}  // namespace cellar
