#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "database/settings.h"
#include "net/listen_settings.h"
#include "net/tls/tls_settings.h"
#include "persistence/rdb/settings.h"
#include "server/config/keyspace_events.h"
#include "server/config/log.h"

namespace cellar {

class TlsContext;
enum class EvictionPolicy : uint8_t;

// When a client that does not read its replies is disconnected. 0 is no limit.
struct OutputLimit {
  enum Class : uint8_t { kNormal, kReplica, kPubSub };

  size_t hard = 0;
  size_t soft = 0;
  size_t soft_seconds = 0;
};

// The value of maxmemory-clients.
struct ClientMemoryLimit {
  enum Kind : uint8_t { kAuto, kBytes, kPercent };
  Kind kind = kAuto;
  size_t amount = 0;
};

// How a stop goes, as SHUTDOWN's words or the setting for a signal say.
struct alignas(4) StopOptions {
  // Any of default, save, nosave, now and force.
  Status add(std::string_view word);
  std::string words() const;

  bool saves = false;
  bool never_saves = false;
  bool now = false;    // without waiting for replicas
  bool force = false;  // even if the data cannot be saved
};

using Words = std::span<const std::string_view>;

// Where another server listens.
struct Address {
  // A host and a port; or, for no address, NO ONE or no words.
  static Result<Address> parse(Words words);
  // Hosts are written into INFO, so they may hold only what names and IP addresses do.
  static Status check_host(std::string_view host);

  bool is_set() const { return !host.empty(); }
  std::string name() const { return host + ":" + std::to_string(port); }
  bool operator==(const Address&) const = default;

  std::string host;
  size_t port = 0;
};

// The server's settings. Their names, defaults and meanings are in settings.cpp.
struct Config : StoreSettings, ListenSettings, TlsSettings, rdb::Settings {
  static Config defaults();
  // The maxmemory that is in effect; 0 is no limit.
  size_t memory_limit() const;
  // The bytes that maxmemory-clients stands for; 0 is no limit.
  size_t client_memory_limit() const;

  bool is_clustered() const { return !etcd_urls.empty(); }
  std::vector<std::string> etcd_members() const;

  std::string file;  // the configuration file that was read, if any

  size_t tcp_keepalive = 0;
  size_t idle_timeout = 0;
  size_t threads = 0;
  size_t max_clients = 0;

  bool protected_mode = false;
  std::string password;  // the default user's, as # and its hash; empty for none
  std::string acl_file;
  std::map<std::string, std::vector<std::string>> users;  // the words of each `user` line, by the first
  bool grants_channels = false;                           // to a new user
  // From rename-command, in lower case: the command that a name now stands for, or an empty string for none.
  std::map<std::string, std::string> command_names;
  enum Callers : uint8_t { kNobody, kAnyone, kLocal };
  Callers debug_callers = kNobody;

  bool tls_replication = false;
  // What the TLS settings' files held when load_tls() read them. Null until then, and while nothing uses TLS.
  std::shared_ptr<const TlsContext> tls;
  std::shared_ptr<const TlsContext> outbound_tls;  // the same, but with these three if they are given
  std::string tls_client_cert_file;
  std::string tls_client_key_file;
  std::string tls_client_key_password;

  bool daemonize = false;
  std::string pid_file;
  LogLevel log_level = LogLevel::kNotice;
  std::string log_file;
  bool uses_syslog = false;
  std::string syslog_name;
  uint8_t syslog_facility = 0;  // 0 for user, then local0 to local7
  enum Supervision : uint8_t { kUnsupervised, kUpstart, kSystemd, kAnySupervisor };
  Supervision supervision = kUnsupervised;
  enum OomScoring : uint8_t { kNoScore, kRelative, kAlsoRelative, kAbsolute };
  OomScoring oom_scoring = kNoScore;
  std::array<int64_t, 3> oom_scores = {};
  StopOptions on_sigterm;
  StopOptions on_sigint;
  size_t shutdown_timeout = 0;  // seconds
  std::string collation;
  std::string dir;

