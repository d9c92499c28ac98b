#pragma once

#include <memory>

#include "engine/tables/survey.h"

namespace cellar {

// Keeps an ALTER from adding or shortening a TTL, or lowering MINVERSIONS under one, if that would remove versions
// stamped before 1973. Those are nearly always seconds or milliseconds that were taken for microseconds.
//
// It surveys the stored rows in slices. Meanwhile writers check the columns that they change, so none slips in behind.
class TtlCheck {
 public:
  static constexpr Timestamp kFirstLikelyTimestamp = 100'000'000'000'000;

  // Does a slice of the check for giving `table` this schema. Like a job's slice, it may return
  // Status::retry_exclusively(). If it returns true, the change must be made before the global lock is released.
  Result<bool> run_slice(Context& context, Table& table, const Schema& schema, Budget& budget);

  // Call after writing to these columns, while the bucket is still locked.
  static void after_write(Context& context, const Table& table, const RowKey& at,
                          std::span<const std::string_view> columns) {
    if (!table.ttl_trials.empty()) check_written(context, table, at, columns);
  }

 private:
  [[gnu::noinline]] static void check_written(Context& context, const Table& table, const RowKey& at,
                                              std::span<const std::string_view> columns);

  std::shared_ptr<TtlTrial> trial_;
  std::optional<Survey> survey_;
};

}  // namespace cellar
