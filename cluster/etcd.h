#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/status.h"

namespace cellar::cluster {

// etcd numbers all of its changes. A key's revision is that of its last change, and 0 stands for an absent key.
using Revision = int64_t;

struct Entry {
  bool operator==(const Entry&) const = default;

  std::string value;
  Revision revision = 0;
  int64_t writes = 0;  // since the key was made
};
using Entries = std::map<std::string, Entry, std::less<>>;

// Changes that etcd makes all or none, and only if every expected revision stands.
struct Swap {
  // etcd refuses more of either.
  static constexpr size_t kMostKeys = 127;

  std::map<std::string, Revision> expected;
  std::map<std::string, std::optional<std::string>> writes;  // no value deletes the key
  int64_t lease = 0;                                         // whose end deletes the keys that are written
};

struct EtcdSettings {
  std::vector<std::string> urls;
  std::string prefix;  // of all the keys, which are given and returned without it
  std::string user;
  std::string password;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

// A client of etcd's JSON gateway. Each call waits for its answer, and moves on to another member after a failure.
// For one thread at a time.
class Etcd {
 public:
  struct Listing {
    Entries entries;
    size_t total = 0;       // of all the keys that there are
    Revision revision = 0;  // that they were read at
  };

  explicit Etcd(EtcdSettings settings);
  ~Etcd();

  // A quorum read, at one revision, of the keys that have changed after `since` and of those in `always`.
  Result<Listing> read(Revision since, const std::vector<std::string_view>& always = {});
  // Returns whether the changes were made. After a failure they may have been, or may yet be, however much later. Only
  // a change of one of the expected keys rules that out.
  Result<bool> swap(const Swap& swap);

  // The address of this machine from which etcd last answered; empty until it has.
  const std::string& own_host() const;

  Result<int64_t> grant_lease(int64_t seconds);
  // False once the lease has ended.
  Result<bool> renew_lease(int64_t lease);

  // Calls `on_change` as the watch starts and whenever keys change. Returns once the watch has broken, or `go_on`,
  // which is asked several times a second, says no.
  void watch(FunctionRef<void()> on_change, FunctionRef<bool()> go_on);

 private:
  class Gateway;

  std::unique_ptr<Gateway> gateway_;
};

}  // namespace cellar::cluster
