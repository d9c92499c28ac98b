#include "server/interop/redis_files.h"

#include <fmt/ranges.h>

#include <climits>
#include <filesystem>

#include "database/first_snapshot.h"
#include "persistence/rdb/file_reader.h"
#include "protocol/words.h"
#include "server/config/text_file.h"
#include "server/interop/command_replayer.h"

namespace cellar {
namespace {

using Paths = std::vector<std::string>;

std::string shown_path(std::string_view path) { return printable(path, PATH_MAX); }

// Files that cannot be looked at are passed over.
std::filesystem::file_time_type last_change_of(const Paths& paths) {
  auto latest = std::filesystem::file_time_type::min();
  for (std::error_code ignored; const std::string& path : paths)
    latest = std::max(latest, std::filesystem::last_write_time(path, ignored));
  return latest;
}

// A manifest has a line for each file, of names and values such as: file appendonly.aof.1.base.rdb seq 1 type b.
// The base comes first, then the increments in order. Those of type h are only waiting to be deleted.
Result<Paths> read_aof_manifest(const std::string& manifest) {
  std::string base;
  Paths paths;
  CELLAR_TRY(for_each_line(manifest, [&](std::string_view line) -> Status {
    Arena arena;
    std::vector<std::string_view> words;
    if (!split_words(line, arena, words) || words.size() % 2 != 0) return error("expected names and values in pairs");
    std::string_view name;
    std::string_view type;
    for (size_t i = 0; i < words.size(); i += 2) {
      if (same_word(words[i], "file")) name = words[i + 1];
      if (same_word(words[i], "type")) type = words[i + 1];
    }
    if (name.empty() || name.find('/') != std::string_view::npos) return error("expected the name of a file");
    if (type != "b" && type != "i" && type != "h") return error("expected the type b, i or h");
    if (type == "b" && !base.empty()) return error("there can be only one base");
    if (type != "h") (type == "b" ? base : paths.emplace_back()) = std::filesystem::path(manifest).parent_path() / name;
    return {};
  }));
  if (!base.empty()) paths.insert(paths.begin(), base);
  if (paths.empty()) return error("{} names no file", shown_path(manifest));
  return paths;
}

// Loads files in turn. Each of an AOF's holds an RDB, commands, or the one and then the other.
class RedisFileLoader {
 public:
  RedisFileLoader(Node& node, LoadProgress& progress, FirstSnapshot* snapshot, bool is_aof)
      : node_(node),
        config_(node.config()),
        progress_(progress),
        snapshot_(snapshot),
        is_aof_(is_aof),
        replayer_(node, "aof:0") {}

  Status load(const Paths& paths) {
    std::vector<std::pair<std::unique_ptr<File>, uint64_t>> files;
    for (const std::string& path : paths) {
      std::unique_ptr<File> file = CELLAR_TRY(FileSystem::posix().open(path, FileSystem::kRead));
      const uint64_t size = CELLAR_TRY(file->size());
      files.emplace_back(std::move(file), size);
      total_ += size;
    }
    for (size_t i = 0; i < files.size(); ++i) {
      name_ = shown_path(paths[i]);
      const auto& [file, size] = files[i];
      const Status loaded = load_file(*file, size, i + 1 == files.size());
      if (!loaded) return loaded.code() == LoadProgress::kCancelled ? loaded : error("{} {}", name_, loaded.message());
      done_ += size;
    }
    return {};
  }

 private:
  Status load_file(File& file, uint64_t size, bool is_last) {
    std::string magic(std::min<uint64_t>(size, rdb::kMagicSize), '\0');
    if (const Status read = file.read(0, magic.data(), magic.size()); !read) return unreadable(read);
    rdb::Input in(file, size);
    if (!is_aof_ || rdb::is_file(magic)) CELLAR_TRY(load_rdb(in));
    return is_aof_ ? load_commands(in, is_last) : Status();
  }

  static Status unreadable(const Status& cause) { return error("cannot be read: {}", cause.message()); }
  Status note_progress(const rdb::Input& in) { return progress_.note(done_ + in.offset(), total_); }

  Status load_rdb(rdb::Input& in) {
    rdb::FileOptions options{config_->rdb_checksum, is_aof_, node_.store().load_threads(), config_->databases};
    options.on_library = [&](std::string_view source) { return replayer_.load_library(source); };
    // An AOF's commands go on to change the keys.
    if (snapshot_ != nullptr && !is_aof_)
      options.on_record = [&](std::string_view record) { return snapshot_->add(record); };
    const rdb::FileContents contents =
        CELLAR_TRY(rdb::read_file(in, &node_.engine(), options, [&] { return note_progress(in); }));
    if (!contents.modules.empty()) {
      log(LogLevel::kWarning, "{} has data of modules outside its keys, which is left out: {}", name_,
          fmt::to_string(fmt::join(contents.modules, ", ")));
    }
    return {};
  }

