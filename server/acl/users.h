#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "server/acl/user.h"
#include "server/config/config.h"
#include "server/core/slots.h"

namespace cellar {

// The server's users, of which `default` is always one. Thread-safe. Commands change them under the exclusive lock, so
// no command that starts after the reply runs under the former rules.
class Users {
 public:
  static constexpr auto kSlot = NodeSlot::kUsers;

  using Map = std::map<std::string, std::shared_ptr<const User>, std::less<>>;

  // With an aclfile or `user` lines, nobody can log in until they have been loaded.
  explicit Users(const Config& config);

  // Null when there is none.
  std::shared_ptr<const User> find(std::string_view name) const;
  Map all() const;
  // Rises with every change.
  const std::atomic<uint64_t>& version() const { return version_; }

  void put(User user);
  bool remove(std::string_view name);
  // Makes requirepass the default user's only password.
  void apply_requirepass(const Config& config);

  // Whether the words after `user` in a configuration file make one.
  static Status check_line(Words words);
  // The lines that a configuration file needs for these users; none if there is an aclfile.
  std::vector<std::string> config_lines(const Config& config) const;

  // Replaces all the users with those of the aclfile, or else of the `user` lines. A failure names the line, and
  // changes nothing.
  Status load(const Config& config);
  Status save(const Config& config) const;

 private:
  mutable Mutex mutex_;
  Map users_ GUARDED_BY(mutex_);
  std::atomic<uint64_t> version_ = 1;
};

}  // namespace cellar
