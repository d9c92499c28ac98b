#include "server/blocking/waiters.h"
#include "server/commands/groups.h"

// The subcommands of CLIENT that hold clients up, let them go, or change how the server treats them.
namespace cellar {
namespace {

Status client_pause(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return wrong_subcommand_arity(args.all());
  const std::string_view timeout = args.next();
  const bool only_writes = args.take("WRITE");
  if (!args.done() && !args.take("ALL")) return error("CLIENT PAUSE mode must be WRITE or ALL");
  const Timestamp now = session.context().now();
  const int64_t millis = std::min(CELLAR_TRY(parse_timeout_millis(session, timeout)), (kNever - now) / kMicrosPerMilli);
  session.node().pause.pause(only_writes ? ClientPause::kWrites : ClientPause::kEverything,
                             now + millis * kMicrosPerMilli);
  reply.ok();
  return {};
}

Status client_unpause(Session& session, Arguments& /*args*/, Reply& reply) {
  session.node().pause.unpause();
  reply.ok();
  return {};
}

Status client_unblock(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return wrong_subcommand_arity(args.all());
  const std::string_view reason = args.remaining() == 2 ? args.all().back() : "TIMEOUT";
  const bool fails = same_word(reason, "ERROR");
  if (!fails && !same_word(reason, "TIMEOUT")) return error("CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  const auto id = static_cast<uint64_t>(CELLAR_TRY(args.integer()));
  const Status outcome = fails ? Status("UNBLOCKED", "client unblocked via CLIENT UNBLOCK") : Status();
  bool was_blocked = false;
  session.node().worker_of(id).visit_session(
      id, [&](Session& other) { was_blocked = other.suspension && other.suspension->interrupt(outcome); });
  if (was_blocked) session.node().wake(id);
  reply.integer(was_blocked);
  return {};
}

Status client_reply(Session& session, Arguments& args, Reply& reply) {
  if (args.take("ON")) {
    session.replies = Session::kSent;
    reply.ok();
  } else if (args.take("OFF")) {
    session.replies = Session::kDropped;
  } else if (!args.take("SKIP")) {
    return syntax_error();
  } else if (session.replies != Session::kDropped) {
    session.replies = Session::kTwoDropped;
  }
  return {};
}

template <bool Session::*kSwitched>
Status switch_client(Session& session, Arguments& args, Reply& reply) {
  const bool on = args.take("ON");
  if (!on && !args.take("OFF")) return syntax_error();
  session.*kSwitched = on;
  reply.ok();
  return {};
}

constexpr uint32_t kControlsItself = kNoScript | kLoading | kStale;
constexpr uint32_t kControlsOthers = kControlsItself | kAdmin | kExclusive;

constexpr CommandSpec kClientControlCommands[] = {
    {"client|pause", -3, kControlsOthers, acl::kConnection, kNoKeys, client_pause, "timeout [WRITE|ALL]",
     "Holds up clients' commands, or only their writes, for some milliseconds."},
    {"client|unpause", 2, kControlsOthers, acl::kConnection, kNoKeys, client_unpause, "", "Ends a pause."},
    {"client|unblock", -3, kControlsOthers, acl::kConnection, kNoKeys, client_unblock, "client-id [TIMEOUT|ERROR]",
     "Ends another client's blocking command."},
    // In a transaction it would leave EXEC's array short of replies.
    {"client|reply", 3, kControlsItself | kNoMulti, acl::kConnection, kNoKeys, client_reply, "(ON|OFF|SKIP)",
     "Turns the connection's replies on or off, or skips the next."},
    {"client|no-evict", 3, kControlsItself | kAdmin, acl::kConnection, kNoKeys, switch_client<&Session::no_evict>,
     "(ON|OFF)", "Spares the connection from maxmemory-clients."},
    {"client|no-touch", 3, kControlsItself, acl::kConnection, kNoKeys, switch_client<&Session::no_touch>, "(ON|OFF)",
     "Keeps the connection's commands from counting as uses, for eviction."},
};

}  // namespace

CommandSpecs client_control_commands() { return kClientControlCommands; }

}  // namespace cellar
