#pragma once

#include <functional>
#include <future>

#include "server/core/session.h"

namespace cellar {

// One part of a long command. It returns true once it has replied, and writes no reply before that.
using Slice = std::function<Result<bool>(Session&, Reply&)>;

// What a slice returns while it can do nothing until another thread has. It is tried again in a millisecond. No other
// thread may be waited for in a transaction or a script.
Status slice_must_wait();
// That, until the job has ended.
Status outcome_of(const std::shared_future<Status>& job);

// Runs `slice` until it returns true. Other clients are served in between, except in a transaction or a script.
Status run_in_slices(Session& session, Reply& reply, Slice slice);
// The same for a write that has been made, and has only its reply left to work out. A full disk cannot fail that.
Status reply_in_slices(Session& session, Reply& reply, Slice slice);

}  // namespace cellar