  // Where Redis's files are, and how they are read.
  std::string rdb_name;
  std::string aof_name;
  std::string aof_folder_name;
  bool loads_truncated_aof = false;
  uint8_t payload_sanitizing = 0;  // only shown, since every payload is checked in full
  // Whether the file or the flags named these settings, whose defaults differ from Redis's.
  bool names_dir = false;
  bool names_appendonly = false;

  size_t databases = 0;
  size_t max_tables = 0;
  std::optional<size_t> max_memory;  // empty for auto
  size_t usable_memory = 0;          // by the process; 0 in an embedded server, since its host decides about that
  EvictionPolicy eviction_policy = {};
  ClientMemoryLimit max_client_memory;
  size_t max_bulk = 0;
  size_t stream_node_entries = 0;  // 0 is no limit
  size_t stream_node_bytes = 0;    // the same
  size_t most_sparse_hll_bytes = 0;
  size_t query_buffer_limit = 0;
  std::array<OutputLimit, 3> output_limits;

  Address primary;
  std::string primary_user;
  std::string primary_password;
  size_t replica_priority = 0;
  bool replica_read_only = false;
  bool serves_stale_data = false;
  bool is_announced = false;
  std::string announced_host;
  size_t announced_port = 0;
  size_t replication_timeout = 0;  // seconds
  bool wait_for_replicas = false;
  size_t min_replicas = 0;
  size_t max_replica_lag = 0;  // seconds

  std::string etcd_urls;  // with commas between them
  std::string etcd_user;
  std::string etcd_password;
  std::string etcd_ca_file;
  std::string etcd_cert_file;
  std::string etcd_key_file;
  std::string cluster_name;
  size_t cluster_port = 0;
  std::string cluster_host;
  bool tls_cluster = false;
  size_t replace_after = 0;  // seconds

  KeyspaceEventFlags keyspace_events;
  size_t max_tracked_keys = 0;  // 0 is no limit
  size_t acl_log_length = 0;
  bool tracks_latency = false;
  std::vector<std::string> latency_percentiles;

  int64_t slowlog_threshold = 0;  // microseconds; negative is never
  size_t slowlog_length = 0;
  size_t slowlog_arguments = 0;
  size_t slowlog_argument_bytes = 0;
  size_t latency_threshold = 0;  // milliseconds; 0 is never
  size_t busy_threshold = 0;     // the same
  size_t script_memory_limit = 0;

  // See EncodingLimits.
  size_t packed_hash_entries = 0;
  size_t packed_hash_bytes = 0;
  size_t packed_set_entries = 0;
  size_t packed_set_bytes = 0;
  size_t packed_sorted_entries = 0;
  size_t packed_sorted_bytes = 0;
  size_t packed_integers = 0;
  int64_t packed_list_size = 0;

  std::map<std::string_view, std::string> shown_only;  // the values of such settings, where they are not the initial
};

// One setting, for the configuration file, flags, --help and CONFIG alike.
struct Setting {
  enum Traits : uint8_t {
    kAtStart = 0,
    kLive = 1,        // CONFIG SET may change it
    kList = 2,        // its value is several words
    kAdds = 4,        // in a file or flags, naming it again adds to the list, and "" empties it
    kSecret = 8,      // its value is kept out of SLOWLOG, MONITOR, the command line and files that anyone may read
    kShownOnly = 16,  // Redis has it, and here it has no effect
  };

  // Takes the words after the name. A list may also come as one word with spaces in it.
  Status set(Config& config, Words words) const;

  std::string_view name;
  std::string_view initial;
  uint8_t traits;
  struct Access {
    Status (*parse)(Config&, Words);
    std::string (*show)(const Config&);           // in a form that `parse` reads back
    std::string (*report)(const Config&) = show;  // for CONFIG GET
  } access;
  std::string_view help;
};

std::span<const Setting> settings();
// By its name or an alias, in any case. Null when there is none.
const Setting* find_setting(std::string_view name);

std::string usage();

// Fills in Config::tls and outbound_tls, if it is needed and is null.
Status load_tls(Config& config);
// Fails if the settings do not suit a cluster's node, and works out its port. It does nothing for a lone server.
Status fit_cluster(Config& config);

}  // namespace cellar
