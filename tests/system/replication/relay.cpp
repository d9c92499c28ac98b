#include "tests/system/replication/relay.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/server.h"

namespace cellar::test {

Relay::Relay(int primary_port, std::function<Plan()> plan) : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(listen(listener_, 4) == 0);
  getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this, primary_port, plan = std::move(plan)] {
    for (int replica = 0; (replica = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(replica)) {
      const Client primary(primary_port);
      carry(replica, primary.descriptor(), plan());
    }
  });
}

Relay::~Relay() {
  stopping_ = true;
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

void Relay::carry(int replica, int primary, Plan plan) {
  pollfd ends[] = {{replica, POLLIN, 0}, {primary, POLLIN, 0}};
  char piece[65536];
  while (!stopping_) {
    if (poll(ends, 2, 20) <= 0) continue;
    const bool down = ends[0].revents == 0;
    const ssize_t size = recv(ends[down ? 1 : 0].fd, piece, std::min(sizeof piece, down ? plan.after : SIZE_MAX), 0);
    if (size <= 0) return;
    if (down) {
      bytes += size;
      plan.after -= size;
    }
    const bool strikes = down && plan.after == 0;
    if (strikes && plan.fault == kFlipBit) piece[size - 1] ^= 1;
    if (send(ends[down ? 0 : 1].fd, piece, size, MSG_NOSIGNAL) != size) return;
    if (!strikes) continue;
    ++faults;
    if (plan.fault == kCut) return;
    if (plan.fault == kStall) ends[1].fd = -1;
    plan.after = SIZE_MAX;
  }
}

}  // namespace cellar::test
