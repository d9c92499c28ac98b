#pragma once

#include <cellar/v1/database.h>

#include "base/mutex.h"
#include "embed/context_pool.h"
#include "embed/failure.h"
#include "embed/no_files.h"

// In cellar::v1 the public names hide the engine's, which are spelled cellar::Table and so on.
namespace cellar::v1::detail {

// An embedded server, as the database sees it. It must stop before the database closes.
class Guest {
 public:
  virtual ~Guest() = default;
  // As StoreOptions::wake.
  virtual void wake() = 0;
  // Ends its use of the database, but for wake().
  virtual void stop() = 0;
};

// What a database's handles share. It lasts as long as any of them, and is an empty shell once closed. Thread-safe.
class Core {
 public:
  // If `folder` is empty, the database is in memory only.
  Core(std::string folder, Durability durability, const Options& options);

  // These last until close(), and may be used in a Call or by a Guest.
  Engine& engine() { return *engine_; }
  Store& store() { return *store_; }

  const std::string& folder() const { return folder_; }
  const StoreSettings& settings() const { return settings_; }
  void warn(std::string_view message) const;

  // Starts a guest with `make` and keeps it, and returns a ticket for dismiss(). The guest's threads have signals
  // blocked.
  uint64_t host(FunctionRef<std::unique_ptr<Guest>()> make);
  // Does nothing if that guest has gone.
  void dismiss(uint64_t ticket);
  Status close();

 private:
  friend class Call;

  void stop_guest() REQUIRES(life_mutex_);

  const std::string folder_;
  const bool flushes_each_call_;
  const StoreSettings settings_;
  const std::function<void(std::string_view)> on_warning_;
  std::atomic<bool> closed_ = false;

  Mutex life_mutex_;  // held to start or stop the guest, and to close; taken before wake_mutex_
  Mutex wake_mutex_;
  std::unique_ptr<Guest> guest_;  // changing it needs both mutexes, so either is enough to use it
  uint64_t ticket_ GUARDED_BY(life_mutex_) = 0;

  NoFiles no_files_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Store> store_;
  ContextPool contexts_;
};

[[noreturn]] void raise_closed();

// One call of the API. It keeps the database open, and does for the host what dispatch does for a client.
class Call {
 public:
  struct Needs {
    Access::Kind kind;
    size_t logged_bytes = 0;  // roughly
    GlobalLock::Mode lock = GlobalLock::kShared;
  };

  // Throws if the database is closed, or `core` is null because its handle was moved from.
  explicit Call(const std::shared_ptr<Core>& core);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { entry_.borrowed->writer.context().release(); }

  // Empty at first.
  TableClauses& clauses() const { return entry_.borrowed->clauses; }
  // Runs `operation` under the global lock, a second time if it needs that exclusively, and returns once what it wrote
  // or read is as durable as was asked. Throws its failure.
  void run(Needs needs, FunctionRef<Status(Context&)> operation);
  // Runs slices until one returns true.
  void run_slices(Access::Kind kind, FunctionRef<Result<bool>(Context&)> slice);

 private:
  Core& core_;
  ContextPool::Entry& entry_;
  const ScopedLock<SpinLock> lock_;
};

}  // namespace cellar::v1::detail
