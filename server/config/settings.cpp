#include <algorithm>
#include <charconv>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/core/engine.h"
#include "server/config/password.h"
#include "server/config/resources.h"
#include "server/config/setting_types.h"

namespace cellar {
namespace {

constexpr std::string_view kCallers[] = {"no", "yes", "local"};
constexpr std::string_view kLogLevels[] = {"debug", "verbose", "notice", "warning", "nothing"};
constexpr std::string_view kSyncPolicies[] = {"always", "everysec", "no"};
constexpr std::string_view kPolicies[] = {"noeviction",   "allkeys-lru",  "allkeys-lfu",     "allkeys-random",
                                          "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"};
constexpr std::string_view kClientAuths[] = {"no", "yes", "optional"};
constexpr std::string_view kTlsVersions[] = {"TLSv1.2", "TLSv1.3"};
constexpr std::string_view kRdbTargets[] = {"auto", "valkey", "redis-7.0"};
constexpr std::string_view kSanitizings[] = {"no", "yes", "clients"};
constexpr std::string_view kClientClasses[] = {"normal", "slave", "pubsub"};

Result<size_t> parse_threads(std::string_view text, size_t least, size_t most) {
  return same_word(text, "auto") ? std::min<size_t>(usable_cores(), 8) : parse_count(text, least, most);
}

Status parse_max_memory(Config& config, Words words) {
  config.max_memory =
      same_word(words[0], "auto") ? std::nullopt : std::optional(CELLAR_TRY(parse_size(words[0], 0, INT64_MAX)));
  return {};
}

std::string show_max_memory(const Config& config) {
  return config.max_memory ? std::to_string(*config.max_memory) : "auto";
}

// Clients expect a number.
std::string report_max_memory(const Config& config) { return std::to_string(config.memory_limit()); }

Status parse_permissions(Config& config, Words words) {
  size_t mode = 0;
  const auto [end, failure] = std::from_chars(words[0].begin(), words[0].end(), mode, 8);
  if (failure != std::errc() || end != words[0].end() || mode > 0777)
    return error("argument must be octal, such as 770");
  config.unix_socket_permissions = mode;
  return {};
}

std::string show_permissions(const Config& config) { return fmt::format("{:o}", config.unix_socket_permissions); }

Status parse_output_limits(Config& config, Words words) {
  if (words.empty() || words.size() % 4 != 0) return error("expected a class, a hard limit, a soft limit and seconds");
  for (; !words.empty(); words = words.subspan(4)) {
    const size_t kind = CELLAR_TRY(parse_choice(same_word(words[0], "replica") ? "slave" : words[0], kClientClasses));
    OutputLimit& limit = config.output_limits[kind];
    limit.hard = CELLAR_TRY(parse_size(words[1], 0, INT64_MAX));
    limit.soft = CELLAR_TRY(parse_size(words[2], 0, INT64_MAX));
    limit.soft_seconds = CELLAR_TRY(parse_count(words[3], 0, INT32_MAX));
  }
  return {};
}

std::string show_output_limits(const Config& config) {
  std::vector<std::string> classes;
  for (const OutputLimit& limit : config.output_limits) {
    classes.push_back(
        fmt::format("{} {} {} {}", kClientClasses[classes.size()], limit.hard, limit.soft, limit.soft_seconds));
  }
  return join_words(classes);
}

Status parse_client_memory(Config& config, Words words) {
  const std::string_view text = words[0];
  if (same_word(text, "auto")) {
    config.max_client_memory = {};
  } else if (text.ends_with('%')) {
    const size_t percent = CELLAR_TRY(parse_count(text.substr(0, text.size() - 1), 0, 100));
    config.max_client_memory = {ClientMemoryLimit::kPercent, percent};
  } else {
    const size_t bytes = CELLAR_TRY(parse_size(text, 0, INT64_MAX));
    config.max_client_memory = {ClientMemoryLimit::kBytes, bytes};
  }
  return {};
}

std::string show_client_memory(const Config& config) {
  const auto& [kind, amount] = config.max_client_memory;
  if (kind == ClientMemoryLimit::kAuto) return "auto";
  return fmt::format("{}{}", amount, kind == ClientMemoryLimit::kPercent ? "%" : "");
}

std::string report_client_memory(const Config& config) {
  const bool is_derived = config.max_client_memory.kind == ClientMemoryLimit::kAuto;
  return is_derived ? std::to_string(config.client_memory_limit()) : show_client_memory(config);
}

Status parse_keyspace_events(Config& config, Words words) {
  config.keyspace_events = CELLAR_TRY(KeyspaceEventFlags::parse(words[0]));
  return {};
}

std::string show_keyspace_events(const Config& config) { return config.keyspace_events.letters(); }

Status parse_percentiles(Config& config, Words words) {
  for (const std::string_view word : words) {
    const std::optional<double> percentile = parse_double(word);
    if (!percentile || *percentile < 0 || *percentile > 100) return error("expected numbers from 0 to 100");
  }
  config.latency_percentiles.assign(words.begin(), words.end());
  return {};
}

std::string show_percentiles(const Config& config) { return join_words(config.latency_percentiles); }

Status parse_save_points(Config& config, Words words) {
  if (words.size() % 2 != 0) return error("expected pairs of seconds and changes, or \"\" for no timed snapshots");
  std::vector<SavePoint> points;
  for (; !words.empty(); words = words.subspan(2)) {
    const auto seconds = static_cast<int64_t>(CELLAR_TRY(parse_count(words[0], 1, INT32_MAX)));
    const size_t changes = CELLAR_TRY(parse_count(words[1], 0, INT64_MAX));
    points.push_back({seconds, changes});
  }
  config.save = std::move(points);
  return {};
}

std::string show_save_points(const Config& config) {
  std::vector<std::string> points;
  points.reserve(config.save.size());
  for (const SavePoint& point : config.save) points.push_back(fmt::format("{} {}", point.seconds, point.changes));
  return join_words(points);
}

Status parse_slowlog_threshold(Config& config, Words words) {
  config.slowlog_threshold =
      words[0] == "-1" ? -1 : static_cast<int64_t>(CELLAR_TRY(parse_count(words[0], 0, INT64_MAX)));
  return {};
}

std::string show_slowlog_threshold(const Config& config) { return std::to_string(config.slowlog_threshold); }

// What it shows, it also reads.
Status parse_password(Config& config, Words words) {
  const bool is_ready = words[0].empty() || (words[0].starts_with('#') && is_password_hash(words[0].substr(1)));
  config.password = is_ready ? std::string(words[0]) : '#' + hash_password(words[0]);
  return {};
}

constexpr std::string_view kRedacted = "(redacted)";

// A program that sets what CONFIG GET gave it leaves the password as it is.
Status parse_primary_password(Config& config, Words words) {
  if (words[0] != kRedacted) config.primary_password = words[0];
  return {};
}

std::string report_primary_password(const Config& config) {
  return std::string(config.primary_password.empty() ? "" : kRedacted);
}

Status parse_tls_protocols(Config& config, Words words) {
  config.tls_1_2 = config.tls_1_3 = words.empty();
  for (const std::string_view word : words) {
    (CELLAR_TRY(parse_choice(word, kTlsVersions)) == 0 ? config.tls_1_2 : config.tls_1_3) = true;
  }
  return {};
}

std::string show_tls_protocols(const Config& config) {
  return std::string(config.tls_1_2 && config.tls_1_3 ? "" : kTlsVersions[config.tls_1_2 ? 0 : 1]);
}

Status parse_primary(Config& config, Words words) {
  config.primary = CELLAR_TRY(Address::parse(words));
  return {};
}

std::string show_primary(const Config& config) {
  return config.primary.is_set() ? fmt::format("{} {}", config.primary.host, config.primary.port) : "";
}

Status parse_announced_host(Config& config, Words words) {
  CELLAR_TRY(Address::check_host(words[0]));
  config.announced_host = words[0];
  return {};
}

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

