#include "database/timekeeper.h"

#include <fmt/chrono.h>

#include "engine/catalog/alterations.h"

namespace cellar {
namespace {

// The start of 2020. No folder is older, whatever the clock said when it was made.
constexpr Timestamp kBeforeAnyFolder = 1'577'836'800 * kMicrosPerSecond;

std::string date_of(Timestamp time) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(time / kMicrosPerSecond));
}

}  // namespace

Timekeeper::Timekeeper(Timestamp folder_made, std::function<void(std::string_view)> warn)
    : earliest_(std::max(folder_made, kBeforeAnyFolder)), warn_(std::move(warn)) {}

Status Timekeeper::check(Context& context) {
  Clock& clock = context.engine().clock();
  const Timestamp now = clock.now();
  const Timestamp before = last_reading_.exchange(clock.is_replica() ? now : 0);
  if (clock.is_replica()) {
    if (now < before - Clock::kTolerance) {
      warn_(fmt::format("the server's clock has returned from {} to {}, following the primary's", date_of(before),
                        date_of(now)));
    }
    return {};
  }

  const Timestamp system = clock.system();
  const bool is_ahead = now > system + Clock::kTolerance;
  const bool doubts = is_ahead && system < earliest_;
  if (!doubts_system_.exchange(doubts) && doubts) {
    warn_(fmt::format(
        "the system clock reads {}, which is before the data folder was made, so the server's clock goes on from {}; "
        "correct the system clock",
        date_of(system), date_of(now)));
  }
  if (!is_ahead || doubts || !context.may_remove_expired()) return {};
  if (!context.is_exclusive()) return Status::retry_exclusively();
  context.tick();
  const Timestamp ahead = context.now();
  return_clock(context, system);
  warn_(fmt::format(
      "the server's clock has returned from {} to the system's, {}: the system clock was set back, or was ahead when "
      "the data was stored. What had expired by the later time stays expired",
      date_of(ahead), date_of(system)));
  return {};
}

}  // namespace cellar
