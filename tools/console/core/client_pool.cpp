#include "tools/console/core/client_pool.h"

namespace cellar::tools::console {
namespace {

constexpr size_t kMostIdle = 4;

}  // namespace

Result<std::unique_ptr<Client>> ClientPool::connect() const {
  return std::make_unique<Client>(CELLAR_TRY(Client::connect(server_, kPatienceSeconds * 1000)));
}

Result<std::unique_ptr<Client>> ClientPool::take() {
  {
    const ScopedLock lock(mutex_);
    while (!idle_.empty()) {
      std::unique_ptr<Client> client = std::move(idle_.back());
      idle_.pop_back();
      if (!client->has_closed()) return client;
    }
  }
  return connect();
}

void ClientPool::give_back(std::unique_ptr<Client> client) {
  const ScopedLock lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(client));
}

}  // namespace cellar::tools::console
