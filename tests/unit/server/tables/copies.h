#pragma once

#include "engine/catalog/background_jobs.h"
#include "engine/catalog/snapshot_iterator.h"
#include "tests/support/manual_time.h"
#include "tests/support/replica_engine.h"

namespace cellar::test {

// A primary, a copy that is fed its records and, after take_snapshot(), one that starts from a snapshot.
class Copies : EffectSink {
 public:
  Copies() { primary.session().context().set_sink(this); }

  // Runs commands on the primary. None may be refused.
  void run(std::initializer_list<std::string> lines) {
    for (const std::string& line : lines) {
      const Value reply = primary.call(split(line));
      if (reply.is_error()) FAIL(line << " gave " << reply.text);
    }
  }

  void take_snapshot() { load_snapshot_into(restored_.emplace(time)); }

  void load_snapshot_into(ReplicaEngine& copy) {
    context.hold(GlobalLock::kExclusive);
    while (!sweep_tables(context)) {
    }
    SnapshotIterator capture(context);
    context.release();
    copy.apply(capture.header());
    for (Buffer record; capture.next(record);) copy.apply(record.view());
  }

  void in_each(FunctionRef<void(Commander&)> check) {
    // The primary is last, since a read there can remove what has expired from all three.
    if (restored_) {
      INFO("in the copy made from a snapshot");
      check(restored_->local);
    }
    {
      INFO("in the copy made from records");
      check(replica.local);
    }
    check(primary);
  }

  void expect(const std::string& line, const std::string& reply) {
    CAPTURE(line);
    in_each([&](Commander& server) { CHECK(server(line) == reply); });
  }

  size_t logged_bytes() const { return logged_bytes_; }

  ManualTime time;
  ReplicaEngine replica{time};
  LocalSession primary{time};
  Context context{primary.server().engine(), this};  // for the primary's background work
  ReplicaEngine* also_feed = nullptr;

 private:
  Status reserve(size_t /*bytes*/) override { return {}; }
  void append(std::string_view record) override {
    logged_bytes_ += record.size();
    replica.apply(record);
    if (restored_) restored_->apply(record);
    if (also_feed != nullptr) also_feed->apply(record);
  }

  std::optional<ReplicaEngine> restored_;
  size_t logged_bytes_ = 0;
};

}  // namespace cellar::test
