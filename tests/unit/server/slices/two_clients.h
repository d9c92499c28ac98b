#pragma once

#include "engine/catalog/apply.h"
#include "engine/catalog/background_jobs.h"
#include "engine/catalog/snapshot_iterator.h"
#include "tests/support/manual_time.h"
#include "tests/support/replica_engine.h"

namespace cellar::test {

// Two clients on one thread of a server with no background work, so that a test decides what happens between slices.
// The server's records are kept for a replica.
class TwoClients final : EffectSink {
 public:
  TwoClients() { slow.session().context().set_sink(this); }

  Engine& engine() { return slow.server().engine(); }

  // Runs a command as the other client. It must not be refused.
  Value run(const Request& request) {
    Value reply = other.call(request);
    if (reply.is_error()) FAIL(request[0] << " gave " << reply.text);
    return reply;
  }
  Value run(std::string_view line) { return run(split(line)); }

  // Runs a command as the slow client, and calls `between` before each slice but the first.
  Value in_slices(
      std::string_view line, const std::function<void()>& between = [] {}) {
    slices = 1;
    for (bool done = slow.start(split(line)); !done; ++slices) {
      between();
      done = slow.run_slice();
    }
    return slow.take_reply();
  }

  // Rows r0, r1 and so on, in table t.
  void fill(size_t rows, const std::string& column, const std::function<std::string(size_t)>& value) {
    for (size_t i = 0; i < rows; ++i) run({"CPUT", "t", "r" + std::to_string(i), column, value(i)});
    run("CCOUNT t");  // new rows join the buckets' order lazily, which would change the table's size later
  }
  // Columns f:100000, f:100001 and so on, at timestamp 1.
  void fill_row(const std::string& row, size_t columns, const std::string& value) {
    for (size_t i = 0; i < columns;) {
      Request put = {"CPUT", "t", row, "TS", "1"};
      for (; i < columns && put.size() < 2000; ++i) put.insert(put.end(), {column_name(i), value});
      run(put);
    }
  }
  static std::string column_name(size_t number) { return "f:" + std::to_string(100000 + number); }

  void feed(ReplicaEngine& replica) {
    for (const std::string& record : std::exchange(records_, {})) replica.apply(record);
  }

  ManualTime time;
  LocalSession slow{time};
  LocalSession other{slow.server()};
  size_t slices = 0;  // of the last in_slices()

 private:
  Status reserve(size_t /*bytes*/) override { return {}; }
  void append(std::string_view record) override { records_.emplace_back(record); }

  std::vector<std::string> records_;
};

// Loads a snapshot of one engine into another, as a full sync does.
inline void copy_engine(Engine& from, Engine& to) {
  Context source(from);
  source.hold(GlobalLock::kExclusive);
  SnapshotIterator capture(source);
  source.release();
  Context target(to);
  target.hold(GlobalLock::kExclusive);
  must(apply_record(target, capture.header()));
  for (Buffer record; capture.next(record);) must(apply_record(target, record.view()));
}

// Runs background work until it returns true.
inline void finish(Engine& engine, const std::function<bool(Context&)>& work) {
  Context context(engine);
  context.hold(GlobalLock::kShared);
  while (!work(context)) {
  }
}

}  // namespace cellar::test
