#include "server/app/network.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "server/app/loop.h"

namespace cellar {

struct Network::Door {
  void open() {
    uv_poll_start(&poll, UV_READABLE, [](uv_poll_t* handle, int /*status*/, int /*events*/) {
      Door& door = *static_cast<Door*>(handle->data);
      door.network.accept_from(door);
    });
  }
  // Out of descriptors, a listener stays readable, and the loop would spin.
  void shut_briefly() {
    uv_poll_stop(&poll);
    uv_timer_start(
        &reopen, [](uv_timer_t* handle) { static_cast<Door*>(handle->data)->open(); }, 500, 0);
  }

  Network& network;
  Listener listener;
  uv_poll_t poll = {};
  uv_timer_t reopen = {};
};

Network::Network(Node& node, std::vector<Listener> listeners) : node_(node) {
  for (const auto& worker : node.workers()) loops_.push_back(std::make_unique<Loop>(*worker));
  for (Listener& listener : listeners) {
    Door& door = *doors_.emplace_back(new Door{*this, std::move(listener)});
    uv_poll_init(loops_[0]->uv(), &door.poll, door.listener.descriptor());
    uv_timer_init(loops_[0]->uv(), &door.reopen);
    door.poll.data = door.reopen.data = &door;
    door.open();
  }
  loops_[0]->accept_now = [this] {
    for (const auto& door : doors_) {
      if (uv_is_active(reinterpret_cast<uv_handle_t*>(&door->poll)) != 0) accept_from(*door);
    }
  };
  for (const auto& loop : loops_) loop->start();
}

Network::~Network() {
  // The accepting loop goes first, so that nothing is handed to one that has ended.
  for (const auto& loop : loops_) loop->stop();
}

void Network::accept_from(Door& door) {
  constexpr int kMostAtOnce = 256;
  Worker& own = loops_[0]->worker();
  own.refresh_config();
  const bool uses_tls = door.listener.uses_tls();
  for (int i = 0; i < kMostAtOnce; ++i) {
    const int socket = accept4(door.listener.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
      if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return;
      log(LogLevel::kWarning, "cannot accept a client: {}", std::strerror(errno));
      return door.shut_briefly();
    }
    if (node_.clients >= own.config().max_clients) {
      constexpr std::string_view kRefusal = "-ERR max number of clients reached\r\n";
      ++node_.rejected_connections;
      if (!uses_tls) ::send(socket, kRefusal.data(), kRefusal.size(), MSG_NOSIGNAL);
      close(socket);
      continue;
    }
    ++node_.clients;
    const uint64_t id = node_.new_session_id();
    Loop& loop = *loops_[id % loops_.size()];
    loop.worker().post([&loop, socket, id, uses_tls] { loop.adopt(socket, id, uses_tls); });
  }
}

}  // namespace cellar
