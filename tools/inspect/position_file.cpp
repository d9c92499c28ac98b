#include "tools/inspect/position_file.h"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "persistence/files/file_system.h"

namespace cellar::tools {

Result<std::string> load_position(const std::string& path) {
  if (!FileSystem::posix().exists(path)) return std::string();
  const auto foreign = [&] {
    return error("{} is not a file that holds a position; give --state a new name", printable(path, PATH_MAX));
  };
  // Saving would replace a device or a pipe.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return foreign();
  const std::unique_ptr<File> file = CELLAR_TRY(FileSystem::posix().open(path, FileSystem::kRead));
  const uint64_t size = CELLAR_TRY(file->size());
  if (size > limits::kKiB) return foreign();
  std::string text(size, '\0');
  CELLAR_TRY(file->read(0, text.data(), text.size()));
  const std::string_view token = trimmed(text);
  if (!std::all_of(token.begin(), token.end(), [](char c) { return is_word_character(c) || c == '-'; }))
    return foreign();
  return std::string(token);
}

Status save_position(const std::string& path, const std::string& token) {
  const std::string draft = path + ".tmp";
  const std::unique_ptr<File> file = CELLAR_TRY(FileSystem::posix().open(draft, FileSystem::kCreate));
  CELLAR_TRY(file->write(0, token + "\n"));
  CELLAR_TRY(file->sync());
  return FileSystem::posix().rename(draft, path);
}

}  // namespace cellar::tools
