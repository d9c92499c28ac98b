#include "server/config/config.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "net/tls/tls.h"
#include "protocol/words.h"
#include "server/config/resources.h"
#include "server/config/text_file.h"

namespace cellar {
namespace {

// The settings that have been named so far.
using Named = std::set<const Setting*>;

Status apply(Config& config, Named& named, std::string_view name, Words words) {
  const Setting* setting = find_setting(name);
  if (setting == nullptr) {
    // What follows an = may be a password.
    const size_t equals = name.find('=');
    if (equals == std::string_view::npos) {
      return error("unknown setting '{}'; cellar-server --help lists them", printable(name));
    }
    return error("unknown setting '{}=...'; a space goes between a name and its value",
                 printable(name.substr(0, equals)));
  }
  const bool adds = !named.insert(setting).second && (setting->traits & Setting::kAdds) != 0;
  const std::string earlier = adds ? setting->access.show(config) : "";
  Status status = setting->set(config, words);
  if (status && adds && !setting->access.show(config).empty()) {
    const std::string both = earlier + " " + setting->access.show(config);
    status = setting->set(config, std::array{std::string_view(both)});
  }
  return status ? status : error("{}: {}", setting->name, status.message());
}

Status read_file(Config& config, Named& named, const std::string& path) {
  CELLAR_TRY(for_each_line(path, [&](std::string_view line) {
    Arena arena;
    std::vector<std::string_view> words;
    if (!split_words(line, arena, words)) return error("unbalanced quotes");
    return words.empty() ? Status() : apply(config, named, words[0], Words(words).subspan(1));
  }));
  config.file = std::filesystem::absolute(path);
  return {};
}

}  // namespace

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
  if ((traits & kList) == 0) {
    return words.size() == 1 ? access.parse(config, words) : error("expected one value, and got {}", words.size());
  }
  if (words.size() != 1) return words.empty() ? error("expected a value") : access.parse(config, words);
  Arena arena;
  std::vector<std::string_view> split;
  return split_words(words[0], arena, split) ? access.parse(config, split) : error("unbalanced quotes");
}

const Setting* find_setting(std::string_view name) {
  for (const Setting& setting : settings()) {
    if (same_word(setting.name, name)) return &setting;
  }
  return nullptr;
}

Result<Config> read_config(Words arguments) {
  Config config = Config::defaults();
  Named named;
  size_t at = 0;
  if (!arguments.empty() && !arguments[0].starts_with('-'))
    CELLAR_TRY(read_file(config, named, std::string(arguments[at++])));
  while (at < arguments.size()) {
    std::string_view name = arguments[at++];
    if (!name.starts_with("--")) return error("expected a flag such as --port, and got '{}'", printable(name));
    name.remove_prefix(2);
    std::vector<std::string_view> words;
    if (const size_t equals = name.find('='); equals != std::string_view::npos) {
      words.push_back(name.substr(equals + 1));
      name = name.substr(0, equals);
    }
    while (at < arguments.size() && !arguments[at].starts_with("--")) words.push_back(arguments[at++]);
    CELLAR_TRY(apply(config, named, name, words));
  }
  config.names_dir = named.contains(find_setting("dir"));
  config.names_appendonly = named.contains(find_setting("appendonly"));
  return config;
}

void hide_secrets(std::span<char*> arguments) {
  bool is_secret = false;
  for (char* value : arguments) {
    if (const std::string_view word = value; word.starts_with("--")) {
      const size_t name_end = std::min(word.find('='), word.size());
      const Setting* setting = find_setting(word.substr(2, name_end - 2));
      is_secret = setting != nullptr && (setting->traits & Setting::kSecret) != 0;
      value += std::min(name_end + 1, word.size());
    }
    if (is_secret) std::memset(value, '*', std::strlen(value));
  }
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
  return {};
}

std::string usage() {
  std::string text =
      "Usage: cellar-server [FILE] [--name value]...\n"
      "       cellar-server --help | --version\n\n"
      "FILE holds settings in redis.conf syntax, one a line. Flags override it.\n"
      "Example: cellar-server --port 7400 --threads 2\n\n"
      "Settings, with their defaults:\n";
  for (const Setting& setting : settings()) {
    text += fmt::format("  --{} {}\n      {}\n", setting.name, setting.initial.empty() ? "\"\"" : setting.initial,
                        setting.help);
  }
  return text;
}

}  // namespace cellar
