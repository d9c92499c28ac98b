#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>

#include "base/limits.h"
#include "base/number.h"
#include "base/version.h"
#include "database/store.h"
#include "server/acl/acl_log.h"
#include "server/acl/user.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/core/client_memory.h"
#include "server/core/session.h"
#include "server/metrics/command_metrics.h"
#include "server/metrics/command_times.h"
#include "server/metrics/diagnostics.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/scripting/functions.h"
#include "server/scripting/scripts.h"
#include "server/tracking/tracking.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

class Fields {
 public:
  template <typename Value>
  void add(std::string_view name, const Value& value) {
    text += fmt::format("{}:{}\r\n", name, value);
  }
  // Also as text such as 1.50M, under the name with _human added.
  void add_bytes(std::string_view name, size_t bytes) {
    add(name, bytes);
    auto scaled = static_cast<double>(bytes);
    const char* unit = "BKMGTPE";
    for (; scaled >= 1024; scaled /= 1024) ++unit;
    text += fmt::format("{}_human:{:.{}f}{}\r\n", name, scaled, *unit == 'B' ? 0 : 2, *unit);
  }
  void add_ratio(std::string_view name, size_t part, size_t whole) {
    add(name, fmt::format("{:.2f}", static_cast<double>(part) / static_cast<double>(std::max<size_t>(whole, 1))));
  }

  std::string text;
};

uint64_t total(const Node& node, Counter WorkerStats::*counter) {
  uint64_t sum = 0;
  for (const auto& worker : node.workers()) sum += (worker->stats.*counter).get();
  return sum;
}

uint64_t total(const Node& node, Counter CommandMetrics::*counter) {
  uint64_t sum = 0;
  for (const auto& worker : node.workers()) sum += (CommandMetrics::of(*worker).*counter).get();
  return sum;
}

