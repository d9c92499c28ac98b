#pragma once

#include <memory>
#include <vector>

#include "net/listener.h"
#include "server/core/node.h"

namespace cellar {

class Loop;

// Serves a Server on some listeners for as long as it exists, with a thread for each worker. The first thread also
// accepts, and hands each connection to its worker's. The process must ignore SIGPIPE.
class Network {
 public:
  Network(Node& node, std::vector<Listener> listeners);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

 private:
  struct Door;

  void accept_from(Door& door);

  Node& node_;
  std::vector<std::unique_ptr<Door>> doors_;
  std::vector<std::unique_ptr<Loop>> loops_;
};

}  // namespace cellar
