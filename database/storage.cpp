#include "database/storage.h"

#include <climits>

#include "base/text.h"

namespace cellar {

void LoadProgress::start() {
  started = options_.time->wall();
  last_report_ = options_.time->elapsed();
}

Status LoadProgress::note(uint64_t done, uint64_t total) {
  if (cancelled_) return {kCancelled, "loading was stopped"};
  if (done - loaded_bytes < limits::kMiB && total == bytes_to_load) return {};
  loaded_bytes = done;
  bytes_to_load = total;
  if (const int64_t now = options_.time->elapsed(); now - last_report_ >= kMicrosPerSecond) {
    last_report_ = now;
    options_.report(Severity::kNotice, fmt::format("Loading: {}% of {} MiB", done * 100 / total, total / limits::kMiB));
  }
  return {};
}

Storage::Storage(Engine& stored, StoreOptions given)
    : engine(stored),
      options(std::move(given)),
      files(*options.files,
            [this](const std::string& path) {
              options.report(Severity::kWarning,
                             fmt::format("the disk is full, so the oldest history has been given up: {}",
                                         printable(path, PATH_MAX)));
            }),
      folder(files, options.dir),
      wal(durability,
          [this](const Status& trouble) {
            options.report(Severity::kWarning, trouble.message());
            options.wake();
          }),
      syncer(wal, *options.time, options.wake),
      archive(engine, folder, wal, files, [this](std::string_view line) { options.report(Severity::kWarning, line); }),
      checkpointer(engine, folder, wal, archive),
      progress(options) {
  progress.start();
}

}  // namespace cellar
