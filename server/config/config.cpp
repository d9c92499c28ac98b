#include "server/config/config.h"

#include <algorithm>
#include <sstream>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/core/schema.h"
#include "net/tls/tls.h"
#include "protocol/words.h"
#include "server/config/redis_settings.h"
#include "server/config/resources.h"
#include "server/config/setting_types.h"

namespace cellar {

Status StopOptions::add(std::string_view word) {
  constexpr std::string_view kStopWords[] = {"default", "save", "nosave", "now", "force"};
  bool* const options[] = {nullptr, &saves, &never_saves, &now, &force};
  if (bool* option = options[CELLAR_TRY(parse_choice(word, kStopWords))]) *option = true;
  return saves && never_saves ? error("save and nosave cannot both be given") : Status();
}

std::string StopOptions::words() const {
  const std::string text = fmt::format("{}{}{}{}", saves ? " save" : "", never_saves ? " nosave" : "",
                                       now ? " now" : "", force ? " force" : "");
  return text.empty() ? "default" : text.substr(1);
}

Status Address::check_host(std::string_view host) {
  const auto fits = [](char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') ||
           std::string_view(".-_:%").find(c) != std::string_view::npos;
  };
  if (host.size() <= UINT8_MAX && std::all_of(host.begin(), host.end(), fits)) return {};
  return error("'{}' is not a host name or an IP address", printable(host));
}

Result<Address> Address::parse(Words words) {
  if (words.empty()) return Address();
  if (words.size() != 2 || words[0].empty()) return error("expected a host and a port, as two words");
  if (same_word(words[0], "no") && same_word(words[1], "one")) return Address();
  const int64_t port = parse_integer(words[1]).value_or(0);
  if (port < 1 || port > UINT16_MAX) return error("Invalid master port");
  CELLAR_TRY(check_host(words[0]));
  return Address{std::string(words[0]), static_cast<size_t>(port)};
}

Config Config::defaults() {
  Config config;
  for (const Setting& setting : settings()) CELLAR_ASSERT(setting.set(config, {&setting.initial, 1}));
  return config;
}

size_t Config::memory_limit() const { return max_memory.value_or(memory_for_data(usable_memory)); }

size_t Config::client_memory_limit() const {
  const auto& [kind, amount] = max_client_memory;
  if (kind == ClientMemoryLimit::kBytes) return amount;
  if (kind == ClientMemoryLimit::kPercent) return memory_limit() / 100 * amount;
  constexpr size_t kLeast = 16 * limits::kMiB;
  const size_t whole = memory_limit() > 0 ? memory_limit() : usable_memory;
  return whole == 0 ? 0 : std::max(whole / 10, kLeast);
}

Status Setting::set(Config& config, Words words) const {
  if ((traits & kShownOnly) != 0 && !words.empty()) return access.parse(config, words);
  if ((traits & kList) == 0) {
    return words.size() == 1 ? access.parse(config, words) : error("expected one value, and got {}", words.size());
  }
  if (words.size() != 1) return words.empty() ? error("expected a value") : access.parse(config, words);
  Arena arena;
  std::vector<std::string_view> split;
  return split_words(words[0], arena, split) ? access.parse(config, split) : error("unbalanced quotes");
}

const Setting* find_setting(std::string_view name) {
  for (const SettingAlias& other : setting_aliases()) {
    if (same_word(other.alias, name)) name = other.name;
  }
  for (const Setting& setting : settings()) {
    if (same_word(setting.name, name)) return &setting;
  }
  return nullptr;
}

Status load_tls(Config& config) {
  if ((config.tls_port == 0 && !config.tls_replication) || config.tls != nullptr) return {};
  if (config.tls_cert_file.empty() || config.tls_key_file.empty()) {
    return error("TLS needs the settings tls-cert-file and tls-key-file");
  }
  if (config.tls_client_auth != Config::ClientAuth::kNo && config.tls_ca_file.empty() && config.tls_ca_folder.empty()) {
    return error("TLS needs tls-ca-cert-file or tls-ca-cert-dir to verify clients, or else tls-auth-clients no");
  }
  config.tls = CELLAR_TRY(TlsContext::load(config, TlsContext::kServer));
  config.outbound_tls = config.tls;
  if (config.tls_client_cert_file.empty() != config.tls_client_key_file.empty()) {
    return error("tls-client-cert-file and tls-client-key-file go together");
  }
  if (config.tls_client_cert_file.empty()) return {};
  TlsSettings outbound = config;
  outbound.tls_cert_file = config.tls_client_cert_file;
  outbound.tls_key_file = config.tls_client_key_file;
  outbound.tls_key_password = config.tls_client_key_password;
  config.outbound_tls = CELLAR_TRY(TlsContext::load(outbound, TlsContext::kServer));
  return {};
}

std::vector<std::string> Config::etcd_members() const {
  std::vector<std::string> urls;
  std::istringstream list(etcd_urls);
  for (std::string url; std::getline(list >> std::ws, url, ',');)
    urls.push_back(url.substr(0, url.find_last_not_of("/ ") + 1));
  return urls;
}

Status fit_cluster(Config& config) {
  constexpr size_t kPortDistance = 10000;
  if (!config.is_clustered()) return {};
  if (config.etcd_members().empty()) return error("cluster-etcd has no URL");
  if (!is_family_name(config.cluster_name)) {
    return error("cluster-etcd needs a cluster-name, which is 1 to {} of A-Z a-z 0-9 _ . -", limits::kFamilyName);
  }
  for (const std::string& url : config.etcd_members()) {
    if (url.starts_with("http://") || url.starts_with("https://")) continue;
    return error("cluster-etcd takes URLs with commas between them, such as http://10.0.0.1:2379, not '{}'",
                 printable(url));
  }
  CELLAR_TRY(Address::check_host(config.cluster_host));
  if (!config.wait_for_replicas || !config.replica_read_only || config.replica_priority == 0) {
    return error("a cluster needs wait-for-replicas yes, replica-read-only yes, and a replica-priority above 0");
  }
  if (config.port == 0 && config.tls_port == 0) return error("a cluster's node needs a port or a tls-port");
  config.tls_replication = config.peers_use_tls = config.tls_replication || config.tls_cluster || config.port == 0;
  const size_t usual = config.peers_use_tls && config.tls_port != 0 ? config.tls_port : config.port;
  config.peer_port = config.cluster_port != 0 ? config.cluster_port : usual + kPortDistance;
  if (config.peer_port <= UINT16_MAX) return {};
  return error("port {} leaves no room for a cluster port {} higher; set cluster-port", usual, kPortDistance);
}

std::string usage() {
  std::string text =
      "Usage: cellar-server [FILE] [--name value]... [-]\n"
      "       cellar-server --help | --version\n\n"
      "FILE holds settings in redis.conf syntax, one a line, and - reads more from standard input. Flags override "
      "both.\n"
      "They may also use include, user and rename-command. Settings that only tune Redis are accepted, without "
      "effect.\n"
      "Example: cellar-server --port 7400 --threads 2\n\n"
      "Settings, with their defaults:\n";
  for (const Setting& setting : settings()) {
    if ((setting.traits & Setting::kShownOnly) != 0) continue;
    text += fmt::format("  --{} {}\n      {}\n", setting.name, setting.initial.empty() ? "\"\"" : setting.initial,
                        setting.help);
  }
  return text;
}

}  // namespace cellar
