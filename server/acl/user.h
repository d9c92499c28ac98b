#pragma once

#include "server/acl/permissions.h"

namespace cellar {

inline constexpr std::string_view kDefaultUser = "default";

// An ACL user. It is a value: a change is made to a copy, which then takes its place in Users.
class User {
 public:
  // Switched off, with no password and no permission, but for all channels if `grants_channels` (acl-pubsub-default).
  static Result<User> named(std::string_view name, bool grants_channels = false);

  // One of Redis's ACL rules, with a selector as one rule. A failure does not quote it, since it may be a password.
  Status apply(std::string_view rule, bool grants_channels = false);

  const std::string& name() const { return name_; }
  // Whether it is switched on and needs no password.
  bool is_enabled() const { return enabled_; }
  bool is_open() const { return enabled_ && no_password_; }
  bool needs_password() const { return !no_password_; }
  bool accepts(std::string_view password_hash) const;

  // A request is permitted if any one of these permits all of it. The first is the user's own, and the rest selectors.
  const std::vector<Permissions>& permissions() const { return permissions_; }
  std::optional<Denial> check(const Command& command, Arguments::List request) const;
  // For a command that touches keys which its request does not name.
  std::optional<Denial> check(const Command& command, Arguments::List request, Arguments::List keys) const;
  // For a command that is blocked on these keys.
  std::optional<Denial> check_blocked(const Command& command, Arguments::List keys) const;
  // Fails with NOPERM if the request needs an ExtraRight that this user lacks. The global lock is held.
  Status check_extra_rights(const Command& command, const Engine& engine, Arguments::List request) const;
  Status check_extra_rights(std::span<const ExtraRight> rights) const;
  bool may_read(std::string_view key) const;
  // Whether one set of permissions allows both the request and that.
  bool may_read_every_key(const Command& command, Arguments::List request) const;
  bool may_hear(std::string_view channel, bool is_pattern) const;
  // Only a detailed one names the key or channel.
  std::string explain(const Denial& denial, bool detailed) const;

  std::vector<std::string_view> flags() const;
  const std::vector<std::string>& password_hashes() const { return hashes_; }
  // Its line in ACL LIST and in an ACL file.
  std::string line() const;

 private:
  User(std::string_view name, bool grants_channels) : name_(name), permissions_(1, Permissions(grants_channels)) {}

  Status change_password(char action, std::string_view text);
  Status add_selector(std::string_view rules, bool grants_channels);

  std::string name_;
  bool enabled_ = false;
  bool no_password_ = false;
  bool sanitizes_ = true;  // Redis's files have this flag, which concerns only RESTORE
  std::vector<std::string> hashes_;
  std::vector<Permissions> permissions_;
};

// Words as rules: those from one that starts with ( to one that ends with ) make one.
Result<std::vector<std::string>> group_rules(Arguments::List words);

}  // namespace cellar
