#pragma once

#include <string_view>

#include "engine/tables/aggregate_job.h"
#include "server/commands/tables/table_request.h"
#include "server/core/session.h"

namespace cellar {

// Works out the reply to a CAGG, a slice at a time. A shard's part of a cluster's is its groups' state, as one string.
class AggregateReply {
 public:
  // Takes over the parsed request.
  AggregateReply(const Session& session, std::string_view table, TableRequest& request);

  // Returns true once it has replied.
  Result<bool> run_slice(Session& session, Reply& reply);
  AggregateJob& job() { return job_; }

 private:
  const bool is_partial_;
  AggregateJob job_;
  Reply groups_;
};

}  // namespace cellar
