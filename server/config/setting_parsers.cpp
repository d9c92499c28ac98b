#include "server/config/setting_parsers.h"

#include <algorithm>
#include <charconv>

#include "base/number.h"
#include "base/text.h"
#include "server/config/password.h"
#include "server/config/resources.h"
#include "server/config/setting_types.h"

namespace cellar {
namespace {

constexpr std::string_view kTlsVersions[] = {"TLSv1.2", "TLSv1.3"};
constexpr std::string_view kClientClasses[] = {"normal", "slave", "pubsub"};

}  // namespace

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

// What it shows, it also reads.
Status parse_password(Config& config, Words words) {
  const bool is_ready = words[0].empty() || (words[0].starts_with('#') && is_password_hash(words[0].substr(1)));
  config.password = is_ready ? std::string(words[0]) : '#' + hash_password(words[0]);
  return {};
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

Status parse_oom_scores(Config& config, Words words) {
  if (words.size() != config.oom_scores.size()) return error("expected three numbers");
  for (size_t i = 0; i < words.size(); ++i) config.oom_scores[i] = CELLAR_TRY(parse_signed(words[i], -2000, 2000));
  return {};
}

std::string show_oom_scores(const Config& config) {
  return fmt::format("{} {} {}", config.oom_scores[0], config.oom_scores[1], config.oom_scores[2]);
}

Status parse_collation(Config& config, Words words) {
  const std::string_view name = words[0];
  if (!name.empty() && name != "C" && name != "POSIX" && !name.starts_with("C.")) {
    return error("Cellar sorts text by its bytes, so this can only be \"\" or C");
  }
  config.collation = name;
  return {};
}

}  // namespace cellar
