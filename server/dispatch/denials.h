#pragma once

#include "server/core/command.h"
#include "server/core/session.h"

// Fills ACL LOG.
namespace cellar {

// Notes the request if `refusal`, which admit() or Login::authorize() gave for it, is NOPERM.
void log_if_denied(Session& session, const Command* command, Arguments::List request, const Status& refusal);

// Login::log_in(), which also notes a failure.
Status log_in(Session& session, std::string_view name, std::string_view password);

}  // namespace cellar
