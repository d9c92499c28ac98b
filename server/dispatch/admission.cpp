#include "server/dispatch/admission.h"

#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/replication/replication.h"
#include "server/transactions/transaction.h"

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

[[gnu::noinline]] Status unknown_subcommand(Arguments::List request) {
  return error("unknown subcommand '{}'. Try {} HELP.", request[1].substr(0, kQuoted), upper_case(request[0]));
}

// Without the exclusive lock, a script is about to be told BUSY.
CELLAR_INLINE uint32_t flags_for(Session& session, const Command& command, Arguments::List request) {
  if (command.script_flags == nullptr || !session.context().is_exclusive()) [[likely]] {
    return command.flags;
  }
  return command.script_flags(session, command.flags, request);
}

bool may_write(Session& session, const Command& command, Arguments::List request) {
  const Transaction* transaction = session.state.find<Transaction>();
  for (size_t i = 0; command.name == "exec" && transaction != nullptr && i < transaction->size(); ++i) {
    if (may_write(session, transaction->command(i), transaction->request(i))) return true;
  }
  return (flags_for(session, command, request) & (kWrite | kMayWrite)) != 0;
}

[[gnu::noinline]] void note_local_write(Session& session, const Command& command, Arguments::List request) {
  Replication& replication = session.service<Replication>();
  if (!replication.is_replica() || !session.context().is_exclusive()) return;
  replication.local_writes().note(session.context(), session.database_number, command, request);
}

Status admit_change(Session& session, Access access) {
  if (!session.config().replica_read_only) [[unlikely]] {
    session.service<Replication>().allow_local_write(session);
  }
  CELLAR_TRY(session.writer().admit(access));
  Status admitted = session.service<Replication>().admit_write(session.config());
  if (!admitted && session.writer().source() == Writer::kRedis) return {};
  return admitted;
}

}  // namespace

size_t logged_size(Arguments::List request) {
  constexpr size_t kOverhead = 16;
  size_t size = kOverhead * request.size();
  for (const std::string_view argument : request) size += argument.size();
  return size;
}

Status authorize(Session& session, const Command* command, Arguments::List request) {
  if (command == nullptr) return unknown_command(request);
  if (request.size() > 1 && !command->subcommands.empty()) return unknown_subcommand(request);
  if (!command->accepts(request.size())) return wrong_arity(command->name);
  return Login::of(session).authorize(*command, request);
}

CELLAR_FLATTEN Status admit(Session& session, const Command* command, Arguments::List request) {
  CELLAR_TRY(authorize(session, command, request));
  // Without the global lock, the command is about to be told BUSY.
  if (command->needs != nullptr && session.context().is_exclusive()) [[unlikely]] {
    CELLAR_TRY(Login::of(session).user().check_extra_rights(*command, session.engine(), request));
  }
  const uint32_t flags = flags_for(session, *command, request);
  if ((flags & kWrite) != 0) {
    CELLAR_TRY(admit_change(session, {(flags & kDenyOom) != 0 ? Access::kAdd : Access::kChange, logged_size(request)}));
    if (!session.config().replica_read_only) [[unlikely]] {
      note_local_write(session, *command, request);
    }
  }
  if (!session.config().serves_stale_data && (flags & kStale) == 0) [[unlikely]] {
    CELLAR_TRY(session.service<Replication>().check_fresh());
  }
  if ((flags & kWrite) != 0 || command->has(kLoading)) return {};
  Status readable = session.can_read();
  // Administration, such as SAVE, is the way out of a failed log.
  return !readable && command->has(kAdmin) && readable.code() == "MISCONF" ? Status() : std::move(readable);
}

bool is_writable_replica(const Session& session) {
  return !session.config().replica_read_only && session.service<Replication>().is_replica();
}

Status admit_write(Session& session, size_t logged_bytes) {
  return admit_change(session, {Access::kChange, logged_bytes});
}

bool must_postpone(const Session& session, const Command& command) {
  if (session.writer().must_wait()) return true;
  // Administration goes on, since it may be the way out.
  return (session.node().is_winding_down() || session.service<Replication>().is_in_doubt(session.config())) &&
         !command.has(kAdmin);
}

bool is_paused(Session& session, const Command& command, Arguments::List request) {
  // Replicas must catch up, and a request that will be refused need not wait for that.
  if (session.output_class == OutputLimit::kReplica || !command.accepts(request.size())) return false;
  return session.node().pause.holds_everything(session.context().now()) || may_write(session, command, request);
}

}  // namespace cellar
