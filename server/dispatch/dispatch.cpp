#include "server/dispatch/dispatch.h"

#include "server/acl/login.h"
#include "server/blocking/waiters.h"
#include "server/dispatch/admission.h"
#include "server/dispatch/denials.h"
#include "server/metrics/command_metrics.h"
#include "server/pubsub/pubsub.h"
#include "server/tracking/tracking.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

// A web page can make a browser send HTTP to this port, with commands in the body.
bool looks_like_http(std::string_view name) { return same_word(name, "POST") || same_word(name, "Host:"); }

// Call when a command has ended, with where its reply starts.
CELLAR_INLINE void apply_reply_mode(Session& session, size_t start) {
  if (session.replies == Session::kSent) [[likely]] {
    return;
  }
  session.reply.bytes().truncate(start);
  if (session.replies != Session::kDropped) {
    session.replies = session.replies == Session::kTwoDropped ? Session::kOneDropped : Session::kSent;
  }
}

void deliver_pushes(const Session& session) {
  if (Subscriber* subscriber = session.state.find<Subscriber>()) subscriber->deliver();
}

[[gnu::noinline]] void refuse(Session& session, const Command* command, Arguments::List request,
                              const Status& failure) {
  CommandMetrics::of(session.worker()).count_error(failure.code(), command, &CommandStats::rejected);
  if (command != nullptr) session.command = command;
  log_if_denied(session, command, request, failure);
  if (Tracker* tracker = session.state.find<Tracker>(); tracker != nullptr && command != nullptr)
    tracker->after(*command);
  if (command != nullptr && command->name == "exec") {
    session.state.erase<Transaction>();
    session.state.erase<WatchList>();
    return session.reply.error(transaction_discarded(failure));
  }
  if (session.state.find<Transaction>()) session.state.find<Transaction>()->abort();
  // A transaction that was pipelined behind it must not run unguarded.
  if (failure.code() == "BUSY" && command != nullptr && command->name == "watch") WatchList::of(session).mark_dirty();
  session.reply.error(failure);
}

Status busy() {
  return {"BUSY", "Cellar is busy running a script. You can only call SCRIPT KILL, FUNCTION KILL or SHUTDOWN NOSAVE."};
}

CELLAR_INLINE void note_reply(Session& session, const Command& command) {
  if (session.origin != Session::kThisNode) [[unlikely]] {
    if (session.origin == Session::kOwnShard) session.output_contents = {true, true};
    return;
  }
  session.output_contents.shows_data |= !command.has(kLoading | kAdmin);
  session.output_contents.acknowledges_write |= command.has(kWrite);
}

// Applies an admitted command under the global lock, once its timing has started. A failure has written nothing.
CELLAR_INLINE Status execute(Session& session, const Command& command, Arguments::List request, Reply& reply) {
  CommandMetrics& metrics = CommandMetrics::of(session.worker());
  const size_t start = reply.bytes().size();
  session.command = &command;
  note_reply(session, command);
  if (Tracker* tracker = session.state.find<Tracker>()) [[unlikely]] {
    tracker->before(command, request);
  }
  uint64_t started = 0;
  Status status = session.writer().apply([&]() __attribute__((always_inline)) {
    if (started != 0) [[unlikely]] {
      session.needs_routing = session.origin == Session::kOwnShard;
      if (session.needs_routing) return error("the command must be routed again");
      metrics.start();  // the wait for the exclusive lock is not the command's time
    }
    started = metrics.mark();
    Arguments args(request, command.first_argument());
    Status outcome = command.handler(session, args, reply);
    if (!outcome) [[unlikely]] {
      reply.bytes().truncate(start);
    }
    return outcome;
  });
  if (Tracker* tracker = session.state.find<Tracker>()) [[unlikely]] {
    tracker->after(command);
  }
  if (!status) [[unlikely]] {
    if (status.needs_exclusive_lock()) return busy();
    // A cluster runs it again.
    if (session.needs_routing || (session.context().wanted_definition && !session.atomic)) return status;
    metrics.count_error(status.code(), &command, &CommandStats::failed);
  }
  session.worker().stats.commands.add();
  metrics.record(session, command, request, started);
  if (session.suspension && session.suspension->time) [[unlikely]] {
    metrics.begin_slices(session, request);
  }
  return status;
}

