#pragma once

#include "engine/tables/deferred_change.h"
#include "engine/tables/removed_row.h"

namespace cellar {

// How many versions or columns a change to one row affected. In a large row they are counted afterwards.
struct RowCount {
  // Does a slice of any counting that is left, under the global lock, and returns whether `total` is now final.
  bool finish(Context& context) {
    if (removed != nullptr) return removed->count(context, total);
    if (deferred == nullptr) return true;
    if (!deferred->finish(context)) return false;
    total = deferred->count();
    return true;
  }
  bool is_final() const { return removed == nullptr && deferred == nullptr; }

  size_t total = 0;
  std::shared_ptr<RemovedRow> removed;
  std::shared_ptr<DeferredChange> deferred;
};

}  // namespace cellar
