#pragma once

#include "server/config/config.h"

// The parts of Setting::Access for the settings that have a syntax of their own.
namespace cellar {

Result<size_t> parse_threads(std::string_view text, size_t least, size_t most);
Status parse_max_memory(Config& config, Words words);
std::string show_max_memory(const Config& config);
std::string report_max_memory(const Config& config);
Status parse_permissions(Config& config, Words words);
std::string show_permissions(const Config& config);
Status parse_output_limits(Config& config, Words words);
std::string show_output_limits(const Config& config);
Status parse_client_memory(Config& config, Words words);
std::string show_client_memory(const Config& config);
std::string report_client_memory(const Config& config);
Status parse_keyspace_events(Config& config, Words words);
std::string show_keyspace_events(const Config& config);
Status parse_percentiles(Config& config, Words words);
std::string show_percentiles(const Config& config);
Status parse_save_points(Config& config, Words words);
std::string show_save_points(const Config& config);
Status parse_password(Config& config, Words words);
Status parse_tls_protocols(Config& config, Words words);
std::string show_tls_protocols(const Config& config);
Status parse_primary(Config& config, Words words);
std::string show_primary(const Config& config);
Status parse_announced_host(Config& config, Words words);
Status parse_oom_scores(Config& config, Words words);
std::string show_oom_scores(const Config& config);
Status parse_collation(Config& config, Words words);

}  // namespace cellar
