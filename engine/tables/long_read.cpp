#include "engine/tables/long_read.h"

#include "engine/core/bucket_lock.h"

namespace cellar {
namespace {

// A read that has had to start this often is done in one slice, so that it ends.
constexpr int kMostStarts = 4;

TimeWindow overlap(TimeWindow a, TimeWindow b) { return {std::max(a.since, b.since), std::min(a.until, b.until)}; }

}  // namespace

// Merges the row as it is stored with what writers have kept.
class LongRead::Slice {
 public:
  Slice(LongRead& read, Context& context, const Query& query, Budget& budget, Consumer& consumer)
      : read_(read), context_(context), value_tests_(query.value_tests), budget_(budget), consumer_(consumer) {}

  // Returns whether the read has ended.
  bool run(const Table& table, const Bucket& bucket, const Row& row) {
    Arena arena;
    RangeSet rest = read_.columns_;
    if (const std::string_view from = arena.copy(read_.column_); !from.empty()) {
      rest.intersect(read_.shape_.columns_reversed ? KeyRange{"", just_after(from, arena)} : KeyRange{from});
    }
    Retention retention(table, row, read_.now_);
    for_each_column(bucket, row, rest, read_.shape_.columns_reversed, [&](const Column& column) {
      for (auto former = next_former(); former != end() && !read_.comes_before(column.name, former->first);
           former = next_former()) {
        const bool same = former->first == column.name;
        if (!read_former(former, same ? &column : nullptr)) return false;
        if (same) return true;
      }
      const Timestamp floor = retention.floor(column);
      if (floor > 0 && column.at(column.size() - 1).timestamp < floor) context_.saw_expired();
      Former unchanged{column.deadline, {floor}};
      return read_column(column.name, unchanged, &column);
    });
    while (state_ == kReading && next_former() != end()) read_former(next_former(), nullptr);
    return state_ != kPaused;
  }

 private:
  enum State : uint8_t { kReading, kPaused, kEnded };
  using FormerAt = decltype(formers_)::iterator;

  FormerAt end() const { return read_.formers_.end(); }
  FormerAt next_former() const {
    return read_.shape_.columns_reversed && !read_.formers_.empty() ? std::prev(end()) : read_.formers_.begin();
  }
  bool is_over() const { return budget_.is_spent() && read_.starts_ < kMostStarts; }

  // This and the next return whether to go on to another column.
  bool read_former(FormerAt former, const Column* stored) {
    if (!read_column(former->first, former->second, stored)) return false;
    read_.formers_.erase(former);
    return true;
  }

  bool read_column(std::string_view name, Former& former, const Column* stored) {
    if (name != read_.column_) {
      read_.unread_ = read_.window_;
      read_.taken_ = 0;
      read_.has_returned_ = false;
    }
    if (is_over()) {
      state_ = kPaused;
    } else {
      read_versions(name, former, stored);
    }
    if (state_ == kPaused) read_.column_ = name;
    if (state_ != kReading) return false;
    budget_.spend(Budget::kVisit);
    if (read_.taken_ == 0) {
      ++read_.skipped_;
    } else if (read_.has_returned_ && --read_.shape_.columns == 0) {
      state_ = kEnded;
    }
    return state_ == kReading;
  }

  void read_versions(std::string_view name, Former& former, const Column* stored) {
    TimeWindow& unread = read_.unread_;
    // These return whether to go on in the column.
    const auto offer = [&](Timestamp timestamp, std::optional<std::string_view> value) {
      if (timestamp < unread.since || timestamp >= unread.until) return true;
      read_.shape_.oldest_first ? unread.since = timestamp + 1 : unread.until = timestamp;
      if (!value) return true;
      const bool is_kept = value_tests_.empty() || all_accept(value_tests_, *value);
      is_kept ? void(read_.has_returned_ = true) : void(++read_.skipped_);
      if (is_kept && !consumer_.take({name, former.deadline, timestamp, *value})) state_ = kEnded;
      budget_.spend(Budget::kVisit + value->size());
      if (++read_.taken_ == read_.shape_.versions) return false;
      if (state_ == kReading && is_over()) state_ = kPaused;
      return state_ == kReading;
    };
    const auto offer_kept = [&](int64_t last) {
      auto& kept = former.versions;
      for (; !kept.empty() && kept.begin()->first <= last; kept.erase(kept.begin())) {
        if (!offer(read_.order_of(kept.begin()->first), kept.begin()->second)) return false;
      }
      return true;
    };
    bool wanted = true;
    if (stored != nullptr) {
      stored->for_each(overlap(unread, former.live), read_.shape_.oldest_first, [&](const Version& version) {
        // A kept version with the same timestamp goes first, and so leaves this one outside `unread`.
        return wanted = offer_kept(read_.order_of(version.timestamp)) && offer(version.timestamp, version.value());
      });
    }
    if (wanted) offer_kept(INT64_MAX);
  }

