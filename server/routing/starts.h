#pragma once

#include "server/routing/gather.h"

// The commands that no one shard can answer. Each function here is a Start.

namespace cellar::cluster {

// key_gathers.cpp
Status start_mget(Session& session, const Command& command, Arguments::List request);
Status start_key_count(Session& session, const Command& command, Arguments::List request);  // DEL, EXISTS and the like
Status start_sum(Session& session, const Command& command, Arguments::List request);        // DBSIZE, CCOUNT, CDELRANGE
Status start_keys(Session& session, const Command& command, Arguments::List request);
Status start_scan(Session& session, const Command& command, Arguments::List request);
Status start_randomkey(Session& session, const Command& command, Arguments::List request);
Status start_flush(Session& session, const Command& command, Arguments::List request);
Status start_least(Session& session, const Command& command, Arguments::List request);  // WAIT, SCRIPT EXISTS
Status start_broadcast(Session& session, const Command& command, Arguments::List request);
Status start_cmget(Session& session, const Command& command, Arguments::List request);

// table_gathers.cpp
Status start_cagg(Session& session, const Command& command, Arguments::List request);
Status start_columns(Session& session, const Command& command, Arguments::List request);
Status start_table_info(Session& session, const Command& command, Arguments::List request);
Status start_buckets(Session& session, const Command& command, Arguments::List request);
Status start_hotrows(Session& session, const Command& command, Arguments::List request);

// scan_gather.cpp and feed_gather.cpp
Status start_cscan(Session& session, const Command& command, Arguments::List request);
Status start_cchanges(Session& session, const Command& command, Arguments::List request);

// table_changes.cpp
Status start_create(Session& session, const Command& command, Arguments::List request);
Status start_alter(Session& session, const Command& command, Arguments::List request);
Status start_removal(Session& session, const Command& command, Arguments::List request);  // DROP and TRUNCATE
Status start_rename(Session& session, const Command& command, Arguments::List request);
Status start_copy(Session& session, const Command& command, Arguments::List request);
Status start_create_index(Session& session, const Command& command, Arguments::List request);
Status start_drop_index(Session& session, const Command& command, Arguments::List request);
Status start_list(Session& session, const Command& command, Arguments::List request);
Status start_cdump(Session& session, const Command& command, Arguments::List request);
// The second half of FLUSHALL.
Result<std::unique_ptr<Suspension>> drop_all_tables(Session& session, const Command& command, Arguments::List request);

}  // namespace cellar::cluster
