#include "server/dispatch.h"

#include "server/session/blocking.h"

namespace cellar {
namespace {

constexpr size_t kQuoted = 128;  // how much of a request an error repeats

Status unknown_command(Arguments::List request) {
  std::string arguments;
  for (size_t i = 1; i < request.size() && arguments.size() < kQuoted; ++i) {
    arguments += fmt::format("'{}' ", request[i].substr(0, kQuoted - arguments.size()));
  }
  return error("unknown command '{}', with args beginning with: {}", request[0].substr(0, kQuoted), arguments);
}

// A web page can make a browser send HTTP to this port, with commands in the body.
bool looks_like_http(std::string_view name) { return same_word(name, "POST") || same_word(name, "Host:"); }

void refuse(Session& session, const Status& failure) {
  session.worker().stats.errors.add();
  session.reply.error(failure);
}

// About what a write adds to the log.
size_t logged_size(Arguments::List request) {
  constexpr size_t kOverhead = 16;
  size_t size = kOverhead * request.size();
  for (const std::string_view argument : request) size += argument.size();
  return size;
}

Status busy() { return {"BUSY", "Cellar is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."}; }

}  // namespace

Status admit(Session& session, const Command* command, Arguments::List request) {
  if (command == nullptr) return unknown_command(request);
  if (request.size() > 1 && !command->subcommands.empty()) {
    return error("unknown subcommand '{}'. Try {} HELP.", request[1].substr(0, kQuoted), upper_case(command->name));
  }
  if (!command->accepts(request.size())) return wrong_arity(command->name);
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

Status execute(Session& session, const Command& command, Arguments::List request, Reply& reply) {
  const size_t start = reply.bytes().size();
  session.command = &command;
  session.shows_data |= !command.has(kLoading | kAdmin);
  Arguments args(request, command.first_argument());
  Status status = command.handler(session, args, reply);
  if (!status) {
    reply.bytes().truncate(start);
    if (status.code() == Context::kNeedsExclusive) {
      if (!session.context().hold(Gate::kExclusive, true)) return busy();
      return execute(session, command, request, reply);
    }
  }
  session.worker().stats.commands.add();
  return status;
}

bool dispatch(Session& session, const Command* command, Arguments::List request) {
  if (command == nullptr && looks_like_http(request[0])) {
    log(LogLevel::kWarning, "closed {}, which sent an HTTP request", printable(session.transport().peer_address));
    session.ending = Session::kAtOnce;
    return true;
  }
  Context& context = session.context();
  const bool exclusive = command != nullptr && command->has(kExclusive);
  const bool held = context.hold(exclusive ? Gate::kExclusive : Gate::kShared, true);

  if (held && command != nullptr && command->has(kWrite | kExclusive) && session.must_wait_to_write()) return false;

  if (held) session.worker().make_room();
  Status status = admit(session, command, request);
  if (status && !held && !command->has(kAllowBusy)) status = busy();
  if (status) {
    status = execute(session, *command, request, session.reply);
    if (!session.worker().offered_keys.empty()) session.server().waiters().serve(session);
    // A batch of quick commands shares one reading of the clock.
    if (!command->has(kFast) || context.is_exclusive()) context.tick();
  }
  if (!status) refuse(session, status);
  return true;
}

Suspension::Progress resume(Session& session) {
  if (!session.context().hold(Gate::kShared, true)) {
    session.transport().wake_after(10);
    return Suspension::kWaiting;
  }
  const size_t start = session.reply.bytes().size();
  const Result<Suspension::Progress> progress = session.suspension->resume(session, session.reply);
  if (!progress) {
    session.reply.bytes().truncate(start);
    refuse(session, progress.status());
  } else if (*progress != Suspension::kDone) {
    return *progress;
  } else {
    session.shows_data |= !session.command->has(kLoading | kAdmin);
  }
  session.suspension.reset();
  return Suspension::kDone;
}

}  // namespace cellar
