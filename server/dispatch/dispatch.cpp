#include "server/dispatch/dispatch.h"

#include "database/store.h"
#include "server/blocking/waiters.h"
#include "server/commands/tables/discarding.h"
#include "server/metrics/command_metrics.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

constexpr size_t kQuoted = 128;  // how much of a request an error repeats

[[gnu::noinline]] Status unknown_command(Arguments::List request) {
  std::string arguments;
  for (size_t i = 1; i < request.size() && arguments.size() < kQuoted; ++i) {
    arguments += fmt::format("'{}' ", request[i].substr(0, kQuoted - arguments.size()));
  }
  return error("unknown command '{}', with args beginning with: {}", request[0].substr(0, kQuoted), arguments);
}

[[gnu::noinline]] Status unknown_subcommand(const Command& command, std::string_view name) {
  return error("unknown subcommand '{}'. Try {} HELP.", name.substr(0, kQuoted), upper_case(command.name));
}

// A web page can make a browser send HTTP to this port, with commands in the body.
bool looks_like_http(std::string_view name) { return same_word(name, "POST") || same_word(name, "Host:"); }

[[gnu::noinline]] void refuse(Session& session, const Command* command, const Status& failure) {
  session.worker().metrics().count_error(failure.code(), command, &CommandStats::rejected);
  if (command != nullptr) session.command = command;
  if (command != nullptr && command->name == "exec") {
    session.transaction.reset();
    session.watching.reset();
    return session.reply.error(transaction_discarded(failure));
  }
  if (session.transaction) session.transaction->abort();
  // A transaction that was pipelined behind it must not run unguarded.
  if (failure.code() == "BUSY" && command != nullptr && command->name == "watch") WatchList::of(session).mark_dirty();
  session.reply.error(failure);
}

Status busy() { return {"BUSY", "Cellar is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."}; }

Status execute(Session& session, const Command& command, Arguments::List request, Reply& reply);

CELLAR_INLINE void count_call(Session& session, const Command& command, Arguments::List request, uint64_t started) {
  session.worker().stats.commands.add();
  session.worker().metrics().record(session, command, request, started);
}

CELLAR_INLINE void note_reply(Session& session, const Command& command) {
  session.output_contents.shows_data |= !command.has(kLoading | kAdmin);
  session.output_contents.acknowledges_write |= command.has(kWrite);
}

// Whether a command that may write must be tried again shortly. Administration goes on, since it may be the way out.
bool must_postpone(const Session& session, const Command& command) {
  const Server& server = session.server();
  return session.must_wait_to_write() ||
         ((server.is_winding_down() || server.replication().is_in_doubt(session.config())) && !command.has(kAdmin));
}

// Runs a command again if it failed only for want of the exclusive lock, and otherwise counts its failure.
[[gnu::noinline]] Status retry_or_count(Session& session, const Command& command, Arguments::List request, Reply& reply,
                                        Status failure, uint64_t started) {
  CommandMetrics& metrics = session.worker().metrics();
  // A script, which has the global lock to itself already, may fail with any code.
  if (failure.code() == Context::kNeedsExclusive && !session.context().is_exclusive()) {
    if (!session.context().hold(GlobalLock::kExclusive, true)) return busy();
    metrics.start();
    return execute(session, command, request, reply);
  }
  metrics.count_error(failure.code(), &command, &CommandStats::failed);
  count_call(session, command, request, started);
  return failure;
}

// Runs an admitted command under the global lock, once the metrics has started. A failure has written nothing.
CELLAR_INLINE Status execute(Session& session, const Command& command, Arguments::List request, Reply& reply) {
  const uint64_t started = session.worker().metrics().mark();
  const size_t start = reply.bytes().size();
  session.command = &command;
  note_reply(session, command);
  Arguments args(request, command.first_argument());
  if (Status status = command.handler(session, args, reply); !status) [[unlikely]] {
    reply.bytes().truncate(start);
    return retry_or_count(session, command, request, reply, std::move(status), started);
  }
  count_call(session, command, request, started);
  if (session.suspension && session.suspension->time) [[unlikely]] {
    session.worker().metrics().begin_slices(session, request);
  }
  return {};
}

CELLAR_INLINE void run(Session& session, const Command& command, Arguments::List request) {
  Worker& worker = session.worker();
  Context& context = worker.context();
  if (worker.metrics().is_stopped() || context.is_exclusive()) worker.metrics().start();
  if (const Status status = execute(session, command, request, session.reply); !status) session.reply.error(status);
  // While a script stalls the global lock, what it has offered must wait for its end.
  if (!worker.offered_keys.empty() && !command.has(kAllowBusy)) session.server().waiters().serve(session);
  // A batch of quick commands shares one reading of the clock.
  if (!worker.metrics().last_was_quick() || command.has(kAdmin) || context.is_exclusive()) {
    context.tick();
    worker.metrics().stop();
  }
}