    {"tls-port", "0", kAtStart, kCount<&Config::tls_port, 0, 65535>, "TCP port for TLS; 0 turns it off"},
    {"tls-cert-file", "", kLive, kText<&Config::tls_cert_file>, "The server's certificate and its chain, in PEM"},
    {"tls-key-file", "", kLive, kText<&Config::tls_key_file>, "That certificate's private key, in PEM"},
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

    {"daemonize", "no", kAtStart, kSwitch<&Config::daemonize>, "Go into the background once listening"},
    {"pidfile", "", kAtStart, kText<&Config::pid_file>, "File that holds the process id while the server runs"},
    {"loglevel", "notice", kLive, kChoice<&Config::log_level, kLogLevels>,
     "debug, verbose, notice, warning or nothing"},
    {"logfile", "", kAtStart, kText<&Config::log_file>, "File to log to; empty means standard output"},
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
    {"masterauth",
     "",
     kLive | Setting::kSecret,
     {parse_primary_password, kText<&Config::primary_password>.show, report_primary_password},
     "The password that a replica gives its primary"},
    {"replica-priority", "100", kLive, kCount<&Config::replica_priority, 0, INT32_MAX>,
     "Sentinel promotes the replica with the lowest, but never one with 0"},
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

    {"databases", "16", kAtStart, kCount<&Config::databases, Engine::kDatabases, Engine::kDatabases>,
     "Number of Redis databases; always 16"},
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
    {"client-query-buffer-limit", "1gb", kLive, kSize<&Config::query_buffer_limit, limits::kMiB, INT64_MAX>,
     "Most input that one client may have waiting"},
    {"client-output-buffer-limit",
     "normal 1gb 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
     kLive | kList,
     {parse_output_limits, show_output_limits},
     "For each class of client: unread output that disconnects it at once, and that does so after some seconds"},

    {"slowlog-log-slower-than",
     "10000",
     kLive,
     {parse_slowlog_threshold, show_slowlog_threshold},
     "Microseconds from which a command goes in SLOWLOG; -1 is never"},
    {"slowlog-max-len", "128", kLive, kCount<&Config::slowlog_length, 0, INT64_MAX>, "Commands that SLOWLOG keeps"},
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

std::span<const Setting> settings() { return kSettings; }

}  // namespace cellar
