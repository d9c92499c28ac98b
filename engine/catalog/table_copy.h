#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/context.h"
#include "engine/tables/saved_cells.h"

namespace cellar {

// What CTABLE COPY asks for.
struct CopyRequest {
  // Whatever can be known to be wrong before the copy starts. Needs the exclusive lock.
  Status check(Context& context) const;

  std::string from;
  std::string to;
  std::optional<uint32_t> buckets;
  std::optional<Salt> salt;
  std::optional<Timestamp> as_of;
};

// What a copy takes from its table besides the rows.
struct Blueprint {
  static Blueprint of(const Table& table);

  Schema schema;
  std::vector<std::pair<std::string, bool>> indexes;  // each column, and whether it is numeric
  size_t bytes;
};

// Makes a copy. Its rows go into an unpublished table, by ordinary records, so replicas and a restart need nothing
// special. One record then gives that table its name. If this is destroyed first, or the server stops, whoever is the
// primary drops it (drop_abandoned_copies).
class TableCopy {
 public:
  explicit TableCopy(CopyRequest request) : request_(std::move(request)) {}

  // The first and the last need the exclusive lock, and the other the shared one.
  Status start(Context& context, Blueprint blueprint);
  Status add(Context& context, std::string_view row, std::span<const SavedColumn> columns);
  Status publish(Context& context);

 private:
  Result<Table*> target(const Context& context) const;

  const CopyRequest request_;
  TableHandle target_;
  const std::shared_ptr<void> interest_ = std::make_shared<bool>();  // see Table::maker
  Reservation room_;
};

// The whole of a copy in one step, under the exclusive lock, for when nothing else may run meanwhile.
Status copy_table_at_once(Context& context, const CopyRequest& request);

// It may return Status::retry_exclusively().
Status drop_abandoned_copies(Context& context);

}  // namespace cellar
