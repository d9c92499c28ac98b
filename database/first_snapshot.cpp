#include "database/first_snapshot.h"

namespace cellar {

FirstSnapshot::~FirstSnapshot() {
  // There has been a failure to report already, and the next start overwrites a draft that is left.
  if (draft_ != nullptr) static_cast<void>(folder_.remove_drafts());
}

Status FirstSnapshot::begin_if_needed() {
  if (writer_) return {};
  Context context(engine_);
  context.hold(GlobalLock::kShared);
  header_ = {FileKind::kSnapshot, Identity::random(), 1, 1, context.now()};
  Buffer definitions;
  definitions.put_fixed(context.now());
  definitions.put_fixed(Scope::kEngine);
  engine_.describe(definitions, [](const Table& /*table*/) { return true; });
  context.release();
  draft_ = CELLAR_TRY(folder_.create_draft(Folder::kSnapshot));
  return writer_.emplace(*draft_, header_).start(definitions.view());
}

Status FirstSnapshot::add(std::string_view record) {
  const ScopedLock lock(mutex_);
  CELLAR_TRY(begin_if_needed());
  return writer_->add(record);
}

bool FirstSnapshot::has_rows() const {
  const ScopedLock lock(mutex_);
  return writer_.has_value();
}

Result<Recovered::Part> FirstSnapshot::install() {
  const ScopedLock lock(mutex_);
  CELLAR_TRY(begin_if_needed());
  const uint64_t size = CELLAR_TRY(writer_->finish());
  CELLAR_TRY(folder_.install(*draft_, Folder::kSnapshot));
  draft_.reset();
  return Recovered::Part{std::string(Folder::kSnapshot), header_, size, size};
}

}  // namespace cellar
