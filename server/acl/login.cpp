#include "server/acl/login.h"

#include "server/acl/users.h"
#include "server/config/password.h"

namespace cellar {
namespace {

Status permitted(const User& user, const std::optional<Denial>& denial) {
  return denial ? Status("NOPERM", user.explain(*denial, false)) : Status();
}

}  // namespace

Login::Login(const Users& users) : users_version_(&users.version()), users_(&users), name_(kDefaultUser) {
  enter_if_open();
}

void Login::begin(Session& session) { session.state.emplace<Login>(session.service<Users>()); }

void Login::begin_trusted(Session& session) {
  if (session.state.find<Login>() == nullptr) begin(session);
  User user = User::named(kDefaultUser).value();
  for (const std::string_view rule : {"allcommands", "allkeys", "allchannels"}) CELLAR_ASSERT(user.apply(rule));
  Login& login = of(session);
  login.user_ = std::make_shared<const User>(std::move(user));
  login.authenticated_ = login.is_trusted_ = true;
}

void Login::enter_if_open() { authenticated_ = authenticated_ || user().is_open(); }

Status Login::log_in(std::string_view name, std::string_view password) {
  // Hashing comes first, so that the time taken does not show whether the user exists.
  const std::string hash = hash_password(password);
  const std::shared_ptr<const User> found = users_->find(name);
  if (found == nullptr || !found->accepts(hash)) {
    return {"WRONGPASS", "invalid username-password pair or user is disabled."};
  }
  act_as(name);
  return {};
}

void Login::act_as(std::string_view name) {
  name_ = name;
  authenticated_ = true;
  is_trusted_ = false;
  unrestricted_at_ = user_version_ = 0;
}

const User& Login::user() {
  const uint64_t version = users_version_->load(std::memory_order_acquire);
  if (std::exchange(user_version_, version) != version && !is_trusted_) {
    user_ = users_->find(name_);
    if (user_ == nullptr) user_ = std::make_shared<const User>(User::named(name_).value());
  }
  return *user_;
}

Status Login::check(const Command& command, Arguments::List request) {
  if (!authenticated_) return command.has(kNoAuth) ? Status() : Status("NOAUTH", "Authentication required.");
  const User& current = user();
  if (current.permissions()[0].allows_everything()) unrestricted_at_ = user_version_;
  return permitted(current, current.check(command, request));
}

Status Login::authorize_again(const Command& command, Arguments::List keys) {
  const std::shared_ptr<const User> before = user_;
  const User& current = user();
  return &current == before.get() ? Status() : permitted(current, current.check_blocked(command, keys));
}

}  // namespace cellar
