#include "tools/bench/load_generator.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/limits.h"
#include "tools/cli/progress.h"
#include "tools/client/client.h"

namespace cellar::tools {
namespace {

constexpr size_t kReadSize = 256 * limits::kKiB;

class Poller {
 public:
  explicit Poller(size_t sockets) : events_(sockets), descriptor_(epoll_create1(EPOLL_CLOEXEC)) {}
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { close(descriptor_); }

  // `change` is EPOLL_CTL_ADD or EPOLL_CTL_MOD.
  Status watch(int change, int socket, size_t id, bool writing) const {
    epoll_event event{.events = writing ? EPOLLIN | EPOLLOUT : uint32_t{EPOLLIN}, .data = {.u64 = id}};
    if (epoll_ctl(descriptor_, change, socket, &event) == 0) return {};
    return error("cannot watch {} connections: {}", events_.size(), std::strerror(errno));
  }

  std::span<const epoll_event> wait() {
    const int ready = epoll_wait(descriptor_, events_.data(), static_cast<int>(events_.size()), -1);
    return {events_.data(), static_cast<size_t>(std::max(ready, 0))};
  }

 private:
  std::vector<epoll_event> events_;
  int descriptor_;
};

}  // namespace

void LoadGenerator::Connection::start_batch(uint64_t first, uint64_t operations, Render render) {
  batch.clear();
  last_replies.clear();
  completed = 0;
  first_number = first;
  uint64_t replies = counter.replies();
  for (uint64_t i = 0; i < operations; ++i) last_replies.push_back(replies += render(first + i, batch));
  unsent = batch.view();
  sent_at = std::chrono::steady_clock::now();
}

Status LoadGenerator::Connection::write() {
  if (!unsent.empty()) unsent.remove_prefix(CELLAR_TRY(transport.write(unsent)));
  return {};
}

Result<size_t> LoadGenerator::Connection::read(std::span<char> room, Histogram& latency) {
  const size_t size = CELLAR_TRY(transport.read(room));
  const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - sent_at;
  CELLAR_TRY(counter.feed({room.data(), size}));
  const size_t before = completed;
  while (!is_idle() && last_replies[completed] <= counter.replies()) ++completed;
  latency.add(static_cast<uint64_t>(waited.count()), completed - before);
  return completed - before;
}

Result<LoadGenerator> LoadGenerator::connect(const Endpoint& endpoint, uint64_t connections) {
  LoadGenerator generator;
  for (uint64_t i = 0; i < connections; ++i) {
    Client client = CELLAR_TRY(Client::connect(endpoint));
    // Accepting a connection is no part of a measurement, and a server that is full should say so now.
    CELLAR_TRY(client.call({"PING"}));
    generator.connections_.push_back({std::move(client).release()});
  }
  return generator;
}

uint64_t LoadGenerator::settled() const {
  uint64_t least = UINT64_MAX;
  for (const Connection& connection : connections_) {
    if (!connection.is_idle()) least = std::min(least, connection.first_number + connection.completed);
  }
  return least;
}

Result<Timings> LoadGenerator::run(const std::string& label, uint64_t operations, uint64_t pipeline, Render render) {
  Poller poller(connections_.size());
  for (size_t id = 0; id < connections_.size(); ++id) {
    CELLAR_TRY(poller.watch(EPOLL_CTL_ADD, connections_[id].transport.descriptor(), id, false));
  }
  uint64_t started = 0;
  const auto keep_sending = [&](size_t id) -> Status {
    Connection& connection = connections_[id];
    const bool was_writing = !connection.unsent.empty();
    if (connection.is_idle()) {
      const uint64_t size = std::min(pipeline, operations - started);
      connection.start_batch(started, size, render);
      started += size;
    }
    CELLAR_TRY(connection.write());
    const bool is_writing = !connection.unsent.empty();
    if (is_writing == was_writing) return {};
    return poller.watch(EPOLL_CTL_MOD, connection.transport.descriptor(), id, is_writing);
  };

  Timings timings;
  Progress progress(label, operations);
  std::vector<char> room(kReadSize);
  const Time start = std::chrono::steady_clock::now();
  for (size_t id = 0; id < connections_.size(); ++id) CELLAR_TRY(keep_sending(id));
  for (uint64_t completed = 0; completed < operations; progress.update(completed)) {
    for (const epoll_event& event : poller.wait()) {
      if (event.events != EPOLLOUT) completed += CELLAR_TRY(connections_[event.data.u64].read(room, timings.latency));
      CELLAR_TRY(keep_sending(event.data.u64));
    }
  }
  timings.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return timings;
}

}  // namespace cellar::tools
