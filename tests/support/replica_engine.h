#pragma once

#include "engine/catalog/apply.h"
#include "tests/support/local_session.h"
#include "tests/support/test.h"

namespace cellar::test {

// An engine that follows another by its records, as a replica or a restart does.
struct ReplicaEngine {
  explicit ReplicaEngine(TimeSource& time) : local(time) { engine().removes_expired = false; }

  Engine& engine() { return local.server().engine(); }

  void apply(std::string_view record) {
    Context context(engine());
    context.hold(GlobalLock::kExclusive);
    if (const Status status = apply_record(context, record); !status) FAIL(status.message());
  }

  LocalSession local;
};

}  // namespace cellar::test
