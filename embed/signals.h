#pragma once

#include "base/function_ref.h"

namespace cellar::v1::detail {

// Runs `start` on a thread whose signals are blocked, waits for it, and passes on what it throws. The threads that it
// starts inherit the block: the host's signals never go to them, and a SIGPIPE or SIGXFSZ that they cause is a failed
// write and nothing more. The caller can be signalled as usual meanwhile.
void start_without_signals(FunctionRef<void()> start);

}  // namespace cellar::v1::detail
