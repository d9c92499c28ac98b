#pragma once

#include "server/commands/command.h"
#include "server/session/session.h"

// The one path that every command takes.
namespace cellar {

// Checks a client's request and runs it, leaving the gate held; the caller releases it after its batch. `command` is
// command_for(request). Returns false, having done nothing, if the request must be tried again shortly.
bool dispatch(Session& session, const Command* command, Arguments::List request);

// Gives the session's suspension a turn, and removes it once it is done. Leaves the gate held.
Suspension::Progress resume(Session& session);

// The checks that come before any command, also one in a transaction or a script.
Status admit(Session& session, const Command* command, Arguments::List request);

// Runs an admitted command under the gate. A failure has written nothing.
Status execute(Session& session, const Command& command, Arguments::List request, Reply& reply);

}  // namespace cellar
