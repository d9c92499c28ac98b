#include "server/dispatch/batch.h"

#include "server/acl/login.h"
#include "server/dispatch/dispatch.h"
#include "server/metrics/command_metrics.h"

namespace cellar {
namespace {

constexpr size_t kKeptArguments = 16384;
// Past this much output, the connection gets to send some and to check its limits.
constexpr size_t kBatchOutput = 256 * limits::kKiB;

}  // namespace

Batch::Outcome Batch::run(Session& session, RequestParser& parser, std::string_view& input) {
  session.worker().refresh_config();
  if (!Login::of(session).is_authenticated()) Login::of(session).enter_if_open();
  const RequestParser::Limits limits{session.config().max_bulk, Login::of(session).is_authenticated()};
  // Any request may be the one that logs in, and so lifts the limits on the next.
  const size_t most = limits.authenticated ? requests_.size() : 1;
  arguments_.clear();
  arena_.clear();
  size_ = 0;
  size_t parsed = 0;
  Status failure;
  Outcome outcome = kMore;
  for (size_t tries = 0; tries < most; ++tries) {
    const size_t first = arguments_.size();
    Result<size_t> size = parser.parse(input.substr(parsed), limits, arena_, arguments_);
    if (!size || *size == 0) {
      failure = std::move(size).status();
      outcome = kNeedInput;
      break;
    }
    parsed += *size;
    if (arguments_.size() > first) requests_[size_++] = {first, arguments_.size() - first, parsed, nullptr};
  }

  Context& context = session.context();
  const RowsAhead rows = look_ahead(session);
  CommandMetrics::of(session.worker()).stop();
  const size_t output_start = session.reply.bytes().size();
  for (size_t i = 0; i < size_; ++i) {
    rows.prefetch_for(i);
    context.hint = upcoming_[i].table != nullptr ? &upcoming_[i].hint : nullptr;
    const bool ran = dispatch(session, requests_[i].command, arguments_of(requests_[i]));
    const bool stopped = session.suspension != nullptr || session.ending != Session::kOpen;
    if (ran && !stopped && (i + 1 == size_ || session.reply.bytes().size() < output_start + kBatchOutput)) continue;
    // The rest will be parsed again.
    const size_t finished = ran ? i + 1 : i;
    parsed = finished > 0 ? requests_[finished - 1].end : 0;
    outcome = !ran ? kPostponed : (stopped ? kStopped : kMore);
    failure = {};
    parser = {};
    break;
  }
  context.hint = nullptr;
  context.release();

  input.remove_prefix(parsed);
  if (arguments_.capacity() > kKeptArguments) arguments_ = std::vector<std::string_view>();
  if (failure) return outcome == kMore && input.empty() ? kNeedInput : outcome;
  session.reply.error(failure);
  session.ending = Session::kAfterReplies;
  return kStopped;
}

RowsAhead Batch::look_ahead(Session& session) {
  const bool held = size_ > 1 && session.context().hold(GlobalLock::kShared, true);
  for (size_t i = 0; i < size_; ++i) {
    const Arguments::List request = arguments_of(requests_[i]);
    const Command* previous = i > 0 ? requests_[i - 1].command : nullptr;
    const bool repeated = previous != nullptr && previous->container == nullptr && previous->subcommands.empty() &&
                          same_bytes(request[0], arguments_[requests_[i - 1].first]);
    const Command* command = requests_[i].command = repeated ? previous : command_for(session.config(), request);

    Upcoming& upcoming = upcoming_[i];
    upcoming.table = nullptr;
    if (!held || command == nullptr || command->keys.first != 1 || !command->accepts(request.size())) continue;
    if (command->has(kOneRow)) {
      upcoming.table = session.context().find(request[1]);
      upcoming.hint.at.key = request[2];
    } else if ((command->categories & acl::kTable) == 0) {
      upcoming.table = &session.database();
      upcoming.hint.at.key = request[1];
    }
  }
  return held ? locate_ahead({upcoming_.data(), size_}) : RowsAhead();
}

}  // namespace cellar
