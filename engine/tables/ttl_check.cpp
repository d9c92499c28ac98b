#include "engine/tables/ttl_check.h"

#include "base/mutex.h"
#include "base/text.h"

namespace cellar {

// The TTLs that one ALTER wants, and whether they have been found to remove what they must not. Thread-safe.
class TtlTrial {
 public:
  explicit TtlTrial(std::vector<Family> wanted) : families(std::move(wanted)) {}

  void check(const Table& table, const Row& row, const Column& column, Timestamp now) {
    const auto family = std::find_if(families.begin(), families.end(),
                                     [&](const Family& wanted) { return in_family(column.name, wanted.name); });
    if (family == families.end()) return;
    const TimeWindow doomed{Retention(table, row, now).floor(column),
                            std::min(family_floor(&*family, column, now), TtlCheck::kFirstLikelyTimestamp)};
    column.for_each(doomed, false, [&](const Version& version) {
      refuse(table, *family, row, version.timestamp);
      return false;
    });
  }

  Status verdict() {
    const ScopedLock lock(lock_);
    return verdict_;
  }

  const std::vector<Family> families;  // each with only its TTL and MINVERSIONS

 private:
  void refuse(const Table& table, const Family& family, const Row& row, Timestamp timestamp) {
    const ScopedLock lock(lock_);
    if (!verdict_) return;
    verdict_ = error(
        "that TTL would remove versions of family '{0}' stamped before 1973, such as TS {1} in row '{2}'; timestamps "
        "are microseconds since 1970, not seconds or milliseconds. Nothing was changed. To remove them on purpose, say "
        "CDELRANGE {3} FAMILY {0} UNTIL {4}",
        family.name, timestamp, printable(row.key()), table.name(), TtlCheck::kFirstLikelyTimestamp);
  }

  SpinLock lock_;
  Status verdict_ GUARDED_BY(lock_);
};

namespace {

// The existing families whose TTL `schema` adds, shortens, or extends to versions that MINVERSIONS has spared.
std::vector<Family> shortened_ttls(const Table& table, const Schema& schema) {
  std::vector<Family> shortened;
  for (const Family& family : schema.families) {
    const Family* old = table.schema().find(family.name);
    if (old == nullptr || family.ttl_seconds == 0) continue;
    if (old->ttl_seconds == 0 || family.ttl_seconds < old->ttl_seconds || family.min_versions < old->min_versions) {
      shortened.push_back({family.name, Family::kAllVersions, family.min_versions, family.ttl_seconds});
    }
  }
  return shortened;
}

}  // namespace

Result<bool> TtlCheck::run_slice(Context& context, Table& table, const Schema& schema, Budget& budget) {
  std::vector<Family> families = shortened_ttls(table, schema);
  if (families.empty() && trial_ == nullptr) return true;
  // Another command may have replaced or altered the table since the last slice.
  if (trial_ == nullptr || !survey_->is_of(table) || trial_->families != families) {
    if (!context.is_exclusive()) return Status::retry_exclusively();
    trial_ = std::make_shared<TtlTrial>(std::move(families));
    table.ttl_trials.push_back(trial_);
    survey_.emplace(table);
  }

  Query selected;
  selected.columns.select({"", ""});
  for (const Family& family : trial_->families) CELLAR_TRY(selected.select_family(family.name));
  selected.columns.normalize();
  const auto check = [&](const Row& row, const Column& column, Timestamp& /*until*/) {
    trial_->check(table, row, column, context.now());
    return true;
  };
  if (trial_->verdict() && !survey_->run_slice(context, table, selected.columns, budget, check)) return false;

  if (!context.is_exclusive()) return Status::retry_exclusively();
  const Status verdict = std::exchange(trial_, nullptr)->verdict();
  std::erase_if(table.ttl_trials, [](const auto& trial) { return trial.expired(); });
  CELLAR_TRY(verdict);
  return true;
}

void TtlCheck::check_written(Context& context, const Table& table, const RowKey& at,
                             std::span<const std::string_view> columns) {
  const Bucket& bucket = table.bucket(at);
  const Row* row = bucket.find(at);
  if (row == nullptr) return;
  Column column;
  for (const std::string_view name : columns) {
    if (!find_column(bucket, *row, name, column)) continue;
    for (const auto& listed : table.ttl_trials) {
      if (const auto trial = listed.lock()) trial->check(table, *row, column, context.now());
    }
  }
}

}  // namespace cellar
