#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace cellar::test {

// Stands between one replica and its primary on loopback, to spoil their link.
class Relay {
 public:
  enum Fault : uint8_t { kCut, kStall, kFlipBit };
  struct Plan {
    size_t after = SIZE_MAX;  // bytes from the primary
    Fault fault = kCut;
  };

  // `plan` is asked, on another thread, once for each connection.
  Relay(int primary_port, std::function<Plan()> plan);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  int port() const { return port_; }
  std::atomic<size_t> faults = 0;
  std::atomic<size_t> bytes = 0;  // from the primary

 private:
  void carry(int replica, int primary, Plan plan);

  int listener_;
  int port_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace cellar::test