void server_section(Session& session, Fields& fields) {
  fields.add("redis_version", kRedisVersion);
  fields.add("cellar_version", version());
  fields.add("redis_mode", session.config().is_clustered() ? "cluster" : "standalone");
  uv_utsname_t system = {};
  uv_os_uname(&system);
  fields.add("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  fields.add("arch_bits", 8 * sizeof(void*));
  fields.add("process_id", getpid());
  fields.add("run_id", session.node().run_id());
  fields.add("tcp_port", session.config().port != 0 ? session.config().port : session.config().tls_port);
  fields.add("server_time_usec", session.context().now());
  fields.add("uptime_in_seconds", session.node().uptime_seconds());
  fields.add("uptime_in_days", session.node().uptime_seconds() / 86400);
  fields.add("threads", session.config().threads);
  fields.add("config_file", printable(session.config().file, PATH_MAX));
}

void clients_section(Session& session, Fields& fields) {
  fields.add("connected_clients", session.node().clients.load());
  fields.add("maxclients", session.config().max_clients);
  fields.add("blocked_clients", session.service<Waiters>().size());
  fields.add("tracking_clients", session.service<Tracking>().clients());
  fields.add("pubsub_clients", session.service<PubSub>().clients());
  fields.add("watching_clients", session.service<Watches>().clients());
}

void memory_section(Session& session, Fields& fields) {
  size_t resident = 0;
  uv_resident_set_memory(&resident);
  const size_t used = session.engine().memory();
  const Scripts& scripts = session.service<Scripts>();
  fields.add_bytes("used_memory", used);
  fields.add_bytes("used_memory_rss", resident);
  fields.add_bytes("used_memory_peak", session.service<Diagnostics>().note_memory(used));
  fields.add("used_memory_dataset", used);
  fields.add_bytes("total_system_memory", uv_get_total_memory());
  fields.add_bytes("used_memory_lua", scripts.lua_bytes());
  fields.add_bytes("used_memory_scripts", scripts.text_bytes());
  fields.add("number_of_cached_scripts", scripts.size());
  fields.add("number_of_libraries", session.engine().libraries().sources().size());
  fields.add("used_memory_functions", session.engine().libraries().bytes());
  fields.add("used_memory_vm_functions", session.service<Functions>().lua_bytes());
  fields.add("mem_clients_normal", session.node().client_memory.total());
  fields.add_ratio("mem_fragmentation_ratio", resident, used > 0 ? used : resident);
  fields.add("maxmemory", session.config().memory_limit());
  fields.add("maxmemory_policy", find_setting("maxmemory-policy")->access.show(session.config()));
}

// A snapshot does the work of both Redis's RDB save and its AOF rewrite, so both sets of fields describe it.
void persistence_section(Session& session, Fields& fields) {
  const StoreStats stats = session.node().store().stats();
  const Timestamp now = session.node().time().wall();
  const int64_t last_seconds = stats.last_save_micros < 0 ? -1 : stats.last_save_micros / kMicrosPerSecond;
  const int64_t current_seconds = stats.saving ? std::max<int64_t>(now - stats.save_started, 0) / kMicrosPerSecond : -1;
  const std::string_view outcome = stats.failures_in_a_row == 0 ? "ok" : "err";
  fields.add("loading", int{stats.loading});
  fields.add("async_loading", 0);
  fields.add("rdb_changes_since_last_save", stats.changes);
  fields.add("rdb_bgsave_in_progress", int{stats.saving});
  fields.add("rdb_last_save_time", stats.last_save / kMicrosPerSecond);
  fields.add("rdb_last_bgsave_status", outcome);
  fields.add("rdb_last_bgsave_time_sec", last_seconds);
  fields.add("rdb_current_bgsave_time_sec", current_seconds);
  fields.add("rdb_saves", stats.saves);
  fields.add("aof_enabled", int{stats.appendonly});
  fields.add("aof_rewrite_in_progress", int{stats.saving});
  fields.add("aof_rewrite_scheduled", 0);
  fields.add("aof_last_rewrite_time_sec", last_seconds);
  fields.add("aof_current_rewrite_time_sec", current_seconds);
  fields.add("aof_last_bgrewrite_status", outcome);
  fields.add("aof_rewrites", stats.saves);
  fields.add("aof_rewrites_consecutive_failures", stats.failures_in_a_row);
  fields.add("aof_last_write_status", stats.log_ok ? "ok" : "err");
  if (stats.appendonly) {
    fields.add("aof_current_size", stats.snapshot_bytes + stats.log_bytes);
    fields.add("aof_base_size", stats.snapshot_bytes);
  }
  if (!stats.loading) return;
  const double done =
      static_cast<double>(stats.loaded_bytes) / static_cast<double>(std::max<uint64_t>(stats.bytes_to_load, 1));
  const double seconds = static_cast<double>(now - stats.load_started) / kMicrosPerSecond;
  fields.add("loading_start_time", stats.load_started / kMicrosPerSecond);
  fields.add("loading_total_bytes", stats.bytes_to_load);
  fields.add("loading_loaded_bytes", stats.loaded_bytes);
  fields.add("loading_loaded_perc", fmt::format("{:.2f}", 100 * done));
  fields.add("loading_eta_seconds", done > 0 ? static_cast<int64_t>(seconds * (1 - done) / done) : 1);
}

void stats_section(Session& session, Fields& fields) {
  const Node& node = session.node();
  fields.add("total_connections_received", total(node, &WorkerStats::connections));
  fields.add("total_commands_processed", total(node, &WorkerStats::commands));
  fields.add("instantaneous_ops_per_sec", total(node, &CommandMetrics::command_rate));
  fields.add("total_net_input_bytes", total(node, &WorkerStats::input_bytes));
  fields.add("total_net_output_bytes", total(node, &WorkerStats::output_bytes));
  fields.add_ratio("instantaneous_input_kbps", total(node, &CommandMetrics::input_rate), limits::kKiB);
  fields.add_ratio("instantaneous_output_kbps", total(node, &CommandMetrics::output_rate), limits::kKiB);
  fields.add("rejected_connections", node.rejected_connections.load());
  fields.add("sync_full", node.service<Replication>().replicas().full_syncs.load());
  fields.add("sync_partial_ok", node.service<Replication>().replicas().resumed_syncs.load());
  fields.add("sync_partial_err", node.service<Replication>().replicas().refused_resumptions.load());
  fields.add("evicted_keys", session.engine().evicted_rows.load());
  fields.add("expired_subkeys", session.engine().expired_fields.load());
  fields.add("expired_keys", session.engine().expired_keys.load());
  fields.add("evicted_clients", node.client_memory.evicted_clients.load());
  fields.add("keyspace_hits", total(node, &WorkerStats::keyspace_hits));
  fields.add("keyspace_misses", total(node, &WorkerStats::keyspace_misses));
  fields.add("pubsub_channels", node.service<PubSub>().names(Topic::kChannel));
  fields.add("pubsub_patterns", node.service<PubSub>().names(Topic::kPattern));
  fields.add("pubsubshard_channels", node.service<PubSub>().names(Topic::kShardChannel));
  fields.add("tracking_total_keys", node.service<Tracking>().keys());
  fields.add("tracking_total_prefixes", node.service<Tracking>().prefixes());
  fields.add("total_error_replies", total(node, &WorkerStats::errors));
  fields.add("lock_wait_microseconds", LockWait::total_microseconds());
  const auto denials = node.service<AclLog>().totals();
  fields.add("acl_access_denied_auth", denials[AclLog::kAuth]);
  fields.add("acl_access_denied_cmd", denials[AclLog::kCommand]);
  fields.add("acl_access_denied_key", denials[AclLog::kKey]);
  fields.add("acl_access_denied_channel", denials[AclLog::kChannel]);
}

void add_link_fields(const Node& node, const Config& config, Fields& fields) {
  const LinkStatus link = node.service<Replication>().replica_client().status();
  const auto seconds_since = [&](int64_t then) { return (node.time().elapsed() - then) / kMicrosPerSecond; };
  const bool up = link.state == LinkStatus::kUp;
  fields.add("master_host", config.primary.host);
  fields.add("master_port", config.primary.port);
  fields.add("master_link_status", up ? "up" : "down");
  fields.add("master_last_io_seconds_ago", up ? seconds_since(link.heard_at) : -1);
  fields.add("master_sync_in_progress", int{link.state == LinkStatus::kSyncing});
  if (link.state == LinkStatus::kSyncing) fields.add("master_sync_read_bytes", link.snapshot_bytes);
  if (!up) fields.add("master_link_down_since_seconds", seconds_since(link.down_since));
  if (!link.failure.empty()) fields.add("master_link_error", link.failure);
  // Sentinel prefers the highest offset, which means nothing outside a history.
  const Replication& replication = node.service<Replication>();
  fields.add("slave_repl_offset",
             is_shared(node.store().role().followed_position().history) ? replication.shown_position().offset : 0);
  fields.add("slave_priority", config.replica_priority);
  fields.add("slave_read_only", int{config.replica_read_only});
  fields.add("replica_announced", int{config.is_announced});
}

void replication_section(Session& session, Fields& fields) {
  const Node& node = session.node();
  Replication& replication = node.service<Replication>();
  const std::shared_ptr<const Config> config = node.config();
  fields.add("role", replication.is_replica() ? "slave" : "master");
  if (replication.is_replica()) add_link_fields(node, *config, fields);

  const std::vector<Replica> replicas = replication.replicas().list();
  const auto is_in_sync = [&](const Replica& replica) {
    return replication.sync().ask([&](const InSyncSet& set) { return set.is_member(replica.session_id); });
  };
  fields.add("connected_slaves", replicas.size());
  fields.add("in_sync_slaves", std::count_if(replicas.begin(), replicas.end(), is_in_sync));
  if (config->min_replicas > 0 && config->max_replica_lag > 0) {
    fields.add("min_slaves_good_slaves", replication.replicas().within_lag(config->max_replica_lag));
  }
  for (size_t i = 0; i < replicas.size(); ++i) {
    const Replica& replica = replicas[i];
    fields.add(fmt::format("slave{}", i),
               fmt::format("ip={},port={},state={},offset={},lag={},in_sync={:d}", replica.host, replica.port,
                           replica.online ? "online" : "send_bulk", offset_of(replica.acknowledged),
                           replication.replicas().lag_of(replica), is_in_sync(replica)));
  }
  constexpr std::string_view kFailoverStates[] = {"no-failover", "waiting-for-sync", "failover-in-progress"};
  fields.add("master_failover_state", kFailoverStates[replication.failover_state()]);
  const Replication::ShownPosition position = replication.shown_position();
  const Backlog::Extent backlog = node.store().role().backlog().extent();
  fields.add("master_replid", position.id);
  fields.add("master_repl_offset", position.offset);
  fields.add("repl_backlog_active", int{backlog.is_open});
  fields.add("repl_backlog_size", config->backlog_size);
  fields.add("repl_backlog_histlen", backlog.bytes);
}

void cpu_section(Session& /*session*/, Fields& fields) {
  rusage used = {};
  getrusage(RUSAGE_SELF, &used);
  fields.add("used_cpu_sys", fmt::format("{}.{:06}", used.ru_stime.tv_sec, used.ru_stime.tv_usec));
  fields.add("used_cpu_user", fmt::format("{}.{:06}", used.ru_utime.tv_sec, used.ru_utime.tv_usec));
}

void commands_section(Session& session, Fields& fields) {
  for (const Command* command : all_commands()) {
    const auto sum = [&](Counter CommandStats::*counter) {
      uint64_t count = 0;
      for (const auto& worker : session.node().workers())
        count += (CommandMetrics::of(*worker).stats_of(*command).*counter).get();
      return count;
    };
    const uint64_t calls = sum(&CommandStats::calls);
    if (calls == 0 && sum(&CommandStats::rejected) == 0) continue;
    const double micros = static_cast<double>(sum(&CommandStats::ticks)) / ticks_per_microsecond();
    fields.add(fmt::format("cmdstat_{}", command->name),
               fmt::format("calls={},usec={:.0f},usec_per_call={:.2f},rejected_calls={},failed_calls={}", calls, micros,
                           calls > 0 ? micros / static_cast<double>(calls) : 0, sum(&CommandStats::rejected),
                           sum(&CommandStats::failed)));
  }
}

void latency_section(Session& session, Fields& fields) {
  if (!session.config().tracks_latency) return;
  for (const Command* command : all_commands()) {
    const CommandTimes times(session.node(), *command);
    if (times.calls() == 0) continue;
    std::vector<std::string> shown;
    for (const std::string& text : session.config().latency_percentiles) {
      const double percent = parse_double(text).value_or(0);
      shown.push_back(fmt::format("p{}={:.3f}", percent, times.percentile(percent)));
    }
    fields.add(fmt::format("latency_percentiles_usec_{}", command->name), fmt::format("{}", fmt::join(shown, ",")));
  }
}

void errors_section(Session& session, Fields& fields) {
  std::map<std::string, uint64_t> errors;
  for (const auto& worker : session.node().workers()) CommandMetrics::of(*worker).add_errors_to(errors);
  for (const auto& [code, count] : errors) fields.add("errorstat_" + code, fmt::format("count={}", count));
}

void cluster_section(Session& session, Fields& fields) {
  fields.add("cluster_enabled", session.config().is_clustered() ? 1 : 0);
  if (!session.config().is_clustered()) return;
  uint64_t forwarded = 0;
  for (const auto& worker : session.node().workers()) forwarded += worker->stats.forwarded.get();
  fields.add("cluster_forwarded", forwarded);
}

void keyspace_section(Session& session, Fields& fields) {
  for (size_t number = 0; number < session.engine().database_count(); ++number) {
    const BucketStats stats = BucketStats::of(session.engine().database(number));
    if (stats.rows == 0) continue;
    fields.add(fmt::format("db{}", number), fmt::format("keys={},expires={},avg_ttl=0,subexpiry={}", stats.rows,
                                                        stats.deadlines, stats.expiring_hashes));
  }
}

void tables_section(Session& session, Fields& fields) {
  BucketStats sum;
  for (const auto& [name, table] : session.engine().tables()) {
    const BucketStats stats = BucketStats::of(*table);
    sum.rows += stats.rows;
    sum.cells += stats.cells;
    sum.bytes += stats.bytes;
  }
  fields.add("tables", session.engine().tables().size());
  fields.add("table_rows", sum.rows);
  fields.add("table_cells", sum.cells);
  fields.add("table_bytes", sum.bytes);
}

void table_stats_section(Session& session, Fields& fields) {
  const User& user = Login::of(session).user();
  for (const auto& [name, table] : session.engine().tables()) {
    if (!user.may_read(name)) continue;
    const BucketStats stats = BucketStats::of(*table);
    // A colon would end the field's name.
    std::string shown = name;
    std::replace(shown.begin(), shown.end(), ':', '#');
    fields.add("tablestat_" + shown, fmt::format("rows={},bytes={},reads={},writes={},scans={}", stats.rows,
                                                 stats.bytes, stats.reads, stats.writes, table->scans.load()));
  }
}

struct Section {
  std::string_view name;
  void (*write)(Session&, Fields&);
  bool is_default = true;
};

constexpr Section kSections[] = {
    {"Server", server_section},
    {"Clients", clients_section},
    {"Memory", memory_section},
    {"Persistence", persistence_section},
    {"Stats", stats_section},
    {"Replication", replication_section},
    {"CPU", cpu_section},
    {"Commandstats", commands_section, false},
    {"Errorstats", errors_section},
    {"Latencystats", latency_section, false},
    {"Cluster", cluster_section},
    {"Tables", tables_section},
    {"Tablestats", table_stats_section, false},
    {"Keyspace", keyspace_section},
};

Status info(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List asked = args.rest();
  const auto is_asked = [&](std::string_view name) {
    return std::any_of(asked.begin(), asked.end(), [&](std::string_view word) { return same_word(word, name); });
  };
  const bool defaults = asked.empty() || is_asked("default");
  const bool all = is_asked("all") || is_asked("everything");
  Fields fields;
  for (const auto& [name, write, is_default] : kSections) {
    if (!all && !(defaults && is_default) && !is_asked(name)) continue;
    fields.text += fmt::format("{}# {}\r\n", fields.text.empty() ? "" : "\r\n", name);
    write(session, fields);
  }
  reply.verbatim(fields.text);
  return {};
}

constexpr CommandSpec kInfoCommands[] = {
    {"info", -1, kLoading | kStale, acl::kDangerous, kNoKeys, info, "[section]...",
     "Returns facts and statistics about the server."},
};

}  // namespace

CommandSpecs info_commands() { return kInfoCommands; }

}  // namespace cellar
