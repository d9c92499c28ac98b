#pragma once

#include <atomic>

#include "server/config/config.h"

namespace cellar {

// What all clients' unrun input, queued transactions and unsent output take, for maxmemory-clients. Thread-safe.
class ClientMemory {
 public:
  // One client's part of it, used by that client's thread.
  class Share {
   public:
    explicit Share(ClientMemory& all) : all_(all) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { set(0, 0); }

    // `single` of the bytes are one request or one reply.
    void set(size_t bytes, size_t single) {
      // Whole steps, so that a client with short requests and replies never touches what threads share.
      bytes -= bytes % kStep;
      if (bytes != bytes_) change(bytes, single);
    }
    // Whether it holds at least the average of so many clients, apart from what is spared.
    bool is_large(size_t clients) const { return counted() > 0 && counted() * clients >= all_.counted(); }

   private:
    static constexpr size_t kStep = 4096;

    void change(size_t bytes, size_t single);
    size_t counted() const { return bytes_ - spared_; }

    ClientMemory& all_;
    size_t bytes_ = 0;
    size_t spared_ = 0;
  };

  size_t total() const { return total_.load(std::memory_order_relaxed); }
  // Over the limit, clients with unread replies wait for their next turn, and large ones that do not move are closed.
  bool is_over_limit(const Config& config) const { return exceeds(config, 0); }
  // Over this, a large client is closed at once.
  bool is_over_ceiling(const Config& config) const { return exceeds(config, config.max_bulk); }

  std::atomic<uint64_t> evicted_clients = 0;

 private:
  size_t counted() const { return total() - std::min(total(), spared_.load(std::memory_order_relaxed)); }
  bool exceeds(const Config& config, size_t allowance) const;

  std::atomic<size_t> total_ = 0;
  // One large request or reply at a time does not count, so that the largest value can be used under any limit.
  std::atomic<size_t> spared_ = 0;
};

}  // namespace cellar
