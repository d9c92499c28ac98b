#pragma once

#include <atomic>
#include <thread>

#include "tests/support/conversation.h"
#include "tests/support/random.h"

namespace cellar::test {

// Runs clients side by side. Catch2's macros are for one thread, so they report a fault by throwing.
class Clients {
 public:
  explicit Clients(const TestServer& server) : server_(server) {}

  // Runs `turn` until finish() has been called, and at least `least` times.
  void add(size_t least, std::function<void(Client&, Random&)> turn) {
    ++behind_;
    threads_.emplace_back([this, least, turn = std::move(turn), start = seed(7) + threads_.size()] {
      try {
        Client client = server_.connect();
        Random random(start);
        for (size_t turns = 1; behind_ > 0 && !failed_; ++turns) {
          turn(client, random);
          if (turns == least) --behind_;
        }
      } catch (const std::exception& fault) {
        if (!failed_.exchange(true)) fault_ = fault.what();
      }
    });
  }

  // The first fault, or nothing.
  std::string finish() {
    --behind_;
    threads_.clear();
    return fault_;
  }

 private:
  const TestServer& server_;
  std::atomic<int> behind_ = 1;
  std::atomic<bool> failed_ = false;
  std::string fault_;
  std::vector<std::jthread> threads_;
};

inline void expect(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

inline void must_run(Client& client, const std::string& command) {
  const std::string reply = raw(client, command);
  expect(reply[0] != '-', command + " gave " + reply);
}

}  // namespace cellar::test
