#include "server/replication/failover.h"

#include <algorithm>

#include "server/replication/replication.h"

namespace cellar {
namespace {

Address address_of(const Replica& replica) { return {replica.host, replica.port}; }

std::optional<Replica> replica_at(const std::vector<Replica>& replicas, const Address& address) {
  const auto is_there = [&](const Replica& replica) { return address_of(replica) == address; };
  const auto found = std::find_if(replicas.begin(), replicas.end(), is_there);
  return found != replicas.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace

Failover::Failover(Node& node) : node_(node), thread_([this] { run(); }) {}

void Failover::stop() {
  stopping_ = true;
  set_plan(std::nullopt);
  if (thread_.joinable()) thread_.join();
}

void Failover::set_plan(std::optional<Plan> plan) {
  const ScopedLock lock(mutex_);
  state_ = plan ? kWaitingForSync : kNone;
  plan_ = std::move(plan);
  link_.interrupt();
}

Status Failover::start(const Plan& plan) {
  Replication& replication = node_.service<Replication>();
  const std::vector<Replica> replicas = replication.replicas().list();
  if (state_ != kNone) return error("FAILOVER already in progress.");
  if (replication.is_replica()) return error("FAILOVER is not valid when server is a replica.");
  if (node_.is_embedded()) return error("an embedded database cannot be a replica");
  if (replicas.empty()) return error("FAILOVER requires connected replicas.");
  if (plan.is_forced && (plan.timeout_millis == 0 || !plan.target.is_set())) {
    return error("FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  if (plan.target.is_set()) {
    const std::optional<Replica> target = replica_at(replicas, plan.target);
    if (!target) return error("FAILOVER target HOST and PORT is not a replica.");
    if (!target->online) return error("FAILOVER target replica is not online.");
  }
  node_.pause.hold_writes();
  set_plan(plan);
  log(LogLevel::kNotice, "failing over to {}", plan.target.is_set() ? plan.target.name() : "any replica");
  return {};
}

Status Failover::abort() {
  if (state_ == kNone) return error("No failover in progress.");
  log(LogLevel::kWarning, "the failover is aborted{}",
      state_ == kInProgress ? "; if its target has become a primary already, there are now two" : "");
  end();
  return {};
}

void Failover::end() {
  set_plan(std::nullopt);
  node_.pause.release_writes();
}

Result<Replica> Failover::wait_for_successor(const Plan& plan) {
  Replication& replication = node_.service<Replication>();
  const int64_t started = node_.time().elapsed();
  for (; !link_.is_interrupted(); link_.sleep(1)) {
    const Sequence end = node_.store().log_end();
    const std::vector<Replica> replicas = replication.replicas().list();
    // A write whose reply is still waiting for another replica would get an error from the change of role.
    if (replication.sync().ask([&](const InSyncSet& set) { return set.confirmed() >= end; })) {
      for (const Replica& replica : replicas) {
        if (replica.acknowledged >= end && (!plan.target.is_set() || address_of(replica) == plan.target))
          return replica;
      }
    }
    if (plan.timeout_millis > 0 && (node_.time().elapsed() - started) / kMicrosPerMilli >= plan.timeout_millis) {
      const std::optional<Replica> target = replica_at(replicas, plan.target);
      if (plan.is_forced && target) return *target;
      break;
    }
  }
  return error("no replica caught up in time");
}

Status Failover::promote(const Replica& successor) {
  constexpr uint64_t kRetryMillis = 200;
  for (bool may_have_led = false; !link_.is_interrupted(); link_.sleep(kRetryMillis)) {
    const std::shared_ptr<const Config> config = node_.config();
    link_.connect(Link::options_for(*config, address_of(successor)));
    Status outcome = link_.log_in(*config);
    // Any answer to this shows that the server can be reached, while giving up is still safe.
    if (outcome) outcome = link_.call({"PING"}).status();
    if (!link_.has_failed()) {
      outcome = link_.call({"CSYNC", "TAKEOVER", successor.run_id}).status();
      if (outcome) return {};
      may_have_led |= link_.has_failed();
    }
    // Without an answer it may be a primary, so writes stay held back until it answers or FAILOVER ABORT is run.
    if (!may_have_led) return error("{} did not take over: {}", address_of(successor).name(), outcome.message());
  }
  return error("it was called off");
}

void Failover::run() {
  for (;;) {
    ScopedLock lock(mutex_);
    link_.resume();
    const std::optional<Plan> plan = plan_;
    lock.unlock();
    if (stopping_) return;
    if (!plan) {
      link_.sleep(0);
      continue;
    }

    const Result<Replica> successor = wait_for_successor(*plan);
    State waiting = kWaitingForSync;
    if (successor && !link_.is_interrupted()) state_.compare_exchange_strong(waiting, kInProgress);
    Status outcome = successor ? promote(*successor) : successor.status();
    link_.disconnect();

    Context context(node_.engine());
    context.hold(GlobalLock::kExclusive);
    if (link_.is_interrupted()) continue;
    end();
    if (outcome) outcome = node_.service<Replication>().change_primary(address_of(*successor));
    if (!outcome) log(LogLevel::kWarning, "the failover is aborted: {}", outcome.message());
  }
}

}  // namespace cellar
