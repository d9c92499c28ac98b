#include "server/app/command_registry.h"

#include <mutex>

#include "server/commands/groups.h"

namespace cellar {
namespace {

constexpr CommandGroup kGroups[] = {
    {"table", row_commands},
    {"table", range_commands},
    {"table", schema_commands},
    {"table", table_operation_commands},
    {"table", feed_commands},
    {"table", index_commands},
    {"table", row_key_commands},

    {"string", string_commands},
    {"string", subsequence_commands},
    {"bitmap", bitmap_commands},
    {"hyperloglog", hyperloglog_commands},
    {"generic", key_commands},
    {"generic", sort_commands},
    {"generic", database_commands},
    {"generic", dump_commands},
    {"hash", hash_commands},
    {"hash", hash_expiry_commands},
    {"list", list_commands},
    {"set", set_commands},
    {"sorted-set", sorted_set_commands},
    {"sorted-set", sorted_range_commands},
    {"sorted-set", sorted_algebra_commands},
    {"geo", geo_commands},
    {"stream", stream_commands},
    {"stream", stream_group_commands},
    {"stream", stream_delivery_commands},

    {"connection", connection_commands},
    {"connection", client_commands},
    {"connection", client_control_commands},
    {"connection", tracking_commands},
    {"transactions", transaction_commands},
    {"pubsub", pubsub_commands},
    {"scripting", script_commands},
    {"scripting", function_commands},

    {"server", server_commands},
    {"server", persistence_commands},
    {"server", replication_commands},
    {"server", rdb_commands},
    {"server", info_commands},
    {"server", config_commands},
    {"server", acl_commands},
    {"server", diagnostic_commands},
    {"server", latency_commands},
    {"server", memory_commands},
    {"server", introspection_commands},
    {"cluster", cluster_commands},
    {"cluster", cluster_admin_commands},
    {"cluster", peer_commands},
    {"cluster", peer_data_commands},
};

}  // namespace

void register_commands() {
  static std::once_flag once;
  std::call_once(once, [] { install_commands(kGroups); });
}

}  // namespace cellar