Status check_session_state(const Session& session, const Command& command, bool held) {
  if (session.transaction && command.has(kNoMulti)) return error("Command not allowed inside a transaction");
  if (only_listens(session) && !command.has(kWhileListening)) {
    return error(
        "Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
        command.name);
  }
  return held || command.has(kAllowBusy) ? Status() : busy();
}

// For a session that queues, subscribes or has been killed, and for any while the global lock is stalled. A command
// that runs without the global lock must not then wait for it, since its next holder may want the sessions.
[[gnu::noinline]] Status run_with_care(Session& session, const Command& command, Arguments::List request, bool held) {
  const auto lock = held ? std::unique_lock<std::mutex>() : session.worker().lock_sessions();
  CELLAR_TRY(check_session_state(session, command, held));
  if (session.subscriber) session.subscriber->deliver();
  if (session.killed) session.ending = Session::kAtOnce;
  if (session.ending != Session::kOpen) return {};
  if (session.transaction && !command.has(kNotQueued)) {
    CELLAR_TRY(session.transaction->add(command, request, session.config().query_buffer_limit));
    session.command = &command;
    session.reply.simple("QUEUED");
    return {};
  }
  session.worker().metrics().stop();
  run(session, command, request);
  if (session.subscriber) session.subscriber->deliver();
  return {};
}

}  // namespace

size_t logged_size(Arguments::List request) {
  constexpr size_t kOverhead = 16;
  size_t size = kOverhead * request.size();
  for (const std::string_view argument : request) size += argument.size();
  return size;
}

CELLAR_FLATTEN Status admit(Session& session, const Command* command, Arguments::List request) {
  if (command == nullptr) return unknown_command(request);
  if (request.size() > 1 && !command->subcommands.empty()) {
    return unknown_subcommand(*command, request[1]);
  }
  if (!command->accepts(request.size())) return wrong_arity(command->name);
  CELLAR_TRY(session.login.authorize(*command, request));
  // Without the global lock, the command is about to be told BUSY.
  if (command->has(kMayDiscard) && session.context().is_exclusive()) [[unlikely]] {
    CELLAR_TRY(check_right_to_discard(session.login.user(), session.engine(), request));
  }
  if (!command->has(kLoading)) {
    Status usable = session.check_store(command->has(kWrite) ? logged_size(request) : 0);
    // Administration, such as SAVE, is the way out of a failed log.
    if (!usable && !(command->has(kAdmin) && usable.code() == "MISCONF")) return usable;
  }
  if (command->has(kDenyOom) && session.worker().is_out_of_memory()) {
    return {"OOM", "command not allowed when used memory > 'maxmemory'."};
  }
  return {};
}

Status transaction_discarded(const Status& cause) {
  const std::string code = cause.code() == "ERR" ? "" : fmt::format("{} ", cause.code());
  return {"EXECABORT", fmt::format("Transaction discarded because of: {}{}", code, cause.message())};
}

AtomicRun::~AtomicRun() {
  step_.reset();
  session_.command = command_;
  session_.atomic = was_atomic_;
  if (StoreWriter* writer = session_.worker().writer(); writer != nullptr && !was_atomic_) writer->log_messages();
}

Status AtomicRun::execute(const Command& command, Arguments::List request, Reply& reply) const {
  session_.worker().metrics().start();
  return cellar::execute(session_, command, request, reply);
}

bool dispatch(Session& session, const Command* command, Arguments::List request) {
  if (command == nullptr && looks_like_http(request[0])) {
    log(LogLevel::kWarning, "closed {}, which sent an HTTP request", printable(session.transport().peer_address));
    session.ending = Session::kAtOnce;
    return true;
  }
  Context& context = session.context();
  // A stranger's command will be refused, and must not stop the other threads for that.
  const bool exclusive = command != nullptr && command->has(kExclusive) && session.login.is_authenticated();
  const bool held = context.hold(exclusive ? GlobalLock::kExclusive : GlobalLock::kShared, true);

  if (held && command != nullptr && command->has(kWrite | kExclusive) && must_postpone(session, *command)) return false;

  if (held) session.worker().make_room();
  Status status = admit(session, command, request);
  if (status && (!held || session.transaction || session.subscriber || session.killed.load(std::memory_order_relaxed)))
      [[unlikely]] {
    status = run_with_care(session, *command, request, held);
  } else if (status) {
    run(session, *command, request);
  }
  if (!status) {
    const auto lock = held ? std::unique_lock<std::mutex>() : session.worker().lock_sessions();
    refuse(session, command, status);
  }
  return true;
}

Suspension::Progress resume(Session& session) {
  if (!session.context().hold(GlobalLock::kShared, true)) {
    session.transport().wake_after(10);
    return Suspension::kWaiting;
  }
  CommandMetrics& metrics = session.worker().metrics();
  const bool is_sliced = session.suspension->time.has_value();
  const uint64_t started = is_sliced ? read_ticks() : 0;
  const size_t start = session.reply.bytes().size();
  const Result<Suspension::Progress> progress = session.suspension->resume(session, session.reply);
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
  return Suspension::kDone;
}

}  // namespace cellar
