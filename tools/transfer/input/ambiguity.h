#pragma once

#include "base/status.h"

namespace cellar::tools::transfer {

// A bad record is refused by itself. One that shows the file to have more than one reading stops the whole import,
// before anything is written; this makes `why` that kind of failure.
inline Status ambiguous(const Status& why) { return {"AMBIGUOUS", why.message()}; }
inline bool is_ambiguous(const Status& failure) { return failure.code() == "AMBIGUOUS"; }

}  // namespace cellar::tools::transfer
