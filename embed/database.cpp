#include <cellar/v1/database.h>

#include "base/text.h"
#include "base/version.h"
#include "embed/core.h"
#include "engine/catalog/definitions.h"

namespace cellar::v1 {
namespace {

// Enough for a definition with every family that a table may have.
constexpr size_t kLoggedDefinition = 32 * limits::kKiB;
constexpr detail::Call::Needs kRedefines = {Access::kChange, kLoggedDefinition, GlobalLock::kExclusive};

// Replies show counts as signed integers.
uint64_t signed_count(std::string_view name, uint64_t count) {
  if (count > INT64_MAX) detail::raise(error("{} must be at most {}", name, INT64_MAX));
  return count;
}

SchemaChange::FamilyChange family_change(const FamilyOptions& family) {
  detail::or_throw(check_family_name(family.name));
  SchemaChange::FamilyChange change{.name = family.name, .compress = family.compress};
  if (family.versions == 0U) {
    detail::raise(error("family '{}' must keep at least 1 version, or kAllVersions", family.name));
  }
  if (family.versions) {
    change.versions =
        family.versions == kAllVersions ? Family::kAllVersions : signed_count("versions", *family.versions);
  }
  if (family.min_versions) change.min_versions = signed_count("min_versions", *family.min_versions);
  if (family.ttl) change.ttl_seconds = family.ttl->count();
  return change;
}

cellar::Salt engine_salt(const Salt& salt) {
  const uint64_t count = signed_count("a salt's count", salt.count);
  if (salt.source == Salt::Source::kFields) return {cellar::Salt::Kind::kFields, count, salt.delimiters};
  if (!salt.delimiters.empty() || (salt.source == Salt::Source::kRow && count != 0)) {
    detail::raise(error("the salt has members that its source does not use; make it with Salt's functions"));
  }
  return {salt.source == Salt::Source::kRow ? cellar::Salt::Kind::kRow : cellar::Salt::Kind::kPrefix, count};
}

SchemaChange schema_change(const TableChange& wanted) {
  SchemaChange change{
      .strict = wanted.strict, .cache = wanted.cache, .dropped = wanted.drop_families, .buckets = wanted.buckets};
  if (wanted.salt) change.salt = engine_salt(*wanted.salt);
  if (wanted.history) change.history_seconds = wanted.history->count();
  for (const FamilyOptions& family : wanted.families) change.families.push_back(family_change(family));
  return change;
}

bool remove_table(const std::shared_ptr<detail::Core>& core, std::string_view name,
                  void (Engine::*remove)(Context&, cellar::Table&)) {
  bool existed = false;
  detail::Call(core).run(kRedefines, [&](Context& context) -> Status {
    cellar::Table* table = CELLAR_TRY(named_table(context.engine(), name));
    existed = table != nullptr;
    if (existed) (context.engine().*remove)(context, *table);
    return {};
  });
  return existed;
}

}  // namespace

Database Database::in_memory(const Options& options) {
  return Database(std::make_shared<detail::Core>("", Durability::kBuffered, options));
}

Database Database::open(const std::filesystem::path& folder, Durability durability, const Options& options) {
  if (folder.empty() || folder.native().find('\0') != std::string::npos) {
    detail::raise(error("'{}' is not a folder's name; for a database with no files, use in_memory()",
                        printable(folder.native())));
  }
  // The host may change its working folder later.
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(folder, failure);
  if (failure) {
    detail::raise(error("cannot find {}: {}", printable(folder.native()), failure.message()), Error::Code::kStorage);
  }
  return Database(std::make_shared<detail::Core>(absolute.native(), durability, options));
}

Database& Database::operator=(Database&& other) noexcept {
  const Database former(std::exchange(core_, std::exchange(other.core_, nullptr)));
  return *this;
}

Database::~Database() {
  if (core_ == nullptr) return;
  if (const Status closed = core_->close(); !closed) core_->warn(closed.message());
}

void Database::close() {
  if (core_ != nullptr) detail::or_throw(core_->close(), Error::Code::kStorage);
}

Table Database::table(std::string_view name) const {
  const detail::Call call(core_);
  detail::or_throw(check_table_name(name));
  return {core_, name};
}

bool Database::create_table(std::string_view name, const TableOptions& options) {
  detail::Call call(core_);
  const SchemaChange change = schema_change({.families = options.families,
                                             .cache = options.cache,
                                             .strict = options.strict,
                                             .buckets = options.buckets,
                                             .salt = options.salt,
                                             .history = options.history});
  bool created = false;
  // A program calls this at each start, and must get past it even when the data it loaded fills the memory limit. So
  // only a new table needs room.
  detail::Call::Needs needs = kRedefines;
  call.run({Access::kRead}, [&](Context& context) {
    if (context.engine().find(name) == nullptr) needs.kind = Access::kAdd;
    return Status();
  });
  call.run(needs, [&](Context& context) -> Status {
    created = CELLAR_TRY(cellar::create_table(context, name, change));
    return {};
  });
  return created;
}

void Database::alter_table(std::string_view name, const TableChange& change) {
  detail::Call call(core_);
  AlterJob job(name, schema_change(change));
  call.run_slices(Access::kChange, [&](Context& context) { return job.run_slice(context); });
  if (change.history > std::chrono::seconds(0)) detail::or_throw(core_->store().jobs().secure_history().get());
}

void Database::rename_table(std::string_view name, std::string_view new_name, bool replace) {
  detail::Call call(core_);
  bool has_history = false;
  call.run(kRedefines, [&](Context& context) -> Status {
    has_history = CELLAR_TRY(cellar::rename_table(context, name, new_name, replace))->schema().history_seconds > 0;
    return {};
  });
  if (has_history) detail::or_throw(core_->store().jobs().secure_history().get());
}

void Database::copy_table(std::string_view name, std::string_view new_name, const CopyOptions& options) {
  detail::Call call(core_);
  CopyRequest request{std::string(name), std::string(new_name), options.buckets, std::nullopt, options.as_of};
  if (options.salt) request.salt = engine_salt(*options.salt);
  call.run({Access::kAdd, kLoggedDefinition, GlobalLock::kExclusive},
           [&](Context& context) { return request.check(context); });
  detail::or_throw(core_->store().jobs().copy(std::move(request)).get());
  // The copy is as durable as any other write once this call's own empty step is.
  call.run({Access::kChange}, [](Context& /*context*/) { return Status(); });
}

bool Database::drop_table(std::string_view name) { return remove_table(core_, name, &Engine::drop); }

bool Database::truncate_table(std::string_view name) { return remove_table(core_, name, &Engine::truncate); }

std::vector<std::string> Database::table_names() const {
  std::vector<std::string> names;
  detail::Call(core_).run({Access::kRead}, [&](Context& context) {
    for (const auto& entry : context.engine().tables()) names.push_back(entry.first);
    return Status();
  });
  return names;
}

size_t Database::memory_used() const {
  const detail::Call call(core_);
  return core_->engine().memory();
}

void Database::sync() {
  const detail::Call call(core_);
  detail::or_throw(core_->store().sync(), Error::Code::kStorage);
}

void Database::snapshot() {
  const detail::Call call(core_);
  if (core_->folder().empty()) detail::raise(detail::NoFiles::refusal());
  detail::or_throw(core_->store().snapshots().save(), Error::Code::kStorage);
}

std::string_view version() { return cellar::version(); }

}  // namespace cellar::v1
