#include "tests/support/test.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace cellar::test {

void must(const Status& status) {
  if (!status) FAIL(status.code() << " " << status.message());
}

uint64_t seed(uint64_t usual) {
  const char* chosen = std::getenv("CELLAR_SEED");
  return chosen != nullptr ? std::stoull(chosen) : usual;
}

std::string source_path(std::string_view relative) { return CELLAR_SOURCE_DIR "/" + std::string(relative); }

void skip(std::string_view reason) { fmt::print("SKIPPED: {}\n", reason); }

std::optional<std::string> shared_data(std::string_view name) {
  std::string path = source_path("../shared/data/") + std::string(name);
  if (std::filesystem::exists(path)) return path;
  skip(path + " is not there");
  return std::nullopt;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) FAIL("cannot read " << path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void write_file(const std::string& path, std::string_view contents) {
  if (!(std::ofstream(path, std::ios::binary) << contents << std::flush)) FAIL("cannot write " << path);
}

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "cellar-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) FAIL("cannot create " << path_);
}

TempDir::~TempDir() { std::filesystem::remove_all(path_); }

}  // namespace cellar::test
