#include "persistence/history/timeline.h"

#include <algorithm>

#include "base/limits.h"
#include "persistence/files/folder.h"

namespace cellar {
namespace {

constexpr int64_t kLongestGraceSeconds = 60;
constexpr int64_t kLeastSecondsBetweenBases = 60;

// Timestamps and sequence numbers alike are stored as varints.
template <typename... Numbers>
void put_numbers(Buffer& out, Numbers... numbers) {
  (out.put_varint(static_cast<uint64_t>(numbers)), ...);
}

Timestamp take_time(ByteReader& in) { return static_cast<Timestamp>(in.varint(limits::kTimestamp)); }

}  // namespace

std::string Piece::file_name() const {
  return kind == kExtract ? Folder::history_name(number) : Folder::log_name(number);
}

void Piece::note(Sequence record, Timestamp time, uint64_t frame_start, uint64_t frame_end) {
  if (marks.empty() || frame_start >= marks.back().offset + kMarkSpacing) marks.push_back({record, time, frame_start});
  size = frame_end;
  end = record + 1;
  last_time = std::max(last_time, time);
}

std::string Base::file_name() const { return Folder::history_name(number); }

Timestamp Timeline::cutoff(Timestamp now) const { return std::max(not_before, now - seconds * kMicrosPerSecond); }

Timestamp Timeline::last_call(Timestamp now) const {
  return cutoff(now) - std::min(seconds, kLongestGraceSeconds) * kMicrosPerSecond;
}

void Timeline::set_seconds(int64_t kept_seconds, Timestamp now) {
  if (seconds > 0) not_before = cutoff(now);
  seconds = kept_seconds;
}

void Timeline::add_tenure(Tenure tenure) {
  next_base_try = 0;
  if (tenures.empty() || tenures.back().at != tenure.at) return tenures.push_back(tenure);
  // A replay cannot start or stop in the middle of a record.
  if (tenure.kind == Tenure::kContinues) {
    tenure.kind = tenures.back().kind;
  } else if (tenure.kind == Tenure::kEmpty) {
    tenure.kind = Tenure::kUnknown;
  }
  tenures.back() = tenure;
}

const Tenure* Timeline::tenure_before(Sequence entry) const {
  const auto later =
      std::partition_point(tenures.begin(), tenures.end(), [&](const Tenure& one) { return one.at < entry; });
  return later != tenures.begin() ? &*std::prev(later) : nullptr;
}

std::optional<TableId> Timeline::table_before(Sequence entry) const {
  const Tenure* tenure = tenure_before(entry);
  return tenure != nullptr && tenure->kind != Tenure::kVacant ? std::optional(tenure->table) : std::nullopt;
}

bool Timeline::is_unrecorded_before(Sequence entry) const {
  const Tenure* tenure = tenure_before(entry);
  return tenure != nullptr && tenure->kind == Tenure::kVacant && tenure->table != 0;
}

Result<ReplayPlan> Timeline::plan(Timestamp time) const {
  // From the newest, since times repeat after the clock has gone back.
  auto root = std::find_if(tenures.rbegin(), tenures.rend(), [&](const Tenure& one) { return one.time <= time; });
  if (root == tenures.rend()) return error("its history begins later");
  if (root->kind == Tenure::kVacant) return error("no table with HISTORY had that name then");
  const auto next =
      std::find_if(root.base(), tenures.end(), [](const Tenure& one) { return one.kind != Tenure::kContinues; });
  ReplayPlan plan{.to = next != tenures.end() ? next->at : UINT64_MAX};
  while (root->kind == Tenure::kContinues && std::next(root) != tenures.rend()) ++root;

  for (const Base& base : bases) {
    if (base.at <= root->at || base.at > plan.to) continue;
    base.time <= time ? void(plan.base = base) : void(plan.to = base.at);
  }
  if (!plan.base && (root->kind != Tenure::kEmpty || root->at < kept_from)) {
    return error("the history has no copy of the table from before then");
  }
  plan.from = plan.base ? plan.base->at : root->at;
  return plan;
}

Timestamp Timeline::first_moment() const {
  Timestamp first = bases.empty() ? kNever : bases.front().time;
  for (const Tenure& tenure : tenures) {
    if (tenure.kind == Tenure::kEmpty && tenure.at >= kept_from) first = std::min(first, tenure.time);
  }
  if (first != kNever) return first;
  return pieces.empty() ? tenures.back().time : pieces.front().marks.front().time;
}

bool Timeline::wants_base(Timestamp now, uint64_t most_replayed_bytes) const {
  if (is_vacant() || now < next_base_try) return false;
  const Result<ReplayPlan> present = plan(kNever);
  if (!present) return true;
  if (pieces.empty() || pieces.back().end <= present->from) return false;
  const auto is_root = [&](const Tenure& one) { return one.at == present->from; };
  const Timestamp last =
      present->base ? present->base->time : std::find_if(tenures.begin(), tenures.end(), is_root)->time;
  return now - last > std::max(seconds, kLeastSecondsBetweenBases) * kMicrosPerSecond ||
         bytes_since_base > most_replayed_bytes;
}

void Timeline::drop_first_piece(Files& unwanted) {
  if (pieces.front().kind != Piece::kLiveLog) unwanted.push_back(pieces.front().file_name());
  kept_from = pieces.front().end;
  pieces.pop_front();
  drop_bases_before(kept_from, unwanted);
  while (tenures.size() > 1 && tenures[1].at < kept_from) tenures.pop_front();
}

void Timeline::drop_bases_before(Sequence entry, Files& unwanted) {
  for (; !bases.empty() && bases.front().at < entry; bases.pop_front()) unwanted.push_back(bases.front().file_name());
}

void Timeline::trim(Timestamp now, Files& unwanted) {
  const Timestamp oldest = last_call(now);
  const Result<ReplayPlan> first = plan(oldest);
  const Sequence needed = first ? first->from : UINT64_MAX;
  while (!bases.empty() && bases.front().time <= oldest && bases.front().at < needed) {
    drop_bases_before(bases.front().at + 1, unwanted);
  }
  while (!pieces.empty() && pieces.front().last_time < oldest && pieces.front().end <= needed)
    drop_first_piece(unwanted);
}

void Timeline::give_up(std::string_view file, Files& unwanted) {
  const auto is_file = [&](const auto& kept) { return kept.file_name() == file; };
  for (auto left = std::find_if(pieces.rbegin(), pieces.rend(), is_file).base() - pieces.begin(); left > 0; --left) {
    drop_first_piece(unwanted);
  }
  if (const auto base = std::find_if(bases.begin(), bases.end(), is_file); base != bases.end()) {
    unwanted.push_back(base->file_name());
    bases.erase(base);
  }
}

void Timeline::give_up_everything(Files& unwanted) {
  while (!pieces.empty()) drop_first_piece(unwanted);
  drop_bases_before(UINT64_MAX, unwanted);
}

void Timeline::encode(Buffer& out) const {
  put_numbers(out, seconds, not_before, kept_from, told_from, bytes_since_base, tenures.size());
  for (const Tenure& tenure : tenures) put_numbers(out, tenure.at, tenure.time, tenure.kind, tenure.table);
  put_numbers(out, pieces.size());
  for (const Piece& piece : pieces) {
    put_numbers(out, piece.kind, piece.number, piece.size, piece.end, piece.last_time, piece.marks.size());
    for (const Piece::Mark& mark : piece.marks) put_numbers(out, mark.first, mark.time, mark.offset);
  }
  put_numbers(out, bases.size());
  for (const Base& base : bases) put_numbers(out, base.number, base.size, base.at, base.time);
}

Timeline Timeline::decode(ByteReader& in) {
  const auto repeat = [&](uint64_t least, auto take_one) {
    uint64_t left = in.varint();
    if (left < least) in.fail();
    for (; left > 0 && in.ok(); --left) take_one();
  };
  Timeline timeline;
  timeline.seconds = static_cast<int64_t>(in.varint(limits::kDurationSeconds));
  timeline.not_before = take_time(in);
  for (uint64_t* number : {&timeline.kept_from, &timeline.told_from, &timeline.bytes_since_base}) *number = in.varint();
  repeat(1, [&] {
    timeline.tenures.push_back(
        {in.varint(), take_time(in), static_cast<Tenure::Kind>(in.varint(Tenure::kUnknown)), in.varint()});
  });
  repeat(0, [&] {
    Piece piece{static_cast<Piece::Kind>(in.varint(Piece::kExtract)), in.varint(), in.varint(), in.varint(),
                take_time(in)};
    repeat(1, [&] { piece.marks.push_back({in.varint(), take_time(in), in.varint()}); });
    timeline.pieces.push_back(std::move(piece));
  });
  repeat(0, [&] { timeline.bases.push_back({in.varint(), in.varint(), in.varint(), take_time(in)}); });
  return timeline;
}

}  // namespace cellar
