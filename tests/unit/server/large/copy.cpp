#include "tests/unit/server/large/copy.h"

#include <algorithm>

#include "engine/catalog/apply.h"
#include "engine/tables/row_view.h"

namespace cellar::test {
namespace {

// Hashes and sets come in no fixed order.
std::string sorted_text(const Value& reply, size_t width) {
  std::vector<std::string> items(reply.elements.size() / width);
  for (size_t i = 0; i < reply.elements.size(); ++i) items[i / width] += reply[i].text + "\n";
  std::sort(items.begin(), items.end());
  std::string text;
  for (const std::string& item : items) text += item;
  return text;
}

std::string value_of(LocalSession& client, const std::string& key) {
  const std::string type = client.call({"TYPE", key}).text;
  if (type == "string") return client.call({"GET", key}).raw;
  if (type == "list") return client.call({"LRANGE", key, "0", "-1"}).raw;
  if (type == "zset") return client.call({"ZRANGE", key, "0", "-1", "WITHSCORES"}).raw;
  if (type == "stream") return client.call({"XINFO", "STREAM", key, "FULL", "COUNT", "0"}).raw;
  if (type == "set") return sorted_text(client.call({"SMEMBERS", key}), 1);
  Value fields = client.call({"HGETALL", key});
  Request read = {"HPEXPIRETIME", key, "FIELDS", std::to_string(fields.elements.size() / 2)};
  for (size_t i = 0; i < fields.elements.size(); i += 2) read.push_back(fields[i].text);
  const Value deadlines = client.call(read);
  for (size_t i = 0; i < deadlines.elements.size(); ++i) fields.elements[2 * i + 1].text += deadlines[i].text;
  return sorted_text(fields, 2);
}

// No command shows which versions were written as temporary, so this reads the row itself.
void add_row(const Table& table, const Bucket& bucket, const Row& row, Timestamp now, Contents& contents) {
  Retention retention(table, row, now);
  std::string text;
  for_each_column(bucket, row, all_columns(), false, [&](const Column& column) {
    column.for_each({retention.floor(column)}, false, [&](const Version& version) {
      text += fmt::format("{} {} {} {} {}\n", column.name, column.deadline, column.temporary_since, version.timestamp,
                          version.value());
      return true;
    });
    return true;
  });
  if (!text.empty()) contents[fmt::format("{} {}", table.name(), row.key())] = text;
}

}  // namespace

Contents contents_of(LocalSession& client) {
  Contents contents;
  for (const std::string database : {"1", "0"}) {
    client.call({"SELECT", database});
    for (const Value& key : client.call({"KEYS", "*"}).elements) {
      const std::string name = database + " " + key.text;
      contents[name] = value_of(client, key.text);
      contents[name + " deadline"] = client.call({"PEXPIRETIME", key.text}).raw;
    }
  }
  const Timestamp now = client.server().engine().clock().now();
  for (const auto& named : client.server().engine().tables()) {
    const Table& table = *named.second;
    for (const Bucket& bucket : table.buckets()) {
      bucket.index.for_each([&](const Row* row) { add_row(table, bucket, *row, now, contents); });
    }
  }
  return contents;
}

void require_same(const Contents& found, const Contents& expected) {
  for (const auto& [name, value] : expected) {
    CAPTURE(name);
    REQUIRE(found.contains(name));
    const std::string& other = found.at(name);
    const auto at = static_cast<size_t>(std::ranges::mismatch(value, other).in1 - value.begin());
    CAPTURE(at);
    REQUIRE(other.substr(at, 80) == value.substr(at, 80));
  }
  REQUIRE(found.size() == expected.size());
}

SteppedSnapshot::SteppedSnapshot(LocalSession& client) {
  Context context(client.server().engine());
  context.hold(GlobalLock::kExclusive);
  snapshot_.emplace(context);
}

bool SteppedSnapshot::step() {
  Buffer record;
  if (!snapshot_->next(record)) return false;
  records_[must(RecordHeader::of(record.view())).bucket].emplace_back(record.view());
  largest_record_ = std::max(largest_record_, record.size());
  bytes_ += record.size();
  return true;
}

void SteppedSnapshot::finish() {
  while (step()) {
  }
}

void SteppedSnapshot::load_into(LocalSession& copy, Random& random) const {
  Context context(copy.server().engine());
  context.hold(GlobalLock::kExclusive);
  must(apply_record(context, snapshot_->header()));
  for (auto left = records_; !left.empty();) {
    const auto chosen = std::next(left.begin(), static_cast<ptrdiff_t>(random.below(left.size())));
    must(apply_record(context, chosen->second.front()));
    chosen->second.pop_front();
    if (chosen->second.empty()) left.erase(chosen);
  }
  erase_unfinished_rows(context);
}

Value Local::run(const Request& request) {
  Value reply = client.call(request);
  if (reply.is_error()) FAIL(request[0] << ": " << reply.text);
  return reply;
}

void Local::fill(const Request& start, size_t count, FunctionRef<void(size_t, Request&)> add) {
  for (size_t i = 0; i < count;) {
    Request request = start;
    for (const size_t end = std::min(count, i + 500); i < end; ++i) add(i, request);
    run(request);
  }
}

void require_loads_to(SteppedSnapshot& snapshot, const Contents& expected, Random& random) {
  snapshot.finish();
  Local copy;
  snapshot.load_into(copy.client, random);
  require_same(contents_of(copy.client), expected);
}

}  // namespace cellar::test
