#include "server/transactions/transaction.h"

namespace cellar {

Status Transaction::add(const Command& command, Arguments::List request, size_t most_bytes) {
  if (aborted_) return {};
  size_t bytes = bytes_ + sizeof(Queued);
  for (const std::string_view argument : request) bytes += sizeof(std::string_view) + argument.size();
  if (bytes > most_bytes) return error("the transaction would pass client-query-buffer-limit; split it");
  bytes_ = bytes;
  queue_.push_back({&command, arguments_.size(), request.size()});
  for (const std::string_view argument : request) arguments_.push_back(arena_.copy(argument));
  return {};
}

}  // namespace cellar
