#include "server/config/redis_settings.h"

#include "base/number.h"
#include "base/text.h"
#include "server/config/setting_types.h"

namespace cellar {
namespace {

struct ShownOnly {
  enum Kind : uint8_t {
    kYesOrNo,
    kNumber,  // perhaps with a unit
    kAnyText,
    kFixed,  // any other value than the initial one would change behaviour, and is refused
  };

  std::string_view name;
  std::string_view initial;
  Kind kind;
  std::string_view refusal = {};
};

constexpr ShownOnly kShownOnlyRows[] = {
    {"active-defrag-cycle-max", "25", ShownOnly::kNumber},
    {"active-defrag-cycle-min", "1", ShownOnly::kNumber},
    {"active-defrag-cycle-us", "500", ShownOnly::kNumber},
    {"active-defrag-ignore-bytes", "104857600", ShownOnly::kNumber},
    {"active-defrag-max-scan-fields", "1000", ShownOnly::kNumber},
    {"active-defrag-threshold-lower", "10", ShownOnly::kNumber},
    {"active-defrag-threshold-upper", "100", ShownOnly::kNumber},
    {"active-expire-effort", "1", ShownOnly::kNumber},
    {"activedefrag", "no", ShownOnly::kYesOrNo},
    {"activerehashing", "yes", ShownOnly::kYesOrNo},
    {"always-show-logo", "no", ShownOnly::kYesOrNo},
    {"aof-load-corrupt-tail-max-size", "0", ShownOnly::kNumber},
    {"aof-rewrite-cpulist", "", ShownOnly::kAnyText},
    {"aof-rewrite-incremental-fsync", "yes", ShownOnly::kYesOrNo},
    {"aof-timestamp-enabled", "no", ShownOnly::kYesOrNo},
    {"aof-use-rdb-preamble", "yes", ShownOnly::kYesOrNo},
    {"array-slice-size", "4096", ShownOnly::kNumber},
    {"array-sparse-kmax", "10", ShownOnly::kNumber},
    {"array-sparse-kmin", "5", ShownOnly::kNumber},
    {"availability-zone", "", ShownOnly::kAnyText},
    {"bgsave-cpulist", "", ShownOnly::kAnyText},
    {"bio-cpulist", "", ShownOnly::kAnyText},
    {"cluster-allow-pubsubshard-when-down", "yes", ShownOnly::kYesOrNo},
    {"cluster-allow-reads-when-down", "no", ShownOnly::kYesOrNo},
    {"cluster-allow-replica-migration", "yes", ShownOnly::kYesOrNo},
    {"cluster-announce-bus-port", "0", ShownOnly::kNumber},
    {"cluster-announce-client-ipv4", "", ShownOnly::kAnyText},
    {"cluster-announce-client-ipv6", "", ShownOnly::kAnyText},
    {"cluster-announce-client-port", "0", ShownOnly::kNumber},
    {"cluster-announce-client-tls-port", "0", ShownOnly::kNumber},
    {"cluster-announce-hostname", "", ShownOnly::kAnyText},
    {"cluster-announce-human-nodename", "", ShownOnly::kAnyText},
    {"cluster-announce-port", "0", ShownOnly::kNumber},
    {"cluster-announce-tls-port", "0", ShownOnly::kNumber},
    {"cluster-blacklist-ttl", "60", ShownOnly::kNumber},
    {"cluster-compatibility-sample-ratio", "0", ShownOnly::kNumber},
    {"cluster-config-file", "nodes.conf", ShownOnly::kAnyText},
    {"cluster-config-save-behavior", "sync", ShownOnly::kAnyText},
    {"cluster-databases", "1", ShownOnly::kNumber},
    {"cluster-link-sendbuf-limit", "0", ShownOnly::kNumber},
    {"cluster-manual-failover-timeout", "5000", ShownOnly::kNumber},
    {"cluster-migration-barrier", "1", ShownOnly::kNumber},
    {"cluster-node-timeout", "15000", ShownOnly::kNumber},
    {"cluster-preferred-endpoint-type", "ip", ShownOnly::kAnyText},
    {"cluster-replica-no-failover", "no", ShownOnly::kYesOrNo},
    {"cluster-replica-validity-factor", "10", ShownOnly::kNumber},
    {"cluster-require-full-coverage", "yes", ShownOnly::kYesOrNo},
    {"cluster-slot-migration-handoff-max-lag-bytes", "1048576", ShownOnly::kNumber},
    {"cluster-slot-migration-log-max-len", "1000", ShownOnly::kNumber},
    {"cluster-slot-migration-write-pause-timeout", "10000", ShownOnly::kNumber},
    {"cluster-slot-stats-enabled", "no", ShownOnly::kYesOrNo},
    {"commandlog-large-reply-max-len", "128", ShownOnly::kNumber},
    {"commandlog-large-request-max-len", "128", ShownOnly::kNumber},
    {"commandlog-reply-larger-than", "1048576", ShownOnly::kNumber},
    {"commandlog-request-larger-than", "1048576", ShownOnly::kNumber},
    {"crash-log-enabled", "yes", ShownOnly::kYesOrNo},
    {"crash-memcheck-enabled", "yes", ShownOnly::kYesOrNo},
    {"disable-thp", "yes", ShownOnly::kYesOrNo},
    {"dual-channel-replication-enabled", "no", ShownOnly::kYesOrNo},
    {"dynamic-hz", "yes", ShownOnly::kYesOrNo},
    {"enable-module-command", "no", ShownOnly::kAnyText},
    {"enable-protected-configs", "no", ShownOnly::kAnyText},
    {"events-per-io-thread", "2", ShownOnly::kNumber},
    {"extended-redis-compatibility", "no", ShownOnly::kYesOrNo},
    {"hash-seed", "", ShownOnly::kAnyText},
    {"hide-user-data-from-log", "no", ShownOnly::kYesOrNo},
    {"hz", "10", ShownOnly::kNumber},
    {"ignore-warnings", "", ShownOnly::kAnyText},
    {"io-threads-do-reads", "no", ShownOnly::kYesOrNo},
    {"jemalloc-bg-thread", "yes", ShownOnly::kYesOrNo},
    {"key-memory-histograms", "no", ShownOnly::kYesOrNo},
    {"lazyfree-lazy-eviction", "no", ShownOnly::kYesOrNo},
    {"lazyfree-lazy-expire", "no", ShownOnly::kYesOrNo},
    {"lazyfree-lazy-server-del", "no", ShownOnly::kYesOrNo},
    {"lazyfree-lazy-user-del", "no", ShownOnly::kYesOrNo},
    {"lazyfree-lazy-user-flush", "no", ShownOnly::kYesOrNo},
    {"lfu-decay-time", "1", ShownOnly::kNumber},
    {"lfu-log-factor", "10", ShownOnly::kNumber},
    {"list-compress-depth", "0", ShownOnly::kNumber},
    {"list-max-ziplist-entries", "512", ShownOnly::kNumber},
    {"list-max-ziplist-value", "64", ShownOnly::kNumber},
    {"lookahead", "16", ShownOnly::kNumber},
    {"lua-replicate-commands", "yes", ShownOnly::kYesOrNo},
    {"max-new-connections-per-cycle", "10", ShownOnly::kNumber},
    {"max-new-tls-connections-per-cycle", "1", ShownOnly::kNumber},
    {"maxmemory-eviction-tenacity", "10", ShownOnly::kNumber},
    {"maxmemory-samples", "5", ShownOnly::kNumber},
    {"mptcp", "no", ShownOnly::kYesOrNo},
    {"no-appendfsync-on-rewrite", "no", ShownOnly::kYesOrNo},
    {"prefetch-batch-max-size", "16", ShownOnly::kNumber},
    {"proc-title-template", "{title} {listen-addr} {server-mode}", ShownOnly::kAnyText},
    {"propagation-error-behavior", "ignore", ShownOnly::kAnyText},
    {"rdb-del-sync-files", "no", ShownOnly::kYesOrNo},
    {"rdb-save-incremental-fsync", "yes", ShownOnly::kYesOrNo},
    {"rdb-version-check", "strict", ShownOnly::kAnyText},
    {"rdma-bind", "", ShownOnly::kAnyText},
    {"rdma-completion-vector", "-1", ShownOnly::kNumber},
    {"rdma-rx-size", "1048576", ShownOnly::kNumber},
    {"repl-disable-tcp-nodelay", "no", ShownOnly::kYesOrNo},
    {"repl-diskless-load", "disabled", ShownOnly::kAnyText},
    {"repl-diskless-sync", "yes", ShownOnly::kYesOrNo},
    {"repl-diskless-sync-delay", "5", ShownOnly::kNumber},
    {"repl-diskless-sync-max-replicas", "0", ShownOnly::kNumber},
    {"repl-mptcp", "no", ShownOnly::kYesOrNo},
    {"repl-ping-replica-period", "10", ShownOnly::kNumber},
    {"replica-full-sync-buffer-limit", "0", ShownOnly::kNumber},
    {"replica-ignore-disk-write-errors", "no", ShownOnly::kYesOrNo},
    {"replica-lazy-flush", "no", ShownOnly::kYesOrNo},
    {"server-cpulist", "", ShownOnly::kAnyText},
    {"set-proc-title", "yes", ShownOnly::kYesOrNo},
    {"slot-migration-max-failover-repl-bytes", "0", ShownOnly::kNumber},
    {"stream-idmp-duration", "100", ShownOnly::kNumber},
    {"stream-idmp-maxsize", "100", ShownOnly::kNumber},
    {"tcp-keepalive-probes", "3", ShownOnly::kNumber},
    {"tls-session-cache-size", "20480", ShownOnly::kNumber},
    {"tls-session-cache-timeout", "300", ShownOnly::kNumber},
    {"vset-force-single-threaded-execution", "no", ShownOnly::kYesOrNo},

    {"bind-source-addr", "", ShownOnly::kFixed, "Cellar cannot choose the address that it connects from"},
    {"cluster-enabled", "no", ShownOnly::kFixed, "Cellar's cluster is set up with cluster-etcd"},
    {"gopher-enabled", "no", ShownOnly::kFixed, "Cellar has no Gopher"},
    {"import-mode", "no", ShownOnly::kFixed, "Cellar has no import mode"},
    {"log-format", "legacy", ShownOnly::kFixed, "Cellar's log has one format"},
    {"log-timestamp-format", "legacy", ShownOnly::kFixed, "Cellar's log has one format"},
    {"rdma-port", "0", ShownOnly::kFixed, "Cellar has no RDMA"},
    {"replica-ignore-maxmemory", "yes", ShownOnly::kFixed, "a replica evicts only what its primary does"},
    {"socket-mark-id", "0", ShownOnly::kFixed, "Cellar cannot mark sockets"},
    {"tls-auth-clients-user", "off", ShownOnly::kFixed, "Cellar does not log users in by their certificates"},
    {"tls-auto-reload-interval", "0", ShownOnly::kFixed, "Cellar reads certificates again only at CONFIG SET"},
};

constexpr SettingAlias kAliases[] = {
    {"aof_rewrite_cpulist", "aof-rewrite-cpulist"},
    {"bgsave_cpulist", "bgsave-cpulist"},
    {"bio_cpulist", "bio-cpulist"},
    {"cluster-slave-no-failover", "cluster-replica-no-failover"},
    {"cluster-slave-validity-factor", "cluster-replica-validity-factor"},
    {"commandlog-execution-slower-than", "slowlog-log-slower-than"},
    {"commandlog-slow-execution-max-len", "slowlog-max-len"},
    {"hash-max-ziplist-entries", "hash-max-listpack-entries"},
    {"hash-max-ziplist-value", "hash-max-listpack-value"},
    {"io-threads", "threads"},
    {"list-max-ziplist-size", "list-max-listpack-size"},
    {"lua-time-limit", "busy-reply-threshold"},
    {"min-slaves-max-lag", "min-replicas-max-lag"},
    {"min-slaves-to-write", "min-replicas-to-write"},
    {"primaryauth", "masterauth"},
    {"primaryuser", "masteruser"},
    {"repl-ping-slave-period", "repl-ping-replica-period"},
    {"server_cpulist", "server-cpulist"},
    {"slave-announce-ip", "replica-announce-ip"},
    {"slave-announce-port", "replica-announce-port"},
    {"slave-ignore-maxmemory", "replica-ignore-maxmemory"},
    {"slave-lazy-flush", "replica-lazy-flush"},
    {"slave-priority", "replica-priority"},
    {"slave-read-only", "replica-read-only"},
    {"slave-serve-stale-data", "replica-serve-stale-data"},
    {"slaveof", "replicaof"},
    {"zset-max-ziplist-entries", "zset-max-listpack-entries"},
    {"zset-max-ziplist-value", "zset-max-listpack-value"},
};

Result<std::string> checked_value(const ShownOnly& setting, Words words) {
  if (setting.kind == ShownOnly::kAnyText) return join_words({words.begin(), words.end()});
  if (words.size() != 1) return error("expected one value, and got {}", words.size());
  const std::string_view word = words[0];
  if (setting.kind == ShownOnly::kYesOrNo) return std::string(kNoYes[CELLAR_TRY(parse_choice(word, kNoYes))]);
  if (setting.kind == ShownOnly::kNumber) {
    return parse_integer(word) ? std::string(word) : std::to_string(CELLAR_TRY(parse_size(word, 0, SIZE_MAX)));
  }
  if (same_word(word, setting.initial)) return std::string(setting.initial);
  return error("{}, so this can only be \"{}\"", setting.refusal, setting.initial);
}

Status parse_shown_only(const ShownOnly& setting, Config& config, Words words) {
  std::string value = CELLAR_TRY(checked_value(setting, words));
  config.shown_only.erase(setting.name);
  if (value != setting.initial) config.shown_only.emplace(setting.name, std::move(value));
  return {};
}

std::string show_shown_only(const ShownOnly& setting, const Config& config) {
  const auto found = config.shown_only.find(setting.name);
  return found == config.shown_only.end() ? std::string(setting.initial) : found->second;
}

template <size_t... kPlaces>
constexpr std::array<Setting, sizeof...(kPlaces)> as_settings(std::index_sequence<kPlaces...> /*places*/) {
  return {Setting{kShownOnlyRows[kPlaces].name,
                  kShownOnlyRows[kPlaces].initial,
                  Setting::kLive | Setting::kShownOnly,
                  {[](Config& config, Words words) { return parse_shown_only(kShownOnlyRows[kPlaces], config, words); },
                   [](const Config& config) { return show_shown_only(kShownOnlyRows[kPlaces], config); }},
                  {}}...};
}

constexpr auto kShownOnlySettings = as_settings(std::make_index_sequence<std::size(kShownOnlyRows)>());

}  // namespace

std::span<const Setting> shown_only_settings() { return kShownOnlySettings; }

std::span<const SettingAlias> setting_aliases() { return kAliases; }

}  // namespace cellar
