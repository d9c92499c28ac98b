#include "base/limits.h"
#include "engine/core/engine.h"
#include "server/config/redis_settings.h"
#include "server/config/setting_parsers.h"
#include "server/config/setting_types.h"

namespace cellar {
namespace {

constexpr std::string_view kCallers[] = {"no", "yes", "local"};
constexpr std::string_view kLogLevels[] = {"debug", "verbose", "notice", "warning", "nothing"};
constexpr std::string_view kSyncPolicies[] = {"always", "everysec", "no"};
constexpr std::string_view kPolicies[] = {"noeviction",   "allkeys-lru",  "allkeys-lfu",     "allkeys-random",
                                          "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"};
constexpr std::string_view kClientAuths[] = {"no", "yes", "optional"};
constexpr std::string_view kRdbTargets[] = {"auto", "valkey", "redis-7.0"};
constexpr std::string_view kSanitizings[] = {"no", "yes", "clients"};
constexpr std::string_view kChannelDefaults[] = {"resetchannels", "allchannels"};
constexpr std::string_view kSupervisors[] = {"no", "upstart", "systemd", "auto"};
constexpr std::string_view kOomScorings[] = {"no", "yes", "relative", "absolute"};
constexpr std::string_view kFacilities[] = {"user",   "local0", "local1", "local2", "local3",
                                            "local4", "local5", "local6", "local7"};

// A program that sets what CONFIG GET gave it leaves the password as it is.
constexpr std::string_view kRedacted = "(redacted)";
template <auto kMember>
constexpr Setting::Access kPassword = {
    [](Config& config, Words words) { return words[0] == kRedacted ? Status() : kText<kMember>.parse(config, words); },
    kText<kMember>.show, [](const Config& config) { return std::string((config.*kMember).empty() ? "" : kRedacted); }};

template <auto kMember>
constexpr Setting::Access kStopping = {[](Config& config, Words words) -> Status {
                                         config.*kMember = {};
                                         for (const std::string_view word : words)
                                           CELLAR_TRY((config.*kMember).add(word));
                                         return {};
                                       },
                                       [](const Config& config) { return (config.*kMember).words(); }};

template <auto kMember>
constexpr Setting::Access kFileName = {[](Config& config, Words words) {
                                         if (words[0].empty() || words[0].find('/') != std::string_view::npos) {
                                           return error("expected a name without a path; dir gives the folder");
                                         }
                                         return kText<kMember>.parse(config, words);
                                       },
                                       kText<kMember>.show};

constexpr uint8_t kAtStart = Setting::kAtStart;
constexpr uint8_t kLive = Setting::kLive;
constexpr uint8_t kList = Setting::kList;

constexpr Setting kSettings[] = {
    {"port", "6379", kAtStart, kCount<&Config::port, 0, 65535>, "TCP port without TLS; 0 turns it off"},
    {"bind", "127.0.0.1", kList, kTexts<&Config::bind>,
     "Addresses to listen on; * is all of IPv4, ::* all of IPv6, and a leading - makes one optional"},
    {"unixsocket", "", kAtStart, kText<&Config::unix_socket>, "Path of a Unix socket to listen on"},
    {"unixsocketperm",
     "0",
     kAtStart,
     {parse_permissions, show_permissions},
     "The Unix socket's permissions, in octal; 0 leaves them to the umask"},
    {"unixsocketgroup", "", kAtStart, kText<&Config::unix_socket_group>,
     "The Unix socket's group; empty is the process's"},
    {"tcp-backlog", "511", kAtStart, kCount<&Config::tcp_backlog, 1, INT32_MAX>,
     "Connections that may wait to be accepted"},
    {"tcp-keepalive", "300", kLive, kCount<&Config::tcp_keepalive, 0, 32767>,
     "Idle seconds before TCP probes a client; 0 turns probes off"},
    {"timeout", "0", kLive, kCount<&Config::idle_timeout, 0, INT32_MAX>,
     "Seconds after which an idle client is closed; 0 is never"},
    {"threads", "auto", kAtStart, kCount<&Config::threads, 1, 128, parse_threads>,
     "Threads that serve clients; auto is one for each core that the process may use, at most 8"},
    {"maxclients", "10000", kLive, kCount<&Config::max_clients, 1, UINT32_MAX>,
     "Most clients at once; lowered if the process may not open that many files"},

    {"protected-mode", "yes", kLive, kSwitch<&Config::protected_mode>,
     "Refuse clients from other machines while the default user needs no password"},
    {"requirepass",
     "",
     kLive | Setting::kSecret,
     {parse_password, kText<&Config::password>.show},
     "The default user's password, or # and its SHA-256 in hex; empty is none"},
    {"aclfile", "", kAtStart, kText<&Config::acl_file>, "File of users, for the start, ACL LOAD and ACL SAVE"},
    {"acl-pubsub-default", "resetchannels", kLive, kChoice<&Config::grants_channels, kChannelDefaults>,
     "The channels that a new user may use: resetchannels (none) or allchannels"},

    {"tls-port", "0", kAtStart, kCount<&Config::tls_port, 0, 65535>, "TCP port for TLS; 0 turns it off"},
    {"tls-cert-file", "", kLive, kText<&Config::tls_cert_file>, "The server's certificate and its chain, in PEM"},
    {"tls-key-file", "", kLive, kText<&Config::tls_key_file>, "That certificate's private key, in PEM"},
    {"tls-key-file-pass", "", kLive | Setting::kSecret, kPassword<&Config::tls_key_password>,
     "That key's passphrase, if it has one"},
    {"tls-client-cert-file", "", kLive, kText<&Config::tls_client_cert_file>,
     "Another certificate, for connections that the server makes"},
    {"tls-client-key-file", "", kLive, kText<&Config::tls_client_key_file>, "Its private key"},
    {"tls-client-key-file-pass", "", kLive | Setting::kSecret, kPassword<&Config::tls_client_key_password>,
     "That key's passphrase, if it has one"},
    {"tls-ca-cert-file", "", kLive, kText<&Config::tls_ca_file>, "Authorities whose certificates are trusted, in PEM"},
    {"tls-ca-cert-dir", "", kLive, kText<&Config::tls_ca_folder>, "A folder of them, indexed by openssl rehash"},
    {"tls-auth-clients", "yes", kLive, kChoice<&Config::tls_client_auth, kClientAuths>,
     "Whether a TLS client must show a trusted certificate: yes, no or optional"},
    {"tls-replication", "no", kLive, kSwitch<&Config::tls_replication>,
     "Whether a replica uses TLS to its primary, with its own certificate"},
    {"tls-protocols",
     "",
     kLive | kList,
     {parse_tls_protocols, show_tls_protocols},
     "TLSv1.2 or TLSv1.3; empty is both"},
    {"tls-ciphers", "", kLive, kText<&Config::tls_ciphers>, "Ciphers for TLS 1.2; empty is OpenSSL's choice"},
    {"tls-ciphersuites", "", kLive, kText<&Config::tls_ciphersuites>, "Ciphers for TLS 1.3; empty is OpenSSL's choice"},
    {"tls-prefer-server-ciphers", "no", kLive, kSwitch<&Config::tls_prefers_own_ciphers>,
     "Choose a cipher by the server's order, not the client's"},
    {"tls-dh-params-file", "", kLive, kText<&Config::tls_dh_file>, "Parameters for the DHE ciphers of TLS 1.2, in PEM"},
    {"tls-session-caching", "yes", kLive, kSwitch<&Config::tls_resumes>, "Let clients resume TLS sessions"},

    {"daemonize", "no", kAtStart, kSwitch<&Config::daemonize>, "Go into the background once listening"},
    {"supervised", "no", kAtStart, kChoice<&Config::supervision, kSupervisors>,
     "Whom to tell when the server is ready: no, systemd, upstart or auto"},
    {"shutdown-on-sigterm", "default", kLive | kList, kStopping<&Config::on_sigterm>,
     "How SIGTERM stops the server: default, or SHUTDOWN's words save, nosave, now and force"},
    {"shutdown-on-sigint", "default", kLive | kList, kStopping<&Config::on_sigint>, "The same for SIGINT"},
    {"shutdown-timeout", "10", kLive, kCount<&Config::shutdown_timeout, 0, INT32_MAX>,
     "Seconds for which a stop waits for replicas to catch up"},
    {"oom-score-adj", "no", kLive, kChoice<&Config::oom_scoring, kOomScorings>,
     "Whether to set the process's oom_score_adj: no, relative (or yes) to the inherited one, or absolute"},
    {"oom-score-adj-values",
     "0 200 800",
     kLive | kList,
     {parse_oom_scores, show_oom_scores},
     "The values for a primary and a replica; the third, for Redis's child processes, has no effect"},
    {"pidfile", "", kAtStart, kText<&Config::pid_file>, "File that holds the process id while the server runs"},
    {"loglevel", "notice", kLive, kChoice<&Config::log_level, kLogLevels>,
     "debug, verbose, notice, warning or nothing"},
    {"logfile", "", kAtStart, kText<&Config::log_file>, "File to log to; empty means standard output"},
    {"syslog-enabled", "no", kAtStart, kSwitch<&Config::uses_syslog>, "Log to syslog as well"},
    {"syslog-ident", "cellar", kAtStart, kText<&Config::syslog_name>, "The server's name there"},
    {"syslog-facility", "local0", kAtStart, kChoice<&Config::syslog_facility, kFacilities>,
     "user, or local0 to local7"},
    {"dir", "./cellar-data", kAtStart, kText<&Config::dir>, "Folder for the server's data"},
    {"appendonly", "yes", kLive, kSwitch<&Config::appendonly>, "Log every change before acknowledging it"},
    {"appendfsync", "everysec", kLive, kChoice<&Config::appendfsync, kSyncPolicies>,
     "When the log is synced to the disk: always (before each reply), everysec or no"},
    {"save",
     "3600 1 300 100 60 10000",
     kLive | kList | Setting::kAdds,
     {parse_save_points, show_save_points},
     "Pairs of seconds and changes after which a snapshot is taken; \"\" turns timed snapshots off"},
    {"stop-writes-on-bgsave-error", "yes", kLive, kSwitch<&Config::stop_writes_on_save_error>,
     "Refuse writes while snapshots fail and no log keeps the changes"},
    {"history-max-size", "10gb", kLive, kSize<&Config::history_max_size, 0, INT64_MAX>,
     "Most bytes of the files that keep tables' HISTORY; past it, the oldest is given up"},
    {"auto-aof-rewrite-min-size", "64mb", kLive, kSize<&Config::rewrite_min_size, 0, INT64_MAX>,
     "The log's size below which it never causes a snapshot"},
    {"auto-aof-rewrite-percentage", "100", kLive, kCount<&Config::rewrite_percentage, 0, 1000000>,
     "The log's size, as a percentage of the data's, that causes a snapshot; 0 is never"},

    {"dbfilename", "dump.rdb", kLive, kFileName<&Config::rdb_name>,
     "Redis's snapshot, which is loaded if the folder has none of Cellar's files"},
    {"appendfilename", "appendonly.aof", kAtStart, kFileName<&Config::aof_name>, "Redis's AOF, likewise"},
    {"appenddirname", "appendonlydir", kAtStart, kFileName<&Config::aof_folder_name>,
     "The folder of Redis's multi-part AOF"},
    {"aof-load-truncated", "yes", kLive, kSwitch<&Config::loads_truncated_aof>,
     "Load Redis's AOF even if its last command or transaction is cut short"},
    {"rdbchecksum", "yes", kAtStart, kSwitch<&Config::rdb_checksum>, "Verify and write the checksums of RDB files"},
    {"rdbcompression", "yes", kLive, kSwitch<&Config::rdb_compression>, "Compress the strings in RDB files and DUMP"},
    {"rdb-target", "auto", kLive, kChoice<&Config::rdb_target, kRdbTargets>,
     "The server that RDB files and DUMP are for: auto (the oldest Redis that holds the data), valkey or redis-7.0"},
    {"sanitize-dump-payload", "no", kLive, kChoice<&Config::payload_sanitizing, kSanitizings>,
     "Without effect: every RDB file and payload is checked in full"},

    {"replicaof", "", kList, {parse_primary, show_primary}, "The host and port of a primary to follow"},
    {"masteruser", "", kLive, kText<&Config::primary_user>, "The user that a replica logs in to its primary as"},
    {"masterauth", "", kLive | Setting::kSecret, kPassword<&Config::primary_password>,
     "The password that a replica gives its primary"},
    {"replica-priority", "100", kLive, kCount<&Config::replica_priority, 0, INT32_MAX>,
     "Sentinel promotes the replica with the lowest, but never one with 0"},
    {"replica-read-only", "yes", kLive, kSwitch<&Config::replica_read_only>,
     "With no, a replica takes writes, which last until its next full sync"},
    {"replica-serve-stale-data", "yes", kLive, kSwitch<&Config::serves_stale_data>,
     "With no, a replica whose link is down answers MASTERDOWN"},
    {"replica-announced", "yes", kLive, kSwitch<&Config::is_announced>,
     "With no, Sentinel does not tell clients of this replica"},
    {"replica-announce-ip",
     "",
     kLive,
     {parse_announced_host, kText<&Config::announced_host>.show},
     "The address that a replica's primary lists for it; empty is the one that it connects from"},
    {"replica-announce-port", "0", kLive, kCount<&Config::announced_port, 0, 65535>,
     "The port that a replica's primary lists for it; 0 is the one that it listens on"},
    {"repl-timeout", "60", kLive, kCount<&Config::replication_timeout, 1, 86400>,
     "Seconds of silence after which either end drops a replication link"},
    {"repl-backlog-size", "32mb", kLive, kSize<&Config::backlog_size, 0, INT64_MAX>,
     "Recent changes kept in memory, so that a replica can resume after a break"},
    {"repl-backlog-ttl", "3600", kLive, kCount<&Config::backlog_seconds, 0, INT32_MAX>,
     "Seconds with no replica after which a primary stops keeping those changes; 0 is never"},
    {"wait-for-replicas", "yes", kLive, kSwitch<&Config::wait_for_replicas>,
     "Reply only once the replicas in sync have the write, and refuse writes when cut off; no suits a cache"},
    {"min-replicas-to-write", "0", kLive, kCount<&Config::min_replicas, 0, INT32_MAX>,
     "Writes are refused unless this many replicas are within min-replicas-max-lag"},
    {"min-replicas-max-lag", "10", kLive, kCount<&Config::max_replica_lag, 0, INT32_MAX>,
     "Seconds of silence after which a replica stops counting toward that; 0 turns the check off"},

    {"cluster-etcd", "", kAtStart, kText<&Config::etcd_urls>,
     "The URLs of etcd's members, with commas between them; it makes the server a node of a cluster"},
    {"cluster-name", "", kAtStart, kText<&Config::cluster_name>, "Which of the clusters in that etcd to join"},
    {"cluster-port", "0", kAtStart, kCount<&Config::cluster_port, 0, 65535>,
     "The port for peers and for clients that follow redirects; 0 is the usual one plus 10000"},
    {"cluster-announce-ip", "", kAtStart, kText<&Config::cluster_host>,
     "The address at which others reach this node, if not one in bind or the one that faces etcd"},
    {"cluster-replace-after", "60", kLive, kCount<&Config::replace_after, 1, INT32_MAX>,
     "Seconds for which a replica may be away before a spare node takes its place"},
    {"tls-cluster", "no", kAtStart, kSwitch<&Config::tls_cluster>,
     "Whether the cluster port uses TLS, as it also does with tls-replication or with port 0"},
    {"cluster-etcd-user", "", kAtStart, kText<&Config::etcd_user>, "The user that the node logs in to etcd as"},
    {"cluster-etcd-password", "", Setting::kSecret, kPassword<&Config::etcd_password>, "That user's password"},
    {"cluster-etcd-ca-file", "", kAtStart, kText<&Config::etcd_ca_file>,
     "The authorities that etcd's certificates are checked against, if not the system's"},
    {"cluster-etcd-cert-file", "", kAtStart, kText<&Config::etcd_cert_file>,
     "The certificate that the node shows etcd"},
    {"cluster-etcd-key-file", "", kAtStart, kText<&Config::etcd_key_file>, "That certificate's private key"},

    {"databases", "16", kAtStart, kCount<&Config::databases, 1, kMostDatabases>, "Number of Redis databases"},
    {"max-tables", "4096", kLive, kCount<&Config::max_tables, 1, INT32_MAX>, "Most tables"},
    {"maxmemory",
     "auto",
     kLive,
     {parse_max_memory, show_max_memory, report_max_memory},
     "Most memory for data; 0 is no limit; auto is about 3/4 of what the process may use, and never evicts"},
    {"maxmemory-policy", "noeviction", kLive, kChoice<&Config::eviction_policy, kPolicies>,
     "What goes at maxmemory: noeviction, allkeys-lru, -lfu or -random, or volatile-lru, -lfu, -random or -ttl"},
    {"maxmemory-clients",
     "auto",
     kLive,
     {parse_client_memory, show_client_memory, report_client_memory},
     "Most memory for all clients' buffers: bytes, or a percentage of maxmemory; auto is 10%, at least 16mb; 0 is no "
     "limit"},
    {"proto-max-bulk-len", "512mb", kLive, kSize<&Config::max_bulk, limits::kMiB, limits::kValue>,
     "Largest value, and largest reply for one row"},
    {"stream-node-max-entries", "100", kLive, kCount<&Config::stream_node_entries, 0, INT64_MAX>,
     "Most entries in a stream's node, which is what trimming with ~ removes whole; 0 is no limit"},
    {"stream-node-max-bytes", "4096", kLive, kSize<&Config::stream_node_bytes, 0, INT64_MAX>,
     "Most bytes in such a node, as Redis counts them; 0 is no limit"},
    {"hll-sparse-max-bytes", "3000", kLive, kSize<&Config::most_sparse_hll_bytes, 0, INT64_MAX>,
     "Size past which a HyperLogLog takes its dense form, of 12 KB"},
    {"hash-max-listpack-entries", "512", kLive, kCount<&Config::packed_hash_entries, 0, INT64_MAX>,
     "Most fields of a hash that stays packed, and so in the order of insertion"},
    {"hash-max-listpack-value", "64", kLive, kSize<&Config::packed_hash_bytes, 0, INT64_MAX>,
     "Longest name or value in such a hash"},
    {"set-max-intset-entries", "512", kLive, kCount<&Config::packed_integers, 0, INT64_MAX>,
     "Most members of a set of integers that stays packed, in ascending order"},
    {"set-max-listpack-entries", "128", kLive, kCount<&Config::packed_set_entries, 0, INT64_MAX>,
     "Most members of another set that stays packed"},
    {"set-max-listpack-value", "64", kLive, kSize<&Config::packed_set_bytes, 0, INT64_MAX>,
     "Longest member of such a set"},
    {"zset-max-listpack-entries", "128", kLive, kCount<&Config::packed_sorted_entries, 0, INT64_MAX>,
     "Most members of a sorted set that stays packed"},
    {"zset-max-listpack-value", "64", kLive, kSize<&Config::packed_sorted_bytes, 0, INT64_MAX>,
     "Longest member of such a sorted set"},
    {"list-max-listpack-size", "-2", kLive, kSigned<&Config::packed_list_size, INT32_MIN, INT32_MAX>,
     "Most elements of a list that OBJECT ENCODING calls a listpack; or -1 to -5, for 4 KB to 64 KB"},
    {"locale-collate",
     "",
     kLive,
     {parse_collation, kText<&Config::collation>.show},
     "Only empty or C: SORT and Lua order text by its bytes"},
    {"client-query-buffer-limit", "1gb", kLive, kSize<&Config::query_buffer_limit, limits::kMiB, INT64_MAX>,
     "Most input that one client may have waiting"},
    {"client-output-buffer-limit",
     "normal 1gb 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
     kLive | kList,
     {parse_output_limits, show_output_limits},
     "For each class of client: unread output that disconnects it at once, and that does so after some seconds"},

    {"slowlog-log-slower-than", "10000", kLive, kSigned<&Config::slowlog_threshold, -1, INT64_MAX>,
     "Microseconds from which a command goes in SLOWLOG; -1 is never"},
    {"slowlog-max-len", "128", kLive, kCount<&Config::slowlog_length, 0, INT64_MAX>, "Commands that SLOWLOG keeps"},
    {"slowlog-entry-max-argc", "32", kLive, kCount<&Config::slowlog_arguments, 2, INT32_MAX>,
     "Words of a command that SLOWLOG keeps"},
    {"slowlog-entry-max-string-len", "128", kLive, kSize<&Config::slowlog_argument_bytes, 1, INT64_MAX>,
     "Bytes of each word that it keeps"},
    {"latency-monitor-threshold", "0", kLive, kCount<&Config::latency_threshold, 0, INT32_MAX>,
     "Milliseconds from which LATENCY LATEST reports a command; 0 is never"},
    {"latency-tracking", "yes", kLive, kSwitch<&Config::tracks_latency>,
     "Whether to keep each command's times for LATENCY HISTOGRAM and INFO latencystats"},
    {"latency-tracking-info-percentiles",
     "50 99 99.9",
     kLive | kList,
     {parse_percentiles, show_percentiles},
     "The percentiles that INFO latencystats shows"},
    {"enable-debug-command", "no", kAtStart, kChoice<&Config::debug_callers, kCallers>,
     "Whether clients may run DEBUG SLEEP: no, yes or local"},
    {"acllog-max-len", "128", kLive, kCount<&Config::acl_log_length, 0, INT64_MAX>, "Most entries in ACL LOG"},
    {"notify-keyspace-events",
     "",
     kLive,
     {parse_keyspace_events, show_keyspace_events},
     "Which events of Redis keys are published, in Redis's letters, such as Ex"},
    {"tracking-table-max-keys", "1000000", kLive, kCount<&Config::max_tracked_keys, 0, INT64_MAX>,
     "Most keys that are remembered for CLIENT TRACKING; 0 is no limit"},
    {"busy-reply-threshold", "5000", kLive, kCount<&Config::busy_threshold, 0, INT32_MAX>,
     "Milliseconds that a script runs before other clients get BUSY and may kill it; 0 is for ever"},
    {"script-memory-limit", "256mb", kLive, kSize<&Config::script_memory_limit, limits::kMiB, INT64_MAX>,
     "Most memory that Lua may use"},
};

}  // namespace

std::span<const Setting> settings() {
  // Never destroyed, since a host may stop a server while it exits.
  static const auto& all = *[] {
    auto* both = new std::vector<Setting>(std::begin(kSettings), std::end(kSettings));
    both->insert(both->end(), shown_only_settings().begin(), shown_only_settings().end());
    return both;
  }();
  return all;
}

}  // namespace cellar
