#pragma once

#include "server/acl/login.h"
#include "server/app/server.h"
#include "server/dispatch/batch.h"
#include "server/dispatch/dispatch.h"
#include "tests/support/reply_value.h"

namespace cellar::test {

// The real command layer in this process, with no socket, files or background thread, so that a test owns the clock.
// Link cellar_server to use it.
class LocalSession final : public Commander, Transport {
 public:
  explicit LocalSession(TimeSource& time, Config config = Config::defaults())
      : Transport(-1, "local:0", "local:0"),
        own_server_(std::in_place, std::move(config), time),
        server_(*own_server_),
        session_(*server_.workers()[0], server_.new_session_id(), *this, Login::begin) {}
  // Another client on the same thread.
  explicit LocalSession(Server& server)
      : Transport(-1, "local:0", "local:0"),
        server_(server),
        session_(*server.workers()[0], server.new_session_id(), *this, Login::begin) {}

  Server& server() { return server_; }
  Session& session() { return session_; }

  // Runs a command as far as its first slice. Returns whether it has replied; if not, run_slice() does another slice.
  bool start(const Request& request) {
    const std::string bytes = encode(request);
    std::string_view input = bytes;
    batch_.run(session_, parser_, input);
    return session_.suspension == nullptr;
  }
  bool run_slice() {
    const bool done = resume(session_) == Suspension::kDone;
    session_.context().release();
    return done;
  }
  Value take_reply() {
    std::string_view bytes = session_.reply.bytes().view();
    Value value = Value::take(bytes).value();
    session_.reply.bytes().clear();
    return value;
  }

  Value call(const Request& request) override {
    for (bool done = start(request); !done;) done = run_slice();
    return take_reply();
  }

 private:
  void wake() override {}
  void wake_after(int64_t /*milliseconds*/) override {}

  std::optional<Server> own_server_;
  Server& server_;
  Session session_;
  RequestParser parser_;
  Batch batch_;
};

}  // namespace cellar::test
