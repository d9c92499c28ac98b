#pragma once

#include "engine/redis/sorted_set.h"
#include "protocol/reply.h"

namespace cellar {

// Writes an array of a sorted set's members. With scores it is flat in RESP2, and has a pair for each in RESP3.
class ScoredMembers {
 public:
  ScoredMembers(Reply& reply, size_t count, bool with_scores) : reply_(reply), with_scores_(with_scores) {
    reply.array(with_scores && !reply.resp3() ? 2 * count : count);
  }

  void operator()(std::string_view member, double score) const {
    if (with_scores_ && reply_.resp3()) reply_.array(2);
    reply_.bulk(member);
    if (with_scores_) reply_.real(score);
  }

 private:
  Reply& reply_;
  bool with_scores_;
};

}  // namespace cellar
