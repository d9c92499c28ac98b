#include "database/change_feed.h"

#include "base/text.h"

namespace cellar {
namespace {

constexpr auto kLookEvery = std::chrono::milliseconds(2);

Status feed_closed() { return error("the store is closing"); }

}  // namespace

FeedRequest::FeedRequest(std::string table, FeedPosition from, size_t most, std::optional<int64_t> wait_micros,
                         std::function<void()> on_answer)
    : table_(std::move(table)), from_(from), most_(most), wait_micros_(wait_micros), on_answer_(std::move(on_answer)) {
  // NOW alone only asks for a position.
  if (!wait_micros && std::holds_alternative<FeedPosition::Local>(from.place)) most_ = 0;
}

std::optional<Result<ChangePage>> FeedRequest::take_answer() {
  const ScopedLock lock(mutex_);
  return std::exchange(answer_, std::nullopt);
}

void FeedRequest::abandon() {
  const ScopedLock lock(mutex_);
  on_answer_ = nullptr;
}

bool FeedRequest::is_abandoned() {
  const ScopedLock lock(mutex_);
  return !on_answer_;
}

void FeedRequest::answer(Result<ChangePage> page) {
  const ScopedLock lock(mutex_);
  answer_.emplace(std::move(page));
  if (on_answer_) on_answer_();
}

Result<FeedPosition> ChangeFeed::position(std::string_view table, std::string_view text) const {
  CELLAR_TRY(check_table_name(table));
  if (same_word(text, "START")) return FeedPosition{FeedPosition::Oldest()};
  if (same_word(text, "NOW")) return FeedPosition{FeedPosition::Local{storage_.wal.next()}};
  return FeedPosition{CELLAR_TRY(FeedPosition::Token::parse(text, table))};
}

void ChangeFeed::submit(std::shared_ptr<FeedRequest> request) {
  const int64_t now = storage_.elapsed();
  if (request->wait_micros_ != 0) request->deadline_ = now + std::min(request->wait_micros_.value_or(0), kNever - now);
  const ScopedLock lock(mutex_);
  if (stopping_) return request->answer(feed_closed());
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  arrived_.push_back(std::move(request));
  arrival_.notify_one();
}

void ChangeFeed::stop() {
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  arrival_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void ChangeFeed::run() {
  std::list<std::shared_ptr<FeedRequest>> open;
  for (;;) {
    {
      const ScopedLock lock(mutex_);
      const auto has_news = [&]() REQUIRES(mutex_) { return stopping_ || !arrived_.empty(); };
      open.empty() ? arrival_.wait(mutex_, has_news) : void(arrival_.wait_for(mutex_, kLookEvery, has_news));
      open.splice(open.end(), arrived_);
      if (stopping_) break;
    }
    open.remove_if([&](const auto& request) { return request->is_abandoned() || serve(*request); });
  }
  for (const auto& request : open) request->answer(feed_closed());
}

bool ChangeFeed::serve(FeedRequest& request) {
  const Sequence end = storage_.wal.next();
  const bool is_due = storage_.elapsed() >= request.deadline_;
  if (!is_due && request.read_to_ == end) return false;
  const bool was_replacing = storage_.phase == Storage::kReplacing;
  Result<ChangePage> page = storage_.archive.read_changes(request.table_, request.from_, request.most_);
  // Only once a full sync has ended is it known whether the position still holds.
  if (!page && (was_replacing || storage_.phase == Storage::kReplacing)) {
    request.read_to_.reset();
    if (!is_due) return false;
    page = Status("LOADING", "a full sync is replacing the data");
  }
  // Its changes are not being recorded, which must not look like a table at rest.
  if (page && page->size() == 0 && page->is_name_vacant && has_table_without_history(request.table_)) {
    page = no_history(request.table_);
  }
  if (!page || page->size() > 0 || is_due) {
    request.answer(std::move(page));
    return true;
  }
  request.from_.place = page->after;
  request.read_to_ = end;
  return false;
}

bool ChangeFeed::has_table_without_history(std::string_view name) const {
  Context context(storage_.engine);
  const Table* table = context.hold(GlobalLock::kShared, true) ? context.find(name) : nullptr;
  return table != nullptr && table->schema().history_seconds == 0;
}

}  // namespace cellar
