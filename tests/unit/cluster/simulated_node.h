#pragma once

#include <deque>

#include "cluster/shard_agent.h"
#include "server/replication/in_sync_set.h"
#include "tests/unit/cluster/world.h"

namespace cellar::test::simulation {

// Runs the real ShardAgent, InSyncSet and rules of a move, as the server does, with a log that is a vector.
class SimulatedNode {
 public:
  SimulatedNode(World& world, std::deque<SimulatedNode>& all, size_t number, size_t shard);

  static std::string id_of(size_t number) { return std::to_string(number); }
  size_t shard() const { return shard_; }
  bool is_running() const { return process_.has_value(); }
  bool is_intact() const { return is_intact_; }

  void start();
  void crash() { process_.reset(); }
  void cut_power();
  // It hands its shard over if it can. That lasts until it is started again.
  void begin_to_stop();
  void sync() { synced_ = log_.size(); }

  void tick();
  // A client's request, which may get no reply.
  void request(size_t slot, bool writes);

  int64_t paused_until = 0;

 private:
  using Agent = cluster::ShardAgent;
  using Entry = std::array<List, kSlots>;  // what each slot holds after it
  using Log = std::vector<Entry>;

  struct Waiting {
    Sequence end;
    std::function<void()> reply;
  };

  // All that a crash loses.
  struct Process {
    std::string run;
    Agent agent;
    InSyncSet replicas{true};
    std::vector<std::function<void()>> unread = {};  // during a pause
    int64_t read_at = INT64_MIN / 2;
    int64_t busy_until = 0;  // with a swap
    int64_t beat_at = 0;
    bool is_stopping = false;

    Agent::Plan plan = {};
    uint64_t epoch = 0;  // that it leads or follows
    View installed = {};
    std::vector<Waiting> waiting = {};
    std::set<InSyncSet::Link> links = {};

    InSyncSet::Link link = 0;  // to its primary
    bool is_linked = false;
    int64_t pull_at = 0;

    Revision move = 0;  // the last that it has begun as the source
    int64_t move_began = 0;
    bool is_sent = false;
  };

  // Clocks differ, and run at slightly different speeds.
  int64_t now() const { return clock_offset_ + world_.now + world_.now * clock_drift_ / 100; }
  Sequence log_end() const { return log_.size(); }
  bool leads() const { return process_->plan.role >= Agent::kLeading; }
  const ShardRecord& record() const { return view_->shards[shard_]; }
  SimulatedNode& node_named(const std::string& id) const { return all_[std::stoul(id)]; }
  // `work` runs only in the process that is running now, and not during a pause.
  std::function<void()> in_this_process(std::function<void()> work);
  void send(SimulatedNode& to, std::function<void()> work);
  void once_confirmed(std::function<void()> reply) { process_->waiting.push_back({log_end(), std::move(reply)}); }

  void read_records();
  void propose(const Records& changed);
  void step();
  void take_role(const Agent::Plan& plan);
  void beat();
  void pull();
  void serve_pull(SimulatedNode& replica, InSyncSet::Link link, uint64_t epoch, const Log& theirs);
  void release_replies();
  bool holds(size_t slot) const;
  bool is_open(const Records& records, Revision move) const;
  void go_on_with_move();
  void take_rows(SimulatedNode& source, Revision move, size_t slot, List list);

  World& world_;
  std::deque<SimulatedNode>& all_;
  const size_t number_;
  const size_t shard_;
  const int64_t clock_offset_;
  const int64_t clock_drift_;  // in percent
  // These are in its folder.
  Log log_ = {{}};
  size_t synced_ = 1;
  bool is_intact_ = true;
  View view_;

  std::optional<Process> process_;
  uint64_t runs_ = 0;
};

}  // namespace cellar::test::simulation
