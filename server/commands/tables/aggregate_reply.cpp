#include "server/commands/tables/aggregate_reply.h"

#include <utility>

namespace cellar {
namespace {

void write_group(std::span<const GroupField> fields, Reply& reply) {
  reply.array(fields.size());
  for (const GroupField& field : fields) {
    if (const auto* integer = std::get_if<int64_t>(&field)) {
      reply.integer(*integer);
    } else if (const auto* bytes = std::get_if<std::string_view>(&field)) {
      reply.bulk(*bytes);
    } else {
      reply.null();
    }
  }
}

}  // namespace

AggregateReply::AggregateReply(const Session& session, std::string_view table, TableRequest& request)
    : is_partial_(request.query.slots != nullptr),
      job_(session.engine(), table, std::exchange(request.query, {}), std::exchange(request.aggregation, {})) {}

Result<bool> AggregateReply::run_slice(Session& session, Reply& reply) {
  const auto write = [&](std::span<const GroupField> fields) {
    if (groups_.bytes().empty()) groups_.array(job_.size());
    write_group(fields, groups_);
  };
  Context& context = session.context();
  groups_.set_resp3(reply.resp3());
  const bool is_done =
      CELLAR_TRY(is_partial_ ? job_.run_partial_slice(context, groups_.bytes()) : job_.run_slice(context, write));
  CELLAR_TRY(session.check_reply_size(groups_));
  if (!is_done) return false;
  if (is_partial_) {
    reply.bulk(groups_.bytes().view());
  } else if (groups_.bytes().empty()) {
    reply.array(0);
  } else {
    reply.bytes().empty() ? reply.bytes().swap(groups_.bytes()) : reply.bytes().append(groups_.bytes().view());
  }
  return true;
}

}  // namespace cellar
