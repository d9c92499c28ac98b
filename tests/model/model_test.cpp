#include "database/timekeeper.h"
#include "engine/catalog/alterations.h"
#include "engine/catalog/background_jobs.h"
#include "engine/catalog/row_moves.h"
#include "engine/catalog/snapshot_iterator.h"
#include "tests/model/agreement.h"
#include "tests/model/generator.h"
#include "tests/support/manual_time.h"
#include "tests/support/replica_engine.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

using model::Model;

// The real command layer, the model, and two copies, all given the same history.
class Trial final : EffectSink {
 public:
  Trial(const model::Profile& profile, uint64_t start) : random_(start), generator_(random_, profile, model_) {
    real_.session().context().set_sink(this);
    run(generator_.create("main"));
  }

  void step() {
    if (random_.percent(10))
      advance(random_.percent(10) ? random_.between(1, 4) * kMicrosPerSecond : random_.between(1, 3000));
    if (random_.below(100) == 0) step_system_clock();
    if (random_.percent(20)) check_clock();
    const Request words = generator_.next();
    INFO(shown(words));
    words[1] == "ALTER" && random_.percent(50) ? alter_without_sweep(words) : run(words);

    context_.hold(GlobalLock::kShared);
    if (random_.percent(3)) expiry_.run_slice(context_);
    if (random_.percent(1)) sweep_tables(context_);
    context_.release();
    if (random_.percent(2)) move_some_rows(random_.percent(50) ? real_.server().engine() : replica_.engine());
    if (capture_ ? random_.percent(30) : random_.percent(1)) continue_snapshot();
    if (random_.below(150) == 0) compare_all();
  }

  void compare_all() {
    require_same_data(real_, model_);
    INFO("in the copy made from records");
    require_same_data(replica_.local, model_);
  }

  // Gives everything a deadline, and leaves its removal to the ActiveExpiry.
  void expire_everything() {
    while (capture_) continue_snapshot();
    for (const auto tables = model_.tables(); const auto& [name, table] : tables) {
      for (const auto& [key, row] : table.rows) run({"CEXPIRE", name, key, "EX", "1"});
    }
    advance(100 * kMicrosPerSecond);
    for (Engine* engine : {&real_.server().engine(), &replica_.local.server().engine()}) {
      Context context(*engine, this);
      context.hold(GlobalLock::kShared);
      for (ActiveExpiry expiry; !sweep_tables(context) || !expiry.run_slice(context);) {
      }
      for (const auto& [name, table] : engine->tables()) {
        for (const Bucket& bucket : table->buckets()) {
          const size_t left = bucket.index.size() + bucket.order.size() + bucket.usage.cells + bucket.usage.bytes;
          if (left != 0)
            FAIL(bucket.index.size() << " rows and " << bucket.usage.bytes
                                     << " bytes are left; primary: " << engine->removes_expired);
        }
      }
    }
    SUCCEED();
  }

 private:
  Status reserve(size_t /*bytes*/) override { return {}; }
  void append(std::string_view record) override {
    replica_.apply(record);
    if (capture_) since_capture_.emplace_back(record);
  }

  void advance(int64_t micros) {
    time_.advance(micros);
    model_.advance(micros);
    if (random_.percent(2)) {
      compare_all();
      time_.step_wall(-kMicrosPerSecond);
    }
  }

  // Steps are mostly small enough to leave some data alive, and keep the system clock within days of the start.
  void step_system_clock() {
    const int64_t size = kMicrosPerSecond * (random_.percent(20) ? random_.between(1, 86400) : random_.between(1, 90));
    time_.step_wall(random_.percent(65) ? -size : size);
    model_.advance(std::max<int64_t>(time_.wall() - model_.now(), 0));
  }

  // What the server's background thread does.
  void check_clock() {
    context_.hold(GlobalLock::kExclusive);
    must(timekeeper_.check(context_));
    context_.release();
    if (model_.now() - time_.wall() <= 60 * kMicrosPerSecond) return;
    model_.advance(time_.wall() - model_.now());
    last_stamps_.clear();
    highest_stamp_ = std::min(highest_stamp_, model_.now());
    if (random_.percent(30)) compare_all();
  }

  void run(const Request& words) {
    if (words[0] == "CAGG") return require_same_groups(real_.call(words), model_.run(words));
    const std::string reply = words[0] == "CSCAN" ? scan_pages(real_, words) : call(words);
    require_same(reply, model_.run(words, [&](int64_t newest) { return adopt_stamp(words, reply, newest); }));
    if (words[0] == "CTABLE" && words[1] != "ALTER") last_stamps_.clear();
  }

  // Some commands on one row go in a transaction, which must have worked out their bucket.
  std::string call(const Request& words) {
    const Command* command = find_command(words[0]);
    if (command == nullptr || !command->has(kOneRow) || !random_.percent(15)) return real_.call(words).raw;
    real_("MULTI");
    real_.call(words);
    const std::string replies = real_.call({"EXEC"}).raw;
    return replies.starts_with("*1\r\n") ? replies.substr(4) : replies;
  }

