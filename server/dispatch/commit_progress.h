#pragma once

#include "persistence/files/format.h"
#include "server/core/session.h"

namespace cellar {

// How the error ends that takes the place of all the replies that a connection is owed.
constexpr std::string_view kRepliesWithheld = "This connection's last writes may or may not last";

// How far the log and the replicas have got, as a serving thread sees it before it sends replies.
class CommitProgress {
 public:
  // Flushes the log, and then reads how far it and the replicas have got.
  explicit CommitProgress(Worker& worker);

  // What output that has been made by now must wait for.
  Sequence position() const { return position_; }
  // Whether output that was made at `position` may be sent yet. After a failure it must never be.
  Result<bool> allows(const Session& session, OutputContents contents, Sequence position) const {
    const bool is_settled = position <= log_.reached && position <= replicas_.reached && health_;
    return is_settled ? true : judge(session, contents, position);
  }

 private:
  struct Barrier {
    Result<bool> lets_through(OutputContents contents, Sequence position) const;

    Sequence reached = UINT64_MAX;
    Status refusal;  // why it will get no further for now
  };

  Result<bool> judge(const Session& session, OutputContents contents, Sequence position) const;

  Sequence position_ = 0;
  Barrier log_;
  Barrier replicas_;
  Status health_;
};

// Whether the writes in the entries below `position` may have been acknowledged by now. It fails if they are stuck.
Result<bool> is_acknowledged(const Session& session, Sequence position);

}  // namespace cellar
