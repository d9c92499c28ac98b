#include <cellar/v1/table.h>

#include <future>

#include "embed/core.h"
#include "engine/tables/column_name.h"

// Reading a table's history.
namespace cellar::v1 {
namespace {

Change public_change(const cellar::Change& change) {
  Change made{static_cast<Change::Kind>(change.kind), std::string(change.row)};
  for (const auto& [column, value] : change.cells)
    made.cells.push_back({written_name(column), change.timestamp, std::string(value)});
  return made;
}

}  // namespace

ChangePage Table::changes(std::string_view position, const ChangeOptions& options) const {
  using std::chrono::milliseconds;
  if (options.most == 0 || options.wait < milliseconds(0)) {
    detail::raise(error("`most` is at least 1, and `wait` is not negative"));
  }
  std::optional<int64_t> wait;
  if (options.wait > milliseconds(0)) {
    wait = std::min<int64_t>(options.wait.count(), kNever / kMicrosPerMilli) * kMicrosPerMilli;
  }

  // The wait is outside any Call, so that it does not hold up close(), which ends it.
  const auto answered = std::make_shared<std::promise<void>>();
  std::shared_ptr<FeedRequest> request;
  detail::Call(core_).run({Access::kRead}, [&](Context& /*context*/) -> Status {
    ChangeFeed& feed = core_->store().feed();
    const FeedPosition from = CELLAR_TRY(feed.position(name_, position));
    request = std::make_shared<FeedRequest>(name_, from, options.most, wait, [answered] { answered->set_value(); });
    feed.submit(request);
    return {};
  });
  answered->get_future().wait();
  Result<cellar::ChangePage> answer = *request->take_answer();

  // Another thread may still be waiting for one of these changes to become durable.
  detail::Call(core_).run({Access::kRead}, [](Context& /*context*/) { return Status(); });
  const cellar::ChangePage page = detail::or_throw(std::move(answer));
  ChangePage made{page.after.text(name_)};
  page.for_each([&](const cellar::Change& change) { made.changes.push_back(public_change(change)); });
  return made;
}

}  // namespace cellar::v1
