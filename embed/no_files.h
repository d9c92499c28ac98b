#pragma once

#include "persistence/files/file_system.h"

namespace cellar::v1::detail {

// The disk of a database in memory: there is nothing on it, and nothing can be put there.
class NoFiles final : public FileSystem {
 public:
  static Status refusal() { return error("this database is in memory, and has no folder"); }

  bool exists(const std::string& /*path*/) override { return false; }
  Result<std::unique_ptr<File>> open(const std::string& /*path*/, Mode /*mode*/) override { return refusal(); }
  Status rename(const std::string& /*from*/, const std::string& /*to*/) override { return refusal(); }
  Status remove(const std::string& /*path*/) override { return refusal(); }
  Status make_folder(const std::string& /*path*/) override { return refusal(); }
  Result<std::vector<std::string>> list(const std::string& /*folder*/) override { return refusal(); }
  Status sync_folder(const std::string& /*folder*/) override { return refusal(); }
  Result<std::unique_ptr<File>> lock(const std::string& /*folder*/) override { return refusal(); }
};

}  // namespace cellar::v1::detail