  // Checks the timestamp that the server chose for a write.
  int64_t adopt_stamp(const Request& words, const std::string& reply, int64_t newest) {
    if (reply[0] == '-' || reply == "$-1\r\n") FAIL("a good write got " << reply);
    int64_t stamp = 0;
    if (words[0] == "CPUT" || words[0] == "CMUTATE") {
      stamp = std::stoll(reply.substr(reply.find(':') + 1));
    } else if (const Value cells = real_.call({"CGET", words[1], words[2], words[3]}); !cells.elements.empty()) {
      stamp = cells[0][1].integer();
    } else {
      // Its deadline had already passed, which the next comparison confirms.
      highest_stamp_ = std::max(highest_stamp_ + 1, model_.now());
      return highest_stamp_;
    }
    int64_t& last = last_stamps_[{words[1], words[2]}];
    const int64_t least = std::max({model_.now(), last + 1, newest + 1});
    const int64_t most = std::max({model_.now(), highest_stamp_ + 1, newest + 1});
    if (stamp < least || stamp > most) FAIL("timestamp " << stamp << " is not between " << least << " and " << most);
    if (stamp > newest + 1) last = stamp;
    if (stamp <= std::max(model_.now(), highest_stamp_ + 1)) highest_stamp_ = std::max(highest_stamp_, stamp);
    return stamp;
  }

  // Leaves the engine as other clients find it while an ALTER is under way.
  void alter_without_sweep(const Request& words) {
    if (model_.run(words) == model::kError) return require_same(real_.call(words).raw, std::string(model::kError));
    context_.hold(GlobalLock::kExclusive);
    while (!sweep_tables(context_)) {
    }
    const model::Table& wanted = model_.tables().at(words[2]);
    Table& table = *context_.engine().find(words[2]);
    Schema schema = table.schema();
    schema.strict = wanted.strict;
    schema.cache = wanted.cache;
    if (random_.percent(50)) {
      schema.buckets = random_.one_of({1, 3, 16, 100});
      schema.salt = random_.percent(50) ? Salt() : Salt{Salt::Kind::kPrefix, 1 + random_.below(8), ""};
    }
    schema.families.clear();
    for (const auto& [name, family] : wanted.families) {
      const uint64_t versions = family.versions == INT64_MAX ? Family::kAllVersions : family.versions;
      schema.set({name, versions, static_cast<uint64_t>(family.min_versions), family.ttl, family.compress});
    }
    alter_table(context_, table, std::move(schema));
    context_.release();
  }

  // The least step of each change of salt that is under way.
  static void move_some_rows(Engine& engine) {
    Context context(engine);
    context.hold(GlobalLock::kExclusive);
    for (const auto& [name, table] : engine.tables()) {
      Budget budget;
      budget.spend(Budget::kMostBytes - 1);
      move_rows(context, *table, budget);
    }
  }

  void continue_snapshot() {
    if (!capture_) {
      context_.hold(GlobalLock::kExclusive);
      capture_.emplace(context_);
      context_.release();
      restored_.emplace(time_).apply(capture_->header());
    } else if (Buffer record; capture_->next(record)) {
      restored_->apply(record.view());
    } else {
      capture_.reset();
      for (const std::string& later : std::exchange(since_capture_, {})) restored_->apply(later);
      INFO("in the copy made from a capture");
      require_same_data(restored_->local, model_);
    }
  }

  ManualTime time_;
  Random random_;
  Model model_{ManualTime::kStart};
  model::Generator generator_;
  ReplicaEngine replica_{time_};
  std::optional<ReplicaEngine> restored_;
  std::vector<std::string> since_capture_;
  LocalSession real_{time_};
  Context context_{real_.server().engine(), this};
  ActiveExpiry expiry_;
  Timekeeper timekeeper_{0, [](std::string_view /*line*/) {}};
  std::optional<SnapshotIterator> capture_;
  std::map<std::pair<std::string, std::string>, int64_t> last_stamps_;
  int64_t highest_stamp_ = 0;
};

void try_profile(const model::Profile& profile, int trials, int steps) {
  for (int i = 0; i < trials; ++i) {
    const uint64_t start = seed(100) + i;
    CAPTURE(start);
    Trial trial(profile, start);
    for (int step = 0; step < steps; ++step) {
      CAPTURE(step);
      trial.step();
    }
    trial.compare_all();
    trial.expire_everything();
  }
}

TEST_CASE("a dropped family stays gone when a write adds it again before the sweep has finished") {
  ManualTime time;
  LocalSession local(time);
  local("CPUT t old f:a 1 g:a 1 TS 1");
  {
    Context context(local.server().engine());
    context.hold(GlobalLock::kExclusive);
    Table& table = *context.engine().find("t");
    alter_table(context, table, must(SchemaChange{.dropped = {"g"}}.applied_to(table.schema())));
  }
  local("CPUT t new g:a 2");
  CHECK(local("CGET t old") == R"([["f:a", 1, "1"]])");
}

TEST_CASE("random commands on small rows agree with the model") {
  try_profile({.rows = 60, .qualifiers = 4, .most_values = 3, .large_values = 2, .removals = 12}, 5, 1500);
}

TEST_CASE("random commands on more rows than move to a new salt in one step agree with the model") {
  try_profile({.rows = 600, .qualifiers = 3, .most_values = 2, .large_values = 1, .removals = 3}, 2, 2500);
}

TEST_CASE("random commands on rows of many columns agree with the model") {
  try_profile({.rows = 4, .qualifiers = 400, .most_values = 50, .large_values = 1, .removals = 8}, 2, 1000);
}

TEST_CASE("random commands on more column names than a bucket interns agree with the model") {
  try_profile({.rows = 60, .qualifiers = 2000, .most_values = 10, .large_values = 0, .removals = 6, .one_bucket = true},
              1, 1200);
}

TEST_CASE("random commands on large values agree with the model") {
  try_profile({.rows = 8, .qualifiers = 12, .most_values = 8, .large_values = 50, .removals = 10}, 4, 1200);
}

TEST_CASE("random commands on long histories agree with the model") {
  try_profile({.rows = 2, .qualifiers = 2, .most_values = 4, .large_values = 2, .removals = 2, .long_histories = true},
              4, 2000);
}

}  // namespace
}  // namespace cellar::test
