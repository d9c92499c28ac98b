#include <algorithm>

#include "base/glob.h"
#include "net/listener.h"
#include "server/acl/acl_log.h"
#include "server/acl/users.h"
#include "server/commands/groups.h"
#include "server/config/config_rewrite.h"
#include "server/config/host_settings.h"
#include "server/config/redis_settings.h"
#include "server/core/client_memory.h"
#include "server/core/session.h"
#include "server/metrics/command_metrics.h"
#include "server/metrics/diagnostics.h"
#include "server/replication/replication.h"

namespace cellar {
namespace {

Status config_get(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List patterns = args.rest();
  const std::shared_ptr<const Config> config = session.node().config();
  const size_t opened = reply.open();
  size_t found = 0;
  const auto add = [&](std::string_view name) {
    const auto matches = [&](std::string_view pattern) { return glob_match(pattern, name, true); };
    if (std::none_of(patterns.begin(), patterns.end(), matches)) return;
    reply.bulk(name);
    reply.bulk(find_setting(name)->access.report(*config));
    ++found;
  };
  for (const Setting& setting : settings()) add(setting.name);
  for (const SettingAlias& other : setting_aliases()) add(other.alias);
  reply.close_map(opened, found);
  return {};
}

Status change(const Node& node, Config& config, const Setting& setting, std::string_view value) {
  if ((setting.traits & Setting::kLive) == 0) return error("can't set immutable config");
  if (node.is_embedded()) CELLAR_TRY(check_left_by_host(setting));
  const size_t max_clients = config.max_clients;
  CELLAR_TRY(setting.set(config, {&value, 1}));
  if (!config.appendonly && setting.name == "appendonly") CELLAR_TRY(node.store().check_log_is_optional());
  // A host's limit on open files is its own business.
  if (config.max_clients <= max_clients || node.is_embedded()) return {};
  const size_t room = make_room_for_clients(config.max_clients, config.threads);
  if (room == config.max_clients) return {};
  return error("The operating system is not able to handle the specified number of clients, try with {}", room);
}

Status cannot_set(std::string_view name, const Status& cause) {
  return error("CONFIG SET failed (possibly related to argument '{}') - {}", name, cause.message());
}

// All of the settings change, or none.
Status config_set(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() % 2 != 0) return syntax_error();
  Config config = *session.node().config();
  std::vector<const Setting*> named;
  while (!args.done()) {
    const std::string_view name = args.next();
    const Setting* setting = find_setting(name);
    if (setting == nullptr)
      return error("Unknown option or number of arguments for CONFIG SET - '{}'", printable(name));
    const bool repeated = std::find(named.begin(), named.end(), setting) != named.end();
    if (const Status status =
            repeated ? error("duplicate parameter") : change(session.node(), config, *setting, args.next());
        !status) {
      return cannot_set(name, status);
    }
    named.push_back(setting);
  }
  if (config.is_clustered()) {
    const Config& before = session.config();
    // The node's file says whether it keeps a log, and its peers know whether to use TLS.
    const bool keeps_fixed = config.appendonly == before.appendonly && config.tls_replication == before.tls_replication;
    const Status fits =
        keeps_fixed ? fit_cluster(config) : error("in a cluster, appendonly and tls-replication need a restart");
    if (!fits) return cannot_set(named[0]->name, fits);
  }
  // Even a value that has not changed makes the files be read again, which is how a renewed certificate comes in.
  const auto tls =
      std::find_if(named.begin(), named.end(), [](auto setting) { return setting->name.starts_with("tls-"); });
  if (tls != named.end()) {
    config.tls = nullptr;
    if (const Status status = load_tls(config); !status) return cannot_set((*tls)->name, status);
  }
  session.node().reconfigure(std::move(config));
  session.worker().refresh_config();
  session.service<Diagnostics>().keep_slow(session.config().slowlog_length);
  reply.ok();
  return {};
}

Status resetstat(Session& session, Arguments& /*args*/, Reply& reply) {
  Node& node = session.node();
  for (const auto& worker : node.workers()) CommandMetrics::of(*worker).reset();
  node.rejected_connections = 0;
  node.client_memory.evicted_clients = 0;
  Replicas& replicas = node.service<Replication>().replicas();
  replicas.full_syncs = replicas.resumed_syncs = replicas.refused_resumptions = 0;
  node.engine().expired_keys = 0;
  node.engine().expired_fields = 0;
  node.engine().evicted_rows = 0;
  node.service<AclLog>().reset_totals();
  node.service<Diagnostics>().forget_peak_memory();
  reply.ok();
  return {};
}

Status rewrite(Session& session, Arguments& /*args*/, Reply& reply) {
  Config config = *session.node().config();
  if (config.file.empty()) return error("The server is running without a config file");
  if (config.is_clustered()) config.primary = {};  // the cluster chooses it
  const Users& users = session.service<Users>();
  // The next start would refuse a password beside a default user that ACL SETUSER has opened.
  if (config.acl_file.empty() && users.find(kDefaultUser)->is_open()) config.password.clear();
  if (const Status status = rewrite_config_file(config, users.config_lines(config)); !status)
    return error("Rewriting config file: {}", status.message());
  reply.ok();
  return {};
}

constexpr uint32_t kAdministers = kAdmin | kNoScript | kLoading | kStale;

constexpr CommandSpec kConfigCommands[] = {
    {"config|get", -3, kAdministers, 0, kNoKeys, config_get, "pattern...", "Returns the settings whose names match."},
    {"config|set", -4, kAdministers | kExclusive, 0, kNoKeys, config_set, "(name value)...", "Changes settings."},
    {"config|resetstat", 2, kAdministers | kExclusive, 0, kNoKeys, resetstat, "", "Resets the counts that INFO shows."},
    {"config|rewrite", 2, kAdministers | kExclusive, 0, kNoKeys, rewrite, "",
     "Writes the current settings to the configuration file."},
};

}  // namespace

CommandSpecs config_commands() { return kConfigCommands; }

}  // namespace cellar
