#include "server/app/supervisor.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace cellar {

Supervisor::Supervisor(Config::Supervision wanted) {
  if (wanted == Config::kUnsupervised) return;
  if (wanted != Config::kSystemd && std::getenv("UPSTART_JOB") != nullptr) {
    kind_ = Config::kUpstart;
  } else if (wanted != Config::kUpstart && std::getenv("NOTIFY_SOCKET") != nullptr) {
    kind_ = Config::kSystemd;
  } else if (wanted != Config::kAnySupervisor) {
    log(LogLevel::kWarning, "supervised is set, but {} is not in the environment",
        wanted == Config::kSystemd ? "NOTIFY_SOCKET" : "UPSTART_JOB");
  }
}

void Supervisor::report_ready() const {
  if (kind_ == Config::kUpstart) std::raise(SIGSTOP);  // its "expect stop"
  notify("STATUS=Ready to accept connections\nREADY=1\n");
}

// The protocol of sd_notify(3): one datagram. A leading @ stands for the abstract namespace.
void Supervisor::notify(std::string_view state) const {
  const char* const name = std::getenv("NOTIFY_SOCKET");
  if (kind_ != Config::kSystemd || name == nullptr) return;
  sockaddr_un address = {AF_UNIX, {}};
  const size_t size =
      offsetof(sockaddr_un, sun_path) + std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (name[0] == '@') address.sun_path[0] = '\0';
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sendto(descriptor, state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
             static_cast<socklen_t>(size)) < 0) {
    log(LogLevel::kWarning, "cannot notify systemd: {}", std::strerror(errno));
  }
  close(descriptor);
}

void adjust_oom_score(const Config& config) {
  constexpr const char* kFile = "/proc/self/oom_score_adj";
  constexpr int64_t kFurthest = 1000;
  static const int64_t inherited = [] {
    int64_t score = 0;
    std::ifstream(kFile) >> score;
    return score;
  }();
  const int64_t value = config.oom_scoring == Config::kNoScore ? 0 : config.oom_scores[config.primary.is_set() ? 1 : 0];
  const int64_t score =
      std::clamp(value + (config.oom_scoring == Config::kAbsolute ? 0 : inherited), -kFurthest, kFurthest);
  if (!(std::ofstream(kFile) << score << std::flush)) {
    log(LogLevel::kWarning, "cannot set oom_score_adj to {}: {}", score, std::strerror(errno));
  }
}

}  // namespace cellar
