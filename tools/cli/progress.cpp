#include "tools/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace cellar::tools {
namespace {

constexpr std::chrono::milliseconds kRedrawEvery(200);
constexpr uint64_t kBarWidth = 24;
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string label, uint64_t total)
    : label_(std::move(label)),
      total_(total),
      on_terminal_(isatty(STDERR_FILENO) == 1),
      started_(std::chrono::steady_clock::now()),
      drawn_(started_) {}

Progress::~Progress() {
  if (drawn_ != started_) std::fputs(kClearLine, stderr);
}

void Progress::update(uint64_t done) {
  if (!on_terminal_) return;
  const Time now = std::chrono::steady_clock::now();
  if (now - drawn_ < kRedrawEvery) return;
  drawn_ = now;

  std::string amount = std::to_string(done);
  if (total_ > 0) {
    const uint64_t percent = std::min(done, total_) * 100 / total_;
    amount = fmt::format("[{:<{}}] {:3}%", std::string(percent * kBarWidth / 100, '#'), kBarWidth, percent);
  }
  const double rate = static_cast<double>(done) / std::chrono::duration<double>(now - started_).count();
  fmt::print(stderr, "{}{} {}  {:.0f}/s", kClearLine, label_, amount, rate);
}

}  // namespace cellar::tools