  Status load_commands(rdb::Input& in, bool is_last) {
    constexpr uint64_t kReadAtOnce = 128 * limits::kKiB;
    replayer_.select(0);
    CommandBatcher batcher;
    while (!in.done()) {
      CELLAR_TRY(note_progress(in));
      batcher.input().append(in.bytes(std::min(in.remaining(), kReadAtOnce)));
      if (!in.ok()) return unreadable(in.status());
      CELLAR_TRY(run_batches(batcher, in.offset()));
    }
    if (batcher.left() == 0) return {};
    const uint64_t good = in.offset() - batcher.left();
    if (!is_last || !config_->loads_truncated_aof) {
      return error("is cut short in the command or transaction that starts at byte {}{}", good,
                   is_last ? "; aof-load-truncated yes leaves that out" : ", and another file follows it");
    }
    log(LogLevel::kWarning, "{} is cut short; its last command or transaction, of {} bytes from byte {}, is left out",
        name_, batcher.left(), good);
    return {};
  }

  // The batcher has been given the file up to `end`.
  Status run_batches(CommandBatcher& batcher, uint64_t end) {
    for (;;) {
      const Result<std::string_view> batch = batcher.take();
      if (!batch) {
        return error("is damaged at byte {}: {}", end - batcher.left() + batcher.fault_at(), batch.status().message());
      }
      if (batch->empty()) return {};
      const Status ran = replayer_.as_one_step(batch->size(), [&] { return replayer_.run(*batch); });
      if (!ran) return error("cannot be loaded, since its {}", ran.message());
      // The threads that would do these have yet to start.
      CELLAR_TRY(replayer_.writer().flush());
      node_.engine().reclaimer().free_discarded();
    }
  }

  Node& node_;
  const std::shared_ptr<const Config> config_;
  LoadProgress& progress_;
  FirstSnapshot* const snapshot_;
  const bool is_aof_;
  CommandReplayer replayer_;
  std::string name_;  // of the present file, safe to print
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

RedisFiles RedisFiles::find_in(const std::string& folder, const Config& config) {
  FileSystem& disk = FileSystem::posix();
  const auto path_if_any = [&](const std::string& name) {
    std::string path = std::filesystem::path(folder) / name;
    return disk.exists(path) ? path : "";
  };
  RedisFiles files;
  files.rdb_ = path_if_any(config.rdb_name);
  files.aof_ = path_if_any(config.aof_name);
  // Parts that have lost their manifest must be reported, not passed over.
  const std::string parts = path_if_any(config.aof_folder_name);
  const Result<Paths> names = parts.empty() ? Paths() : disk.list(parts);
  const auto is_part = [&](const std::string& name) { return name.starts_with(config.aof_name + "."); };
  const std::string manifest = fmt::format("{}/{}.manifest", parts, config.aof_name);
  files.is_multi_part_ = !names || std::any_of(names->begin(), names->end(), is_part);
  if (files.is_multi_part_) files.aof_ = manifest;
  return files;
}

RedisFiles RedisFiles::find(const Config& config) {
  RedisFiles files = find_in(config.dir, config);
  if (files.empty() && !config.names_dir) files = find_in(".", config);
  if (files.empty()) return files;
  const Folder folder(FileSystem::posix(), config.dir);
  const Result<Folder::Listing> own = folder.list();
  if (!own || own->empty()) return files;
  Paths own_paths = own->names();
  for (std::string& name : own_paths) name = folder.path_of(name);
  const Result<Paths> parts = files.is_multi_part_ ? read_aof_manifest(files.aof_) : Paths{files.aof_};
  files.are_newer_ =
      std::max(last_change_of({files.rdb_}), last_change_of(parts ? *parts : Paths())) > last_change_of(own_paths);
  return files;
}

Status RedisFiles::load(Node& node, LoadProgress& progress, FirstSnapshot* snapshot) const {
  const std::shared_ptr<const Config> config = node.config();
  if (!rdb_.empty() && !aof_.empty() && !config->names_appendonly) {
    return error(
        "Redis has left both {} and {}, and either may be the newer. Start with --appendonly yes to load the AOF, or "
        "with --appendonly no to load the RDB, as Redis was",
        shown_path(rdb_), shown_path(aof_));
  }
  const bool is_aof = !aof_.empty() && (rdb_.empty() || config->appendonly);
  const std::string& path = is_aof ? aof_ : rdb_;
  const int64_t started = node.time().elapsed();
  const Paths paths = is_aof && is_multi_part_ ? CELLAR_TRY(read_aof_manifest(path)) : Paths{path};
  CELLAR_TRY(RedisFileLoader(node, progress, snapshot, is_aof).load(paths));
  log(LogLevel::kNotice, "Loaded Redis's {} in {:.3f} s", shown_path(path),
      static_cast<double>(node.time().elapsed() - started) / kMicrosPerSecond);
  return {};
}

void RedisFiles::warn_that_stale() const {
  for (const std::string& path : {rdb_, aof_}) {
    if (path.empty()) continue;
    log(LogLevel::kWarning,
        "Redis's {} is stale, since Cellar writes only its own files. To go back to Redis, fetch the keys with: "
        "redis-cli --rdb FILE",
        shown_path(path));
  }
  if (!are_newer_) return;
  log(LogLevel::kWarning,
      "Redis's files have changed since Cellar's did, but Cellar's were loaded. If Redis has run here meanwhile, stop "
      "Cellar and move its cellar.* and numbered .log files away, so that it loads Redis's again");
}

}  // namespace cellar