CELLAR_INLINE void run(Session& session, const Command& command, Arguments::List request) {
  Worker& worker = session.worker();
  Context& context = worker.context();
  if (CommandMetrics::of(worker).is_stopped() || context.is_exclusive()) CommandMetrics::of(worker).start();
  const size_t start = session.reply.bytes().size();
  if (const Status status = execute(session, command, request, session.reply); !status) session.reply.error(status);
  if (session.replies != Session::kSent && !session.suspension) [[unlikely]] {
    // A subscription is confirmed by a push.
    const bool is_push = command.has(kPubSub) && command.has(kWhileListening);
    apply_reply_mode(session, is_push ? session.reply.bytes().size() : start);
  }
  session.writer().log_messages();
  // While a script stalls the global lock, clients that are blocked on the keys it has filled must wait for its end.
  if (!OfferedKeys::of(worker).empty() && !command.has(kAllowBusy)) session.service<Waiters>().serve(session);
  // A batch of quick commands shares one reading of the clock.
  if (!CommandMetrics::of(worker).last_was_quick() || command.has(kAdmin) || context.is_exclusive()) {
    context.tick();
    CommandMetrics::of(worker).stop();
  }
}

Status check_session_state(const Session& session, const Command& command, bool held) {
  if (session.state.find<Transaction>() && command.has(kNoMulti))
    return error("Command not allowed inside a transaction");
  if (only_listens(session) && !command.has(kWhileListening)) {
    return error(
        "Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
        command.name);
  }
  return held || command.has(kAllowBusy) ? Status() : busy();
}

// For a session that queues, gets pushes or has been killed, and for any while the global lock is stalled. A command
// that runs without the global lock must not then wait for it, since the lock's next holder may be waiting for
// Worker::lock_sessions().
[[gnu::noinline]] Status run_with_care(Session& session, const Command& command, Arguments::List request, bool held) {
  const auto lock = held ? std::unique_lock<Mutex>() : session.worker().lock_sessions();
  CELLAR_TRY(check_session_state(session, command, held));
  deliver_pushes(session);
  if (session.killed) session.ending = Session::kAtOnce;
  if (session.ending != Session::kOpen) return {};
  if (session.state.find<Transaction>() && !command.has(kNotQueued)) return queue(session, command, request);
  CommandMetrics::of(session.worker()).stop();
  run(session, command, request);
  deliver_pushes(session);
  return {};
}

// As Context::hold(), for a command that runs alone unless it finds that it need not.
bool hold_for_exclusive(Session& session, const Command& command) {
  if (command.can_share != nullptr) {
    if (!session.context().hold(GlobalLock::kShared, true)) return false;
    if (command.can_share(session)) return true;
  }
  return session.context().hold(GlobalLock::kExclusive, true);
}

CELLAR_INLINE bool admit_and_run(Session& session, const Command* command, Arguments::List request, bool held) {
  if (held && command != nullptr && command->has(kWrite | kExclusive) && must_postpone(session, *command)) return false;
  session.context().counts_uses = !session.no_touch;
  if (held) session.writer().make_room();
  Status status = admit(session, command, request);
  if (status && (!held || session.state.find<Transaction>() || session.state.find<Subscriber>() ||
                 session.killed.load(std::memory_order_relaxed))) [[unlikely]] {
    status = run_with_care(session, *command, request, held);
  } else if (status) {
    run(session, *command, request);
  }
  if (!status) {
    const auto lock = held ? std::unique_lock<Mutex>() : session.worker().lock_sessions();
    turn_away(session, command, request, status);
  }
  return true;
}

}  // namespace

