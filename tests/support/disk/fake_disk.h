#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "persistence/files/file_system.h"

namespace cellar::test {

// A disk in memory that knows what has been synced, so that it can say what a crash would leave, and that fails on
// request. Thread-safe.
class FakeDisk final : public FileSystem {
 public:
  using Image = std::map<std::string, std::string>;  // by path

  explicit FakeDisk(const Image& image = {});

  // What is left when the process is killed: everything.
  Image after_kill();
  // What is left when the power fails: what was synced, and, with `luck`, any of the other sectors and names.
  Image after_power_cut(std::mt19937_64* luck = nullptr);

  // Called before each operation, with no lock held, with its name ("write", "sync"...) and path. If it returns false
  // the operation fails: a write is then left half done, and a sync forgets the bytes that it should have saved.
  // Set it only while no other thread uses the disk.
  std::function<bool(std::string_view, const std::string&)> before = [](auto, auto) { return true; };
  // Files cannot grow once they hold this much between them.
  void set_capacity(uint64_t bytes);

  Result<std::unique_ptr<File>> open(const std::string& path, Mode mode) override;
  Status rename(const std::string& from, const std::string& to) override;
  Status remove(const std::string& path) override;
  bool exists(const std::string& path) override;
  Status make_folder(const std::string& path) override;
  Result<std::vector<std::string>> list(const std::string& folder) override;
  Status sync_folder(const std::string& folder) override;
  Result<std::unique_ptr<File>> lock(const std::string& folder) override;

 private:
  class Handle;
  // Zeros at the end are counted rather than stored, and an image keeps only some of them.
  struct Contents {
    std::string bytes;
    uint64_t size = 0;
  };
  struct Node {
    Contents now;
    Contents synced;
    std::set<uint64_t> dirty_sectors;
  };
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  template <typename Operation>
  auto attempt(std::string_view name, const std::string& path, Operation operation) -> decltype(operation());
  Status grow(Node& node, uint64_t size, const std::string& path);

  std::mutex mutex_;
  Names names_;
  Names synced_names_;
  std::set<std::string> folders_;
  uint64_t capacity_ = UINT64_MAX;
};

}  // namespace cellar::test
