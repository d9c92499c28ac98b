#include <algorithm>

#include "engine/redis/common_subsequence.h"
#include "server/commands/groups.h"
#include "server/commands/redis/string_access.h"

namespace cellar {
namespace {

struct SubsequenceRequest {
  static Result<SubsequenceRequest> parse(Arguments& args) {
    SubsequenceRequest request;
    while (!args.done()) {
      if (args.take("MINMATCHLEN")) {
        request.shortest_run = static_cast<size_t>(std::max<int64_t>(CELLAR_TRY(args.integer()), 0));
        continue;
      }
      bool* flag = args.take("LEN")            ? &request.wants_length
                   : args.take("IDX")          ? &request.wants_runs
                   : args.take("WITHMATCHLEN") ? &request.with_lengths
                                               : nullptr;
      if (flag == nullptr) return syntax_error();
      *flag = true;
    }
    if (request.wants_length && request.wants_runs)
      return error("If you want both the length and indexes, please just use IDX.");
    return request;
  }

  bool wants_length = false;
  bool wants_runs = false;
  bool with_lengths = false;
  size_t shortest_run = 0;
};

void write_common_runs(const std::vector<CommonRun>& runs, const SubsequenceRequest& request, Reply& reply) {
  reply.map(2);
  reply.bulk("matches");
  const size_t opened = reply.open();
  size_t shown = 0;
  size_t total = 0;
  for (const CommonRun& run : runs) {
    total += run.length;
    if (run.length < request.shortest_run) continue;
    ++shown;
    reply.array(request.with_lengths ? 3 : 2);
    for (const size_t start : {run.in_first, run.in_second}) {
      reply.array(2);
      reply.integer(start);
      reply.integer(start + run.length - 1);
    }
    if (request.with_lengths) reply.integer(run.length);
  }
  reply.close_array(opened, shown);
  reply.bulk("len");
  reply.integer(total);
}

Status lcs(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.next(2));
  const auto one = string_in(keys.open(0, Key::kRead));
  const auto other = string_in(keys.open(1, Key::kRead));
  if (!one || !other) return error("The specified keys must contain string values");
  const std::string_view first = one->value_or("");
  const std::string_view second = other->value_or("");
  const SubsequenceRequest request = CELLAR_TRY(SubsequenceRequest::parse(args));
  // Redis's table takes this much. Cellar's is smaller, but the limit also bounds the time.
  if (sizeof(uint32_t) * (first.size() + 1) * (second.size() + 1) > session.config().max_bulk) {
    return error("Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }
  if (request.wants_length) {
    reply.integer(common_subsequence_length(first, second));
  } else if (const std::vector<CommonRun> runs = common_subsequence(first, second); request.wants_runs) {
    write_common_runs(runs, request, reply);
  } else {
    std::string text;
    for (auto run = runs.rbegin(); run != runs.rend(); ++run) text += first.substr(run->in_first, run->length);
    reply.bulk(text);
  }
  return {};
}

constexpr CommandSpec kSubsequenceCommands[] = {
    {"lcs", -3, kReadOnly, acl::kString, kTwoKeys, lcs,
     "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
     "Finds the longest common subsequence of two strings."},
};

}  // namespace

CommandSpecs subsequence_commands() { return kSubsequenceCommands; }

}  // namespace cellar
