#include "embed/core.h"

#include "embed/signals.h"

namespace cellar::v1::detail {
namespace {

// Under Durability::kBuffered a thread flushes after this much, and the store's own thread does the rest.
constexpr size_t kMostUnflushed = 256 * limits::kKiB;
constexpr size_t kMostLoggedBySlice = 256 * limits::kKiB;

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
    const std::lock_guard lock(wake_mutex_);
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
  const std::lock_guard life(life_mutex_);
  if (closed_) raise_closed();
  if (guest_) raise(error("this database already has a server; stop that one first"));
  std::unique_ptr<Guest> guest;
  start_without_signals([&] { guest = make(); });
  const std::lock_guard lock(wake_mutex_);
  guest_ = std::move(guest);
  guest_->wake();  // for what it missed while it started
  return ++ticket_;
}

void Core::dismiss(uint64_t ticket) {
  const std::lock_guard life(life_mutex_);
  if (ticket == ticket_) stop_guest();
}

void Core::stop_guest() {
  if (!guest_) return;
  guest_->stop();
  std::unique_lock lock(wake_mutex_);
  const std::unique_ptr<Guest> gone = std::move(guest_);
  lock.unlock();  // destroying it takes the global lock, under which the store may call wake
}

Status Core::close() {
  const std::lock_guard life(life_mutex_);
  if (closed_.exchange(true)) return {};
  stop_guest();
  for (Place& place : places_) {
    const std::lock_guard lock(place.lock);
    place.seat.reset();
  }
  Status closed = store_->close(FinalSave::kIfNeeded);
  store_.reset();
  engine_.reset();
  return closed;
}

// Each thread goes back to the place that it last found free, so that threads soon stop meeting.
Core::Place& Core::take_place() {
  thread_local size_t usual = 0;
  for (Backoff backoff; !places_[usual].lock.try_lock();) {
    usual = (usual + 1) % places_.size();
    if (usual == 0) backoff.pause();
  }
  return places_[usual];
}

Call::Call(const std::shared_ptr<Core>& core)
    : core_(open_core(core)), place_(core_.take_place()), lock_(place_.lock, std::adopt_lock) {
  if (core_.closed_) raise_closed();
  if (!place_.seat) place_.seat = std::make_unique<Core::Seat>(core_.engine(), core_.store());
  clauses().clear();
}

void Call::enter(const Needs& needs) {
  Core::Seat& seat = *place_.seat;
  seat.context.hold(needs.lock);
  if (needs.effect == kReads) return or_throw(core_.store().health());
  for (Backoff backoff; core_.store().must_wait(); seat.context.hold(needs.lock)) {
    seat.context.release();
    backoff.pause();
  }
  const bool full = seat.evictor.make_room(seat.context) == Evictor::kFull;
  or_throw(seat.writer.admit(needs.logged_bytes));
  if (full && needs.effect == kAdds) {
    throw Error(Error::Code::kMemoryLimit,
                fmt::format("the data has passed the memory limit of {} bytes, and no more rows may be evicted",
                            core_.engine().max_memory.load()));
  }
}

void Call::run(Needs needs, FunctionRef<Status(Context&)> step) {
  Core::Seat& seat = *place_.seat;
  enter(needs);
  Status status = step(seat.context);
  if (!status && status.code() == Context::kNeedsExclusive) {
    needs.lock = GlobalLock::kExclusive;
    enter(needs);
    status = step(seat.context);
  }
  seat.context.release();
  seat.unflushed_bytes += needs.logged_bytes;
  if (core_.flushes_each_call_ || seat.unflushed_bytes >= kMostUnflushed) {
    seat.unflushed_bytes = 0;
    const Status committed = seat.writer.commit();
    or_throw(needs.effect == kReads ? core_.store().health() : committed, Error::Code::kStorage);
  }
  or_throw(status);
}

void Call::run_slices(Effect effect, FunctionRef<Result<bool>(Context&)> slice) {
  for (bool done = false; !done;) {
    run({effect, effect == kReads ? 0 : kMostLoggedBySlice}, [&](Context& context) -> Status {
      done = CELLAR_TRY(slice(context));
      return {};
    });
  }
}

}  // namespace cellar::v1::detail