Status transaction_discarded(const Status& cause) {
  const std::string code = cause.code() == "ERR" ? "" : fmt::format("{} ", cause.code());
  return {"EXECABORT", fmt::format("Transaction discarded because of: {}{}", code, cause.message())};
}

AtomicRun::~AtomicRun() {
  atomic_scope_.reset();
  session_.context().wanted_definition.reset();
  session_.command = command_;
  session_.atomic = was_atomic_;
}

Status AtomicRun::execute(const Command& command, Arguments::List request, Reply& reply) const {
  CommandMetrics::of(session_.worker()).start();
  return cellar::execute(session_, command, request, reply);
}

bool dispatch(Session& session, const Command* command, Arguments::List request) {
  if (command == nullptr && looks_like_http(request[0])) {
    log(LogLevel::kWarning, "closed {}, which sent an HTTP request", printable(session.transport().peer_address));
    session.ending = Session::kAtOnce;
    return true;
  }
  Context& context = session.context();
  // A client that has not logged in will be refused, so its command must not take the exclusive lock and stop the other
  // threads.
  const bool exclusive = command != nullptr && runs_alone(session, *command) && Login::of(session).is_authenticated();
  const bool held = exclusive ? hold_for_exclusive(session, *command) : context.hold(GlobalLock::kShared, true);

  if (context.engine().is_paused(context.now()) && held && command != nullptr) [[unlikely]] {
    if (is_paused(session, *command, request)) return false;
  }

  if (Routing* routing = session.node().routing()) [[unlikely]] {
    if (held && command != nullptr) return routing->dispatch(session, *command, request);
    if (session.gaps > 0) return false;
    session.origin = Session::kThisNode;
  }
  return admit_and_run(session, command, request, held);
}

bool run_here(Session& session, const Command& command, Arguments::List request) {
  return admit_and_run(session, &command, request, true);
}

Status queue(Session& session, const Command& command, Arguments::List request) {
  CELLAR_TRY(session.state.find<Transaction>()->add(command, request, session.config().query_buffer_limit));
  session.command = &command;
  const size_t start = session.reply.bytes().size();
  session.reply.simple("QUEUED");
  apply_reply_mode(session, start);
  return {};
}

void turn_away(Session& session, const Command* command, Arguments::List request, const Status& failure) {
  const size_t start = session.reply.bytes().size();
  refuse(session, command, request, failure);
  apply_reply_mode(session, start);
}

void end_reply(Session& session, size_t start) { apply_reply_mode(session, start); }

Suspension::Progress resume(Session& session) {
  const size_t start = session.reply.bytes().size();
  session.context().counts_uses = !session.no_touch;
  if (!session.context().hold(GlobalLock::kShared, true)) {
    if (session.suspension->give_way(session, session.reply)) {
      const auto lock = session.worker().lock_sessions();
      session.suspension.reset();
      session.blocked = false;
      apply_reply_mode(session, start);
      return Suspension::kDone;
    }
    session.transport().wake_after(10);
    return Suspension::kWaiting;
  }
  CommandMetrics& metrics = CommandMetrics::of(session.worker());
  const bool is_sliced = session.suspension->time.has_value();
  const uint64_t started = is_sliced ? read_ticks() : 0;
  const Result<Suspension::Progress> progress = session.suspension->resume(session, session.reply);
  session.context().commit();
  if (is_sliced) metrics.record_slice(session, started);
  session.blocked = progress && *progress == Suspension::kWaiting;
  if (!progress) {
    session.reply.bytes().truncate(start);
    metrics.count_error(progress.status().code(), session.command, &CommandStats::failed);
    session.reply.error(progress.status());
  } else if (*progress != Suspension::kDone) {
    return *progress;
  } else {
    note_reply(session, *session.command);
  }
  if (is_sliced) metrics.end_slices(session);
  session.suspension.reset();
  apply_reply_mode(session, start);
  deliver_pushes(session);
  return Suspension::kDone;
}

}  // namespace cellar
