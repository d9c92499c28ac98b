#pragma once

#include <string_view>

#include "server/core/arguments.h"
#include "server/core/slots.h"

namespace cellar {

struct Command;
class Session;
class Worker;

// What a cluster's node does with its clients' requests. server/routing/ implements it. Each function is for the thread
// of the session or the worker.
class Routing {
 public:
  static constexpr auto kSlot = NodeSlot::kRouting;

  virtual ~Routing() = default;

  // Under the global lock: runs the request here, sends it on, or refuses it. False if it must be tried again shortly.
  virtual bool dispatch(Session& session, const Command& command, Arguments::List request) = 0;
  // Fails if a script's command would leave the script's slot.
  virtual Status check_in_script(Session& session, const Command& command, Arguments::List request) = 0;
  // Closes Session::gaps if all their replies have come. Otherwise the session will be woken. No lock is held.
  virtual void fill_gaps(Session& session) = 0;
  // Passes a message on to all the other nodes.
  virtual void publish(Session& session, bool is_sharded, std::string_view channel, std::string_view message) = 0;
  // Closes the worker's links, before its loop ends.
  virtual void leave(Worker& worker) = 0;
};

}  // namespace cellar
