#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>

#include "base/version.h"
#include "persistence/store.h"
#include "server/commands/groups.h"
#include "server/session/blocking.h"
#include "server/session/session.h"

namespace cellar {
namespace {

class Fields {
 public:
  template <typename Value>
  void add(std::string_view name, const Value& value) {
    text += fmt::format("{}:{}\r\n", name, value);
  }

  std::string text;
};

uint64_t total(const Server& server, Counter WorkerStats::*counter) {
  uint64_t sum = 0;
  for (const auto& worker : server.workers()) sum += (worker->stats.*counter).get();
  return sum;
}

void server_section(Session& session, Fields& fields) {
  fields.add("redis_version", kRedisVersion);
  fields.add("cellar_version", version());
  fields.add("redis_mode", "standalone");
  fields.add("arch_bits", 8 * sizeof(void*));
  fields.add("process_id", getpid());
  fields.add("run_id", session.server().run_id());
  fields.add("tcp_port", session.config().port);
  fields.add("server_time_usec", session.context().now());
  fields.add("uptime_in_seconds", session.server().uptime_seconds());
  fields.add("uptime_in_days", session.server().uptime_seconds() / 86400);
  fields.add("threads", session.config().threads);
  fields.add("config_file", printable(session.config().file, PATH_MAX));
}

void clients_section(Session& session, Fields& fields) {
  fields.add("connected_clients", session.server().clients.load());
  fields.add("maxclients", session.config().max_clients);
  fields.add("blocked_clients", session.server().waiters().size());
}

void memory_section(Session& session, Fields& fields) {
  size_t resident = 0;
  uv_resident_set_memory(&resident);
  fields.add("used_memory", session.engine().memory());
  fields.add("used_memory_rss", resident);
  fields.add("maxmemory", session.config().max_memory);
  fields.add("maxmemory_policy", find_setting("maxmemory-policy")->access.show(session.config()));
}

// A snapshot does the work of both Redis's RDB save and its AOF rewrite, so both sets of fields describe it.
void persistence_section(Session& session, Fields& fields) {
  const Store* store = session.server().store();
  const StoreStats stats = store != nullptr ? store->stats() : StoreStats{.loading = false};
  const Timestamp now = session.server().time().wall();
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
  const Server& server = session.server();
  fields.add("total_connections_received", total(server, &WorkerStats::connections));
  fields.add("total_commands_processed", total(server, &WorkerStats::commands));
  fields.add("total_net_input_bytes", total(server, &WorkerStats::input_bytes));
  fields.add("total_net_output_bytes", total(server, &WorkerStats::output_bytes));
  fields.add("rejected_connections", server.rejected_connections.load());
  fields.add("evicted_keys", session.engine().evicted_rows.load());
  fields.add("total_error_replies", total(server, &WorkerStats::errors));
}

void cpu_section(Session& /*session*/, Fields& fields) {
  rusage used = {};
  getrusage(RUSAGE_SELF, &used);
  fields.add("used_cpu_sys", fmt::format("{}.{:06}", used.ru_stime.tv_sec, used.ru_stime.tv_usec));
  fields.add("used_cpu_user", fmt::format("{}.{:06}", used.ru_utime.tv_sec, used.ru_utime.tv_usec));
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

struct Section {
  std::string_view name;
  void (*write)(Session&, Fields&);
};

constexpr Section kSections[] = {
    {"Server", server_section},           {"Clients", clients_section}, {"Memory", memory_section},
    {"Persistence", persistence_section}, {"Stats", stats_section},     {"CPU", cpu_section},
    {"Tables", tables_section},
};

Status info(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List asked = args.rest();
  const auto is_asked = [&](std::string_view name) {
    return std::any_of(asked.begin(), asked.end(), [&](std::string_view word) { return same_word(word, name); });
  };
  const bool all = asked.empty() || is_asked("default") || is_asked("all") || is_asked("everything");
  Fields fields;
  for (const auto& [name, write] : kSections) {
    if (!all && !is_asked(name)) continue;
    fields.text += fmt::format("{}# {}\r\n", fields.text.empty() ? "" : "\r\n", name);
    write(session, fields);
  }
  reply.verbatim(fields.text);
  return {};
}

constexpr CommandSpec kCommands[] = {
    {"info", -1, kLoading | kStale, acl::kDangerous, kNoKeys, info, "[section]...",
     "Returns facts and statistics about the server."},
};

}  // namespace

CommandSpecs info_commands() { return kCommands; }

}  // namespace cellar
