#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "server/core/arguments.h"
#include "server/core/session.h"

namespace cellar {

struct Command;
class User;
class Users;

// Which user a client is, with a copy of that user's rules that follows every change to them. For one thread at a time.
class Login {
 public:
  static constexpr auto kSlot = SessionSlot::kLogin;
  // Gives a new session its own, which every session has.
  static void begin(Session& session);
  // The same for a session that no client has, such as a peer's, and that may do everything whatever becomes of the
  // users.
  static void begin_trusted(Session& session);
  static Login& of(const Session& session) { return *session.state.find<Login>(); }

  // As the default user, and authenticated if that user needs no password.
  explicit Login(const Users& users);

  const std::string& name() const { return name_; }
  bool is_authenticated() const { return authenticated_; }
  // Lets in a client that has yet to log in, if the default user no longer needs a password.
  void enter_if_open();
  // A failure leaves the client as it was.
  Status log_in(std::string_view name, std::string_view password);

  // For a cluster's peer, which vouches for the user.
  void act_as(std::string_view name);
  // Fails with NOAUTH or NOPERM. For a user who may do everything, it costs one comparison.
  Status authorize(const Command& command, Arguments::List request) {
    return unrestricted_at_ == users_version_->load(std::memory_order_acquire) ? Status() : check(command, request);
  }
  // For a command that was authorized, and has been blocked on these keys since.
  Status authorize_again(const Command& command, Arguments::List keys);
  // As it is now. One that has been deleted is permitted nothing.
  const User& user();

 private:
  [[gnu::noinline]] Status check(const Command& command, Arguments::List request);

  uint64_t unrestricted_at_ = 0;  // the version of the users at which it could do everything
  const std::atomic<uint64_t>* users_version_;
  const Users* users_;
  std::string name_;
  bool authenticated_ = false;
  bool is_trusted_ = false;
  std::shared_ptr<const User> user_;
  uint64_t user_version_ = 0;
};

}  // namespace cellar
