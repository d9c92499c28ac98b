#pragma once

#include "server/core/command.h"
#include "server/core/session.h"

// Each file of commands declares its own; app/command_registry.cpp gathers them into the table.
namespace cellar {

CommandSpecs row_commands();
CommandSpecs range_commands();
CommandSpecs schema_commands();
CommandSpecs table_operation_commands();
CommandSpecs feed_commands();
CommandSpecs index_commands();
CommandSpecs row_key_commands();

CommandSpecs string_commands();
CommandSpecs subsequence_commands();
CommandSpecs bitmap_commands();
CommandSpecs hyperloglog_commands();
CommandSpecs key_commands();
CommandSpecs sort_commands();
CommandSpecs database_commands();
CommandSpecs dump_commands();
CommandSpecs hash_commands();
CommandSpecs hash_expiry_commands();
CommandSpecs list_commands();
CommandSpecs set_commands();
CommandSpecs sorted_set_commands();
CommandSpecs sorted_range_commands();
CommandSpecs sorted_algebra_commands();
CommandSpecs geo_commands();
CommandSpecs stream_commands();
CommandSpecs stream_group_commands();
CommandSpecs stream_delivery_commands();

CommandSpecs connection_commands();
CommandSpecs client_commands();
CommandSpecs client_control_commands();
CommandSpecs tracking_commands();
CommandSpecs transaction_commands();
CommandSpecs pubsub_commands();
CommandSpecs script_commands();
CommandSpecs function_commands();

CommandSpecs server_commands();
CommandSpecs persistence_commands();
CommandSpecs replication_commands();
CommandSpecs rdb_commands();
CommandSpecs info_commands();
CommandSpecs config_commands();
CommandSpecs acl_commands();
CommandSpecs diagnostic_commands();
CommandSpecs latency_commands();
CommandSpecs memory_commands();
CommandSpecs introspection_commands();

CommandSpecs cluster_commands();
CommandSpecs cluster_admin_commands();
CommandSpecs peer_commands();
CommandSpecs peer_data_commands();

}  // namespace cellar
