#pragma once

#include <array>

#include "engine/core/locate_ahead.h"
#include "protocol/request_parser.h"
#include "server/core/command.h"

namespace cellar {

// The tuned path: parses up to 32 pipelined requests without copying, prefetches their rows together, and runs them in
// order under one hold of the global lock. Each thread has one, for all of its sessions.
class Batch {
 public:
  enum Outcome : uint8_t {
    kMore,       // call again
    kNeedInput,  // what is left is not a whole request
    kStopped,    // the session is suspended or ending
    kPostponed,  // the next request must be tried again shortly
  };

  // Runs one batch from the start of `input`, and removes what it ran. `parser` is the session's own.
  Outcome run(Session& session, RequestParser& parser, std::string_view& input);

 private:
  struct Request {
    size_t first;  // in arguments_
    size_t count;
    size_t end;  // in the input
    const Command* command;
  };

  Arguments::List arguments_of(const Request& request) const {
    return {arguments_.data() + request.first, request.count};
  }
  RowsAhead look_ahead(Session& session);

  std::array<Request, kMostUpcoming> requests_ = {};
  std::array<Upcoming, kMostUpcoming> upcoming_;
  size_t size_ = 0;
  std::vector<std::string_view> arguments_;
  Arena arena_;
};

}  // namespace cellar
