#include "tools/transfer/versions/loss_check.h"

#include <algorithm>

#include "base/limits.h"
#include "base/number.h"

namespace cellar::tools::transfer {
namespace {

constexpr uint64_t kStored = 0;  // the line of a version that the table already has

// Takes a family's versions in the sorter's order, and applies its limits as the server would.
class LimitWalk {
 public:
  LimitWalk(FamilyDefinition family, int64_t now, Losses& losses)
      : family_(std::move(family)),
        oldest_kept_(family_.ttl == 0 ? 0 : now - family_.ttl * 1'000'000),
        losses_(losses) {}

  void take(const VersionSorter::Version& version) {
    const bool starts_column = !last_ || version.owner != last_->owner;
    const bool has_same_time = !starts_column && version.time == last_->time;
    const uint64_t line_before = has_same_time ? last_->line : kStored;
    newer_ = starts_column ? 0 : newer_ + (has_same_time ? 0 : 1);
    if (starts_column) file_has_newer_ = false;
    last_ = version;
    if (version.line == kStored) return;

    if (!std::exchange(file_has_newer_, true) && newer_ > 0) count(losses_.hidden, version.line);
    if (line_before != kStored) {
      count(losses_.replaced, line_before, version.line);
    } else if (family_.versions != 0 && newer_ >= family_.versions) {
      count(losses_.past_limit, version.line);
    } else if (version.time < oldest_kept_ && newer_ >= family_.min_versions) {
      count(losses_.past_ttl, version.line);
    }
  }

 private:
  void count(Loss& loss, uint64_t line, uint64_t other_line = 0) const {
    if (loss.count++ == 0 || line < loss.line) loss = {loss.count, line, other_line, family_};
  }

  FamilyDefinition family_;
  int64_t oldest_kept_;
  Losses& losses_;
  std::optional<VersionSorter::Version> last_;
  int64_t newer_ = 0;  // versions of its column
  bool file_has_newer_ = false;
};

}  // namespace

LossCheck::LossCheck(Client* client, std::string name, TableDefinition table)
    : name_(std::move(name)), table_(std::move(table)) {
  int64_t depth = 1;
  for (const FamilyDefinition& family : table_.families)
    depth = std::max({depth, family.versions, family.min_versions});
  depth_ = std::to_string(depth);
  if (client == nullptr) return;
  pipeline_.emplace(*client, [this](Pipeline::Tag tag, const Reply& cells) -> Status {
    if (cells.type == Reply::Type::kError) return server_error(cells.text);
    for (const Reply& cell : cells.elements) {
      CELLAR_TRY(note(tag.origin, cell.elements.at(0).text, cell.elements.at(1).integer, kStored));
    }
    return {};
  });
}

Status LossCheck::look_up(std::string_view key, std::span<const std::string_view> selectors, int64_t time) {
  if (!pipeline_ || selectors.empty() || time >= limits::kTimestamp) return {};
  const IntegerText since(time + 1);
  std::vector<std::string_view> command = {"CGET", name_, key, "SINCE", since, "VERSIONS", depth_};
  command.insert(command.end(), selectors.begin(), selectors.end());
  return pipeline_->send(command, {std::hash<std::string_view>()(key)});
}

Status LossCheck::add(std::string_view key, std::string_view column, int64_t time, uint64_t line) {
  return note(std::hash<std::string_view>()(key), column, time, line);
}

Status LossCheck::note(uint64_t key_hash, std::string_view column, int64_t time, uint64_t line) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;  // or a key and a column's name could swap places
  auto family = by_family_.find(family_of(column));
  if (family == by_family_.end()) family = by_family_.emplace(family_of(column), VersionSorter()).first;
  return family->second.add({key_hash * kOddMultiplier + std::hash<std::string_view>()(column), time, line});
}

Result<Losses> LossCheck::finish(int64_t now) {
  if (pipeline_) CELLAR_TRY(pipeline_->drain());
  Losses losses;
  for (auto& [name, versions] : by_family_) {
    const FamilyDefinition* family = table_.family(name);
    LimitWalk walk(family != nullptr ? *family : FamilyDefinition{.name = name, .versions = 0}, now, losses);
    CELLAR_TRY(versions.each([&](const VersionSorter::Version& version) { walk.take(version); }));
  }
  return losses;
}

}  // namespace cellar::tools::transfer
