#pragma once

#include "tools/console/core/client_pool.h"
#include "tools/console/core/exchange.h"

namespace cellar::tools::console {

// Everything under /api/. Any thread may use it.
class Api {
 public:
  Api(Endpoint server, bool may_write) : clients_(std::move(server)), may_write_(may_write) {}

  // Fails unless the server can be reached, accepts the login, and is Cellar.
  Status check_server();
  Answer answer(std::string_view path, bool is_post, const Parameters& parameters);

 private:
  ClientPool clients_;
  const bool may_write_;
};

}  // namespace cellar::tools::console
