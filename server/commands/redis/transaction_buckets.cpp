#include "server/commands/redis/transaction_buckets.h"

#include <algorithm>

#include "server/commands/tables/table_request.h"
#include "server/dispatch/admission.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

class BucketPlan {
 public:
  // These return false for what needs the exclusive lock.
  bool add_command(Session& session, const Command& command, Arguments::List request) {
    if (runs_alone(session, command) || command.has(kReachesFurther)) return false;
    if (command.has(kOneRow)) return add_row(session, command, request);
    const bool is_on_keys = command.has(kWrite | kReadOnly) && (command.categories & (acl::kTable | acl::kAdmin)) == 0;
    if (!is_on_keys || command.keys.find != nullptr) return false;
    const std::vector<std::string_view> keys = command.keys_in(request);
    for (const std::string_view key : keys) add(session.database(), session.database().locate(key));
    return !keys.empty();
  }

  bool add_watched(Session& session, const WatchList& list) {
    for (const auto& [database, name] : list.names()) {
      if (session.engine().find(name) != nullptr) return false;
      const Table& keys = session.engine().database(database);
      add(keys, keys.locate(name));
    }
    return true;
  }

  std::vector<Bucket*> in_order() {
    std::sort(places_.begin(), places_.end());
    std::vector<Bucket*> buckets;
    buckets.reserve(places_.size());
    for (const Place& place : places_) {
      if (buckets.empty() || buckets.back() != place.bucket) buckets.push_back(place.bucket);
    }
    return buckets;
  }

 private:
  // They sort in the order of locking.
  struct Place {
    bool operator<(const Place& other) const {
      return rank != other.rank ? rank < other.rank : std::less<>()(bucket, other.bucket);
    }

    std::pair<TableId, uint32_t> rank;  // the same for all of the databases' buckets
    Bucket* bucket;
  };

  void add(const Table& table, const RowKey& at) {
    const auto rank = table.is_database() ? std::pair(~TableId{0}, 0U) : std::pair(table.id(), at.bucket);
    places_.push_back({rank, &table.bucket(at)});
  }

  // A write to a table or a family that is missing would create it.
  bool add_row(Session& session, const Command& command, Arguments::List request) {
    const Table* table = session.context().find(request[command.first_argument()]);
    TableRequest& parsed = TableRequest::of(session.worker());
    const Result<std::string_view> key = row_key_in(command, request, parsed);
    if (table == nullptr || !key) return false;
    const auto exists = [&](std::string_view family) { return table->schema().find(family) != nullptr; };
    if (!std::all_of(parsed.query.families.begin(), parsed.query.families.end(), exists)) return false;
    // A reader that has passed over a bucket that is still to be made holds no lock on it, and would see the rest
    // alone.
    const RowKey at = table->locate(*key);
    if (table->find_bucket(at.bucket) == nullptr) return false;
    add(*table, at);
    return true;
  }

  std::vector<Place> places_;
};

}  // namespace

bool find_transaction_buckets(Session& session) {
  Transaction* transaction = session.state.find<Transaction>();
  if (transaction == nullptr || transaction->is_aborted()) return true;
  BucketPlan plan;
  for (size_t i = 0; i < transaction->size(); ++i) {
    if (!plan.add_command(session, transaction->command(i), transaction->request(i))) return false;
  }
  const WatchList* watched = session.state.find<WatchList>();
  if (watched != nullptr && !plan.add_watched(session, *watched)) return false;
  transaction->buckets = plan.in_order();
  return true;
}

}  // namespace cellar
