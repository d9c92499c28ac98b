#include "server/session/session.h"

namespace cellar {
namespace {

class SlicedCommand final : public Suspension {
 public:
  explicit SlicedCommand(Session::Slice slice) : slice_(std::move(slice)) {}

  Result<Progress> resume(Session& session, Reply& reply) override {
    return CELLAR_TRY(slice_(session, reply)) ? kDone : kAgain;
  }

 private:
  Session::Slice slice_;
};

}  // namespace

Session::Session(Worker& worker, uint64_t id, Transport& transport) : worker_(worker), id_(id), transport_(transport) {
  const std::lock_guard lock(worker_.sessions_mutex_);
  worker_.sessions_[id_] = this;
}

Session::~Session() {
  const std::lock_guard lock(worker_.sessions_mutex_);
  worker_.sessions_.erase(id_);
}

Status Session::run_in_slices(Reply& to, Slice slice) {
  while (!CELLAR_TRY(slice(*this, to))) {
    if (atomic) continue;
    suspension = std::make_unique<SlicedCommand>(std::move(slice));
    break;
  }
  return {};
}

}  // namespace cellar
