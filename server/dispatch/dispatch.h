#pragma once

#include "server/core/command.h"
#include "server/core/session.h"

// The one path that every command takes.
namespace cellar {

// Checks a client's request and runs it, leaving the global lock held; the caller releases it after its batch.
// `command` is command_for(request). Returns false, having done nothing, if the request must be tried again shortly.
bool dispatch(Session& session, const Command* command, Arguments::List request);

// The parts of that which a cluster's Routing puts together. They need the global lock.
// What follows once it is known that the request is for this node.
bool run_here(Session& session, const Command& command, Arguments::List request);
// Queues an authorized request in the session's transaction.
Status queue(Session& session, const Command& command, Arguments::List request);
// Replies with a failure, as for a request that was not admitted.
void turn_away(Session& session, const Command* command, Arguments::List request, const Status& failure);
// Applies CLIENT REPLY to a reply that has been written from `start` on.
void end_reply(Session& session, size_t start);

// Gives the session's suspension a turn, and removes it once it is done. Leaves the global lock held.
Suspension::Progress resume(Session& session);

// EXEC's reply when it cannot run for that reason.
Status transaction_discarded(const Status& cause);

// The inside of a transaction or a script, whose command holds the global lock exclusively or has a BucketClaim.
// While it exists, all changes are one record made at one time, and no command suspends.
class AtomicRun {
 public:
  explicit AtomicRun(Session& session)
      : session_(session),
        atomic_scope_(std::in_place, session.context()),
        command_(session.command),
        was_atomic_(std::exchange(session.atomic, true)) {}
  AtomicRun(const AtomicRun&) = delete;
  AtomicRun& operator=(const AtomicRun&) = delete;
  ~AtomicRun();

  // Runs an admitted command. A failure has written nothing.
  Status execute(const Command& command, Arguments::List request, Reply& reply) const;

 private:
  Session& session_;
  std::optional<Context::AtomicScope> atomic_scope_;
  const Command* command_;
  bool was_atomic_;
};

}  // namespace cellar
