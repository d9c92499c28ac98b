#include "embed/core.h"

#include "embed/signals.h"

namespace cellar::v1::detail {
namespace {

// Under Durability::kBuffered a thread flushes after this much, and the store's own thread does the rest.
constexpr size_t kMostUnflushed = 256 * limits::kKiB;

StoreSettings settings_for(const std::string& folder, Durability durability) {
  if (folder.empty()) return {.appendonly = false, .save = {}};
  return {.appendfsync = durability == Durability::kSynced ? SyncPolicy::kAlways : SyncPolicy::kEverySecond};
}

EvictionPolicy policy_for(Eviction eviction) {
  switch (eviction) {
    case Eviction::kNone: return EvictionPolicy::kNoEviction;
    case Eviction::kLeastRecentlyUsed: return EvictionPolicy::kAllKeysLru;
    case Eviction::kLeastOftenUsed: return EvictionPolicy::kAllKeysLfu;
    case Eviction::kRandom: return EvictionPolicy::kAllKeysRandom;
    case Eviction::kSoonestToExpire: return EvictionPolicy::kVolatileTtl;
  }
  raise(error("{} is not an Eviction", static_cast<int>(eviction)));
}

Core& open_core(const std::shared_ptr<Core>& core) {
  if (core == nullptr) raise_closed();
  return *core;
}

}  // namespace

void raise_closed() { throw Error(Error::Code::kClosed, "the database is closed"); }

Core::Core(std::string folder, Durability durability, const Options& options)
    : folder_(std::move(folder)),
      flushes_each_call_(durability != Durability::kBuffered),
      settings_(settings_for(folder_, durability)),
      on_warning_(options.on_warning),
      engine_(std::make_unique<Engine>()) {
  if (options.max_tables == 0) raise(error("max_tables must be at least 1"));
  const EvictionPolicy policy = policy_for(options.eviction);
  engine_->max_tables = options.max_tables;
  engine_->max_memory = options.memory_limit;
  engine_->eviction_policy = policy;

  StoreOptions store{.settings = settings_};
  if (folder_.empty()) {
    store.files = &no_files_;
  } else {
    store.dir = folder_;
  }
  store.report = [this](Severity severity, std::string_view line) {
    if (severity == Severity::kWarning) warn(line);
  };
  store.wake = [this] {
    const ScopedLock lock(wake_mutex_);
    if (guest_) guest_->wake();
  };
  start_without_signals([&] {
    store_ = std::make_unique<Store>(*engine_, std::move(store));
    or_throw(store_->load(), Error::Code::kStorage);
  });
}

void Core::warn(std::string_view message) const {
  if (on_warning_) on_warning_(message);
}

uint64_t Core::host(FunctionRef<std::unique_ptr<Guest>()> make) {
  const ScopedLock life(life_mutex_);
  if (closed_) raise_closed();
  if (guest_) raise(error("this database already has a server; stop that one first"));
  std::unique_ptr<Guest> guest;
  start_without_signals([&] { guest = make(); });
  const ScopedLock lock(wake_mutex_);
  guest_ = std::move(guest);
  guest_->wake();  // for what it missed while it started
  return ++ticket_;
}

void Core::dismiss(uint64_t ticket) {
  const ScopedLock life(life_mutex_);
  if (ticket == ticket_) stop_guest();
}

void Core::stop_guest() {
  if (!guest_) return;
  guest_->stop();
  ScopedLock lock(wake_mutex_);
  const std::unique_ptr<Guest> gone = std::move(guest_);
  lock.unlock();  // destroying it takes the global lock, under which the store may call wake
}

Status Core::close() {
  const ScopedLock life(life_mutex_);
  if (closed_.exchange(true)) return {};
  stop_guest();
  contexts_.clear();
  Status closed = store_->close(FinalSave::kIfNeeded);
  store_.reset();
  engine_.reset();
  return closed;
}

Call::Call(const std::shared_ptr<Core>& core)
    : core_(open_core(core)), entry_(core_.contexts_.lock_entry()), lock_(entry_.lock, std::adopt_lock) {
  if (core_.closed_) raise_closed();
  if (!entry_.borrowed) entry_.borrowed = std::make_unique<ContextPool::Borrowed>(core_.store());
  clauses().clear();
}

void Call::run(Needs needs, FunctionRef<Status(Context&)> operation) {
  Writer& writer = entry_.borrowed->writer;
  bool is_admitted = false;
  const Status outcome = writer.run({needs.kind, needs.logged_bytes}, needs.lock, [&] {
    is_admitted = true;
    return operation(writer.context());
  });
  writer.context().release();
  if (!is_admitted && outcome.code() == "OOM") {
    throw Error(Error::Code::kMemoryLimit,
                fmt::format("the data has passed the memory limit of {} bytes, and no more rows may be evicted",
                            core_.engine().max_memory.load()));
  }

  size_t& unflushed = entry_.borrowed->unflushed_bytes;
  unflushed += needs.logged_bytes;
  if (is_admitted && (core_.flushes_each_call_ || unflushed >= kMostUnflushed)) {
    unflushed = 0;
    const Status safe = writer.wait_until_safe();
    or_throw(needs.kind == Access::kRead ? core_.store().durability().can_read() : safe, Error::Code::kStorage);
  }
  or_throw(outcome);
}

void Call::run_slices(Access::Kind kind, FunctionRef<Result<bool>(Context&)> slice) {
  for (bool done = false; !done;) {
    run({kind, kind == Access::kRead ? 0 : Access::kSliceBytes}, [&](Context& context) -> Status {
      done = CELLAR_TRY(slice(context));
      return {};
    });
  }
}

}  // namespace cellar::v1::detail
