#include "engine/core/bucket_lock.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"
#include "server/dispatch/slices.h"
#include "server/tracking/tracking.h"

// Commands on whole databases.
namespace cellar {
namespace {

std::vector<Bucket*> buckets_of(const Table& database) {
  std::vector<Bucket*> all;
  for (Bucket& bucket : database.buckets()) all.push_back(&bucket);
  std::sort(all.begin(), all.end(), std::less<>());
  return all;
}

bool is_live(Session& session, const Row& row) {
  if (session.slots && !session.slots->has(slot_of(row.key()))) return false;
  if (!has_expired(session.database(), row, session.context().now())) return true;
  session.context().saw_expired();
  return false;
}

Status select(Session& session, Arguments& args, Reply& reply) {
  session.database_number = CELLAR_TRY(parse_database(session, args));
  reply.ok();
  return {};
}

Status swapdb(Session& session, Arguments& args, Reply& reply) {
  const int64_t first = CELLAR_TRY(integer_in(args, INT32_MIN, INT32_MAX, "invalid first DB index"));
  const int64_t second = CELLAR_TRY(integer_in(args, INT32_MIN, INT32_MAX, "invalid second DB index"));
  const size_t numbers[] = {CELLAR_TRY(check_database(session, first)), CELLAR_TRY(check_database(session, second))};
  if (first != second) session.engine().swap_databases(session.context(), numbers[0], numbers[1]);
  for (const size_t number : numbers) session.service<Waiters>().offer_all(session.worker(), number);
  reply.ok();
  return {};
}

Status dbsize(Session& session, Arguments& /*args*/, Reply& reply) {
  if (!session.slots) {
    const std::vector<Bucket*> buckets = buckets_of(session.database());
    const BucketLock lock(session.context(), buckets);
    size_t count = 0;
    for (const Bucket* bucket : buckets) count += bucket->index.size();
    reply.integer(count);
    return {};
  }
  // While a cluster's slots move, their keys are on two shards.
  return run_in_slices(
      session, reply, [number = 0U, cursor = uint64_t{0}, count = size_t{0}](Session& own, Reply& to) mutable {
        constexpr size_t kKeysInSlice = 4096;
        Bucket& bucket = own.database().bucket(number);
        const BucketLock lock(own.context(), bucket);
        cursor =
            bucket.index.scan_some(cursor, kKeysInSlice, [&](const Row* row) { count += is_live(own, *row) ? 1 : 0; });
        if (cursor != 0 || ++number < own.database().bucket_count()) return false;
        to.integer(count);
        return true;
      });
}

Status flushdb(Session& session, Arguments& args, Reply& reply) {
  // Either way, the keys are gone at once and their memory is freed in the background.
  if (!args.take("SYNC")) args.take("ASYNC");
  CELLAR_TRY(args.end());
  if (BucketStats::of(session.database()).rows > 0) session.engine().truncate(session.context(), session.database());
  session.service<Tracking>().invalidate_everything();  // as Redis does, even if there were no keys
  reply.ok();
  return {};
}

Status keys(Session& session, Arguments& args, Reply& reply) {
  const ScanRequest request{args.next()};
  const std::vector<Bucket*> buckets = buckets_of(session.database());
  const BucketLock lock(session.context(), buckets);
  const size_t opened = reply.open();
  size_t count = 0;
  for (const Bucket* bucket : buckets) {
    bucket->index.for_each([&](const Row* row) {
      if (!request.matches(row->key()) || !is_live(session, *row)) return;
      reply.bulk(row->key());
      ++count;
    });
  }
  reply.close_array(opened, count);
  return {};
}

// A cursor is a bucket's number above the cursor of its index.
Status scan(Session& session, Arguments& args, Reply& reply) {
  constexpr int kShift = HashIndexCore::kCursorBits;
  const uint64_t start = CELLAR_TRY(ScanRequest::parse_cursor(args));
  const ScanRequest request = CELLAR_TRY(ScanRequest::parse(args, std::nullopt));
  const Table& database = session.database();
  reply_with_page(reply, [&](EmitString emit) -> uint64_t {
    size_t visited = 0;
    for (uint64_t number = start >> kShift, cursor = start; number < database.bucket_count(); ++number) {
      Bucket& bucket = database.bucket(static_cast<uint32_t>(number));
      const BucketLock lock(session.context(), bucket);
      if (visited >= request.count && !bucket.index.empty()) return number << kShift;
      const auto visit = [&](const Row* row) {
        ++visited;
        if (request.type && !same_word(*request.type, name_of(type_of(*row)))) return;
        if (request.matches(row->key()) && is_live(session, *row)) emit(row->key());
      };
      cursor = bucket.index.scan_some(cursor, request.count - visited, visit);
      // A peer has no room for a tag in its own cursor.
      if (session.is_peer && cursor % (uint64_t{1} << HashIndexCore::kTagBits) != 0)
        cursor = bucket.index.scan(cursor, SIZE_MAX, visit);
      if (cursor != 0) return number << kShift | cursor;
    }
    return 0;
  });
  return {};
}

const Row* random_row(const std::vector<Bucket*>& buckets) {
  size_t total = 0;
  for (const Bucket* bucket : buckets) total += bucket->index.size();
  if (total == 0) return nullptr;
  auto chosen = buckets.begin();
  for (size_t rank = random_bits() % total; rank >= (*chosen)->index.size(); ++chosen) rank -= (*chosen)->index.size();
  return (*chosen)->index.random(random_bits());
}

Status randomkey(Session& session, Arguments& /*args*/, Reply& reply) {
  constexpr int kTries = 100;
  const std::vector<Bucket*> buckets = buckets_of(session.database());
  const BucketLock lock(session.context(), buckets);
  const Row* found = nullptr;
  const auto consider = [&](const Row* row) {
    if (found == nullptr && row != nullptr && is_live(session, *row)) found = row;
  };
  for (int i = 0; i < kTries && found == nullptr; ++i) consider(random_row(buckets));
  // Nearly all have expired, and any other will do.
  for (size_t i = 0; i < buckets.size() && found == nullptr; ++i) buckets[i]->index.for_each(consider);
  found != nullptr ? reply.bulk(found->key()) : reply.null();
  return {};
}

constexpr uint32_t kSweeping = acl::kKeyspace | acl::kDangerous;

constexpr CommandSpec kDatabaseCommands[] = {
    {"select", 2, kLoading | kStale | kFast, acl::kConnection, kNoKeys, select, "index",
     "Chooses the connection's database."},
    {"swapdb", 3, kFastWrite | kExclusive, kSweeping, kNoKeys, swapdb, "index1 index2", "Exchanges two databases."},
    {"dbsize", 1, kFastRead, acl::kKeyspace, kNoKeys, dbsize, "", "Counts the keys of the selected database."},
    {"flushdb", -1, kWrite | kExclusive, kSweeping, kNoKeys, flushdb, "[ASYNC|SYNC]",
     "Deletes every key of the selected database. Tables stay."},
    {"keys", 2, kReadOnly, kSweeping, kNoKeys, keys, "pattern", "Lists every key that matches a glob."},
    {"scan", -2, kReadOnly, acl::kKeyspace, kNoKeys, scan, "cursor [MATCH pattern] [COUNT count] [TYPE type]",
     "Lists keys a page at a time."},
    {"randomkey", 1, kReadOnly, acl::kKeyspace, kNoKeys, randomkey, "", "Returns the name of a random key."},
};

}  // namespace

CommandSpecs database_commands() { return kDatabaseCommands; }

}  // namespace cellar
