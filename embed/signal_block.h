#pragma once

#include <pthread.h>

#include <csignal>

namespace cellar::v1::detail {

// Blocks this thread's signals while it exists. Threads that are started meanwhile inherit that for good: the host's
// signals never go to them, and a SIGPIPE or SIGXFSZ that they cause is a failed write and nothing more.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault must still reach the host's crash handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_ = {};
};

}  // namespace cellar::v1::detail
