#include "cluster/node_file.h"

#include <fstream>

namespace cellar::cluster {

Result<std::optional<NodeFile>> NodeFile::read(const Folder& folder) {
  if (!folder.files().exists(folder.path_of(kName))) return std::nullopt;
  const std::unique_ptr<File> file = CELLAR_TRY(folder.files().open(folder.path_of(kName), FileSystem::kRead));
  std::string text(CELLAR_TRY(file->size()), '\0');
  CELLAR_TRY(file->read(0, text.data(), text.size()));
  Result<NodeFile> found = decode<NodeFile>(text);
  if (!found) return error("{} is damaged: {}", folder.shown(kName), found.status().message());
  return std::move(*found);
}

Status NodeFile::write(const Folder& folder) const {
  const std::unique_ptr<File> draft = CELLAR_TRY(folder.create_draft(kName));
  CELLAR_TRY(draft->write(0, encode(*this)));
  return folder.install(*draft, kName);
}

bool NodeFile::has_whole_log(Sequence log_end) const {
  return is_intact && keeps_log && log_end >= synced && (boot.empty() || boot == boot_id());
}

std::string boot_id() {
  // Where the system does not tell, each start of the process is taken for one of the machine.
  static const std::string id = [] {
    std::string text = random_hex(32);
    std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
    return text;
  }();
  return id;
}

}  // namespace cellar::cluster
