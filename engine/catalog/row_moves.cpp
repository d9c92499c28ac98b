#include "engine/catalog/row_moves.h"

#include "engine/catalog/background_jobs.h"
#include "engine/containers/merge.h"
#include "engine/core/bucket_lock.h"
#include "engine/tables/bucket_walk.h"
#include "engine/tables/row_editor.h"

namespace cellar {
namespace {

constexpr size_t kRowsMovedAtOnce = 64;

// The next rows that the former salt has placed. Their keys are copied, since moving a row frees it.
std::vector<RowKey> next_to_move(Context& context, const Table& table, Arena& keys) {
  const Table::Move& move = *table.move();
  std::vector<RowKey> rows;
  BucketWalk::Reading reading(context);
  BucketWalk(table, {}).read(reading, table, false, [&](BucketWalk::Group group) {
    Merge<Row> merge;
    merge.seek(group.lists, move.first, false);
    for (; merge && merge.key() <= move.last && rows.size() < kRowsMovedAtOnce; merge.next()) {
      const Bucket& bucket = *group.buckets[merge.source()];
      rows.push_back({keys.copy(merge.key()), hash_key(merge.key()), bucket.number});
      bucket.index.prefetch_slot(rows.back().hash);
    }
  });
  return rows;
}

void move_row(Context& context, Table& table, const RowKey& at, uint32_t to) {
  Bucket* const buckets[] = {&table.bucket(std::min(at.bucket, to)), &table.bucket(std::max(at.bucket, to))};
  const BucketLock lock(context, buckets);
  RowEditor(context, table, at).move_to(to);
}

}  // namespace

bool move_rows(Context& context, Table& table, Budget& budget) {
  CELLAR_ASSERT(context.is_exclusive());
  // A sweep goes bucket by bucket, so no row may move under it.
  while (table.move() != nullptr && !budget.is_spent() && sweep_table(context, table, budget)) {
    Arena keys;
    const std::vector<RowKey> rows = next_to_move(context, table, keys);
    for (const RowKey& at : rows) {
      if (const uint32_t to = table.final_bucket(at.key); to != at.bucket) move_row(context, table, at, to);
      budget.spend(Budget::kChange + at.key.size());
    }
    rows.size() == kRowsMovedAtOnce ? table.pass_move_to(rows.back().key) : table.end_move();
  }
  return table.move() == nullptr;
}

bool move_rows(Context& context) {
  Engine& engine = context.engine();
  if (!engine.may_have_moves || !context.is_exclusive()) return !engine.may_have_moves;
  Budget budget;
  for (const auto& [name, table] : engine.tables()) {
    if (!move_rows(context, *table, budget)) return false;
  }
  engine.may_have_moves = false;
  return true;
}

}  // namespace cellar
