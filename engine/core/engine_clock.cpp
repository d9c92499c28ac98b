// The part of Engine that takes its clock back.
#include <algorithm>

#include "engine/core/context.h"

namespace cellar {

void Engine::rewind(Context& context, Timestamp time) {
  const Context::AtomicScope scope(context);
  for (const auto& [id, table] : by_id_) {
    if (BucketStats::of(*table).rows > 0) {
      // Whatever has expired is only hidden until it is removed, and the earlier time would show it again. So, as after
      // an ALTER, the rows stay bound by this moment until a sweep has reached them.
      listeners_.notify({Effect::kReturnClock, *table});
      table->start_sweep(table->schema(), context.now());
      may_have_sweeps = true;
    }
    table->stamp_floor_ = std::min(table->stamp_floor_, time);
    for (Bucket& bucket : table->buckets()) bucket.return_to(time);
  }
  if (Buffer* out = context.report(Effect::kReturnClock)) out->put_varint(static_cast<uint64_t>(time));
  stamp_floor_ = std::min(stamp_floor_, time);
  set_clock(context, time);
}

void Engine::correct_clock(Context& context, Timestamp time) {
  for (const auto& [id, table] : by_id_) {
    for (Bucket& bucket : table->buckets()) bucket.now = std::min(bucket.now, time);
  }
  set_clock(context, time);
}

void Engine::set_clock(Context& context, Timestamp time) {
  clock_.set(time);
  reported_time_ = context.now_ = context.replayed_until_ = time;
}

}  // namespace cellar
