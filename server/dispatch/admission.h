#pragma once

#include "server/core/command.h"
#include "server/core/session.h"

// Whether a command may run. The store's own conditions are in Writer::admit(); this adds the server's.
namespace cellar {

// The checks that come before any command, also one in a transaction or a script.
Status admit(Session& session, const Command* command, Arguments::List request);
// The first of those: that the request is well formed, and that the user may make it.
Status authorize(Session& session, const Command* command, Arguments::List request);
bool is_writable_replica(const Session& session);
// Whether it needs the exclusive lock, as a client's write on a replica does.
inline bool runs_alone(const Session& session, const Command& command) {
  return command.has(kExclusive) || (command.has(kWrite) && is_writable_replica(session));
}
// For a write that is already running, and is about to log that much: a slice, or one that outgrows its request.
Status admit_write(Session& session, size_t logged_bytes);
// Whether a command that may write must be tried again shortly. Needs the global lock.
bool must_postpone(const Session& session, const Command& command);
// Whether CLIENT PAUSE holds the request up, given that writes at least are paused.
bool is_paused(Session& session, const Command& command, Arguments::List request);
// About what a write adds to the log.
size_t logged_size(Arguments::List request);

}  // namespace cellar
