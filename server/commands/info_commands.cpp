#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>

#include "base/version.h"
#include "server/commands/groups.h"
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
}

void memory_section(Session& session, Fields& fields) {
  size_t resident = 0;
  uv_resident_set_memory(&resident);
  fields.add("used_memory", session.engine().memory());
  fields.add("used_memory_rss", resident);
}

void stats_section(Session& session, Fields& fields) {
  const Server& server = session.server();
  fields.add("total_connections_received", total(server, &WorkerStats::connections));
  fields.add("total_commands_processed", total(server, &WorkerStats::commands));
  fields.add("total_net_input_bytes", total(server, &WorkerStats::input_bytes));
  fields.add("total_net_output_bytes", total(server, &WorkerStats::output_bytes));
  fields.add("rejected_connections", server.rejected_connections.load());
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
    {"Server", server_section}, {"Clients", clients_section}, {"Memory", memory_section},
    {"Stats", stats_section},   {"CPU", cpu_section},         {"Tables", tables_section},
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
