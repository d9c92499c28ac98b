#include "embed/signals.h"

#include <pthread.h>

#include <csignal>
#include <future>

namespace cellar::v1::detail {

void start_without_signals(FunctionRef<void()> start) {
  std::async(std::launch::async, [start] {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault must still reach the host's crash handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    start();
  }).get();
}

}  // namespace cellar::v1::detail