  LongRead& read_;
  Context& context_;
  std::span<const Predicate> value_tests_;
  Budget& budget_;
  Consumer& consumer_;
  State state_ = kReading;
};

bool LongRead::run_slice(Context& context, const Query& query, Budget& budget, Consumer& consumer) {
  const Table* table = context.find(table_name_);
  if (table == nullptr) {
    consumer.start();
    return true;
  }
  const RowKey at = table->locate(key_);
  Bucket& bucket = table->bucket(at);
  context.let_waiters_pass(bucket);
  const BucketLock lock(context, bucket);
  const Row* row = bucket.find(at);
  bool has_cells = true;
  if (must_start_ || table->handle() != table_ || table->alterations() != alterations_) {
    consumer.start();
    has_cells = start(context, *table, bucket, row, query);
    if (has_cells) consumer.look_at(RowView(context, *table, bucket, row));
  }
  if (has_cells && !Slice(*this, context, query, budget, consumer).run(*table, bucket, *row)) return false;
  std::erase_if(bucket.long_reads, [&](const auto& read) { return read.expired() || read.lock().get() == this; });
  return true;
}

// Returns whether the row is there and passes the tests.
bool LongRead::start(Context& context, const Table& table, Bucket& bucket, const Row* row, const Query& query) {
  table_ = table.handle();
  const auto is_this = [&](const auto& read) { return read.lock().get() == this; };
  if (std::none_of(bucket.long_reads.begin(), bucket.long_reads.end(), is_this))
    bucket.long_reads.push_back(weak_from_this());
  if (++starts_ == 1) columns_ = query.columns.copy(arena_);
  must_start_ = false;
  alterations_ = table.alterations();
  now_ = context.now();
  window_ = query.window;
  shape_ = query.shape;
  formers_.clear();
  column_.clear();
  skipped_ = 0;
  return row != nullptr && RowView(context, table, bucket, row).passes(query.predicates, query.window.until);
}

// One read's interest in the column that is being changed.
struct LongRead::Watch {
  std::shared_ptr<LongRead> read;
  Former& former;
  bool next_is_free;  // see Copying::named
};

// Returns null if the read has no more use for the column.
LongRead::Former* LongRead::keep_column(const Table& table, const Column& column) {
  if (must_start_ || !columns_.contains(column.name)) return nullptr;
  if (!column_.empty() && comes_before(column.name, column_)) return nullptr;
  const auto [entry, is_new] = formers_.try_emplace(std::string(column.name));
  Former& former = entry->second;
  if (is_new) {
    former.deadline = column.deadline;
    former.live = overlap(window_, {column.empty() ? kNoneLive : Retention(table, now_).floor(column)});
  }
  return &former;
}

// Copies the versions in the window, which are about to go, as far as the read can get among them.
void LongRead::keep_versions(Watch& watch, const Column& column, TimeWindow window, size_t& copied) {
  window = overlap(window, watch.former.live);
  if (column.name == column_) window = overlap(window, unread_);
  if (must_start_ || window.since >= window.until) return;
  auto& kept = watch.former.versions;
  uint64_t wanted = shape_.versions;
  column.for_each(window, shape_.oldest_first, [&](const Version& version) {
    const auto known = kept.find(order_of(version.timestamp));
    if (!std::exchange(watch.next_is_free, false)) {
      copied += Budget::kChange + (known == kept.end() ? version.length() : 0);
      must_start_ = copied > Budget::kMostBytes;
      if (must_start_) return false;
    }
    if (known == kept.end()) {
      kept.emplace(order_of(version.timestamp), version.value());
    } else if (!known->second) {
      kept.erase(known);  // it was added after the read's moment, and need be hidden no longer
      return true;
    }
    return --wanted > 0;
  });
}

void LongRead::change_column(const Table& table, const RowKey& at, Column& column, Copying& copying,
                             FunctionRef<void()> change) {
  const bool is_named = copying.named > 0;
  if (is_named) --copying.named;
  auto& reads = table.bucket(at).long_reads;
  std::erase_if(reads, [](const auto& read) { return read.expired(); });
  std::vector<Watch> watches;
  for (const auto& entry : reads) {
    std::shared_ptr<LongRead> read = entry.lock();
    Former* former = read != nullptr && read->key_ == at.key ? read->keep_column(table, column) : nullptr;
    if (former == nullptr) continue;
    if (!is_named && (copying.bytes += Budget::kChange) > Budget::kMostBytes) read->must_start_ = true;
    watches.push_back({std::move(read), *former, is_named});
  }
  const auto keep = [&](TimeWindow window, bool adds) {
    for (Watch& watch : watches) {
      watch.read->keep_versions(watch, column, window, copying.bytes);
      const TimeWindow live = overlap(window, watch.former.live);
      if (adds && live.since < live.until) watch.former.versions.try_emplace(watch.read->order_of(window.since));
    }
  };
  const Column::Watcher watcher(keep);
  column.watcher = &watcher;
  change();
  column.watcher = nullptr;
}

void LongRead::dismiss_all(Bucket& bucket, std::string_view key) {
  restart_all(bucket, key);
  std::erase_if(bucket.long_reads, [&](const auto& entry) {
    const std::shared_ptr<LongRead> read = entry.lock();
    return read == nullptr || read->key_ == key;
  });
}

void LongRead::restart_all(Bucket& bucket, std::string_view key) {
  for (const auto& entry : bucket.long_reads) {
    if (const std::shared_ptr<LongRead> read = entry.lock(); read != nullptr && read->key_ == key)
      read->must_start_ = true;
  }
}

}  // namespace cellar
