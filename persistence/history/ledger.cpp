#include "persistence/history/ledger.h"

#include <algorithm>

#include "base/inline.h"
#include "base/limits.h"
#include "persistence/files/frame_reader.h"

namespace cellar {
namespace {

constexpr size_t kMostTerms = 1024;

uint64_t random_salt() { return load<uint64_t>(reinterpret_cast<const char*>(Identity::random().store.data())); }

// Notes each table that takes a vacant name without having HISTORY. See Tenure::table.
class VacancyWatch final : public EffectHandler {
 public:
  explicit VacancyWatch(Ledger::Timelines& timelines) : timelines_(timelines) {}

  Status on_effect(const EffectHead& head, EffectFields& fields) override {
    if (head.kind != Effect::kDefineTable && head.kind != Effect::kRenameTable) return {};
    const auto found = timelines_.find(ByteReader(fields.bytes().value_or("")).string());
    if (found != timelines_.end() && found->second.is_vacant()) found->second.tenures.back().table = head.table;
    return {};
  }

 private:
  Ledger::Timelines& timelines_;
};

}  // namespace

Ledger::Ledger(const LogStart& start)
    : store_(start.log.identity), next_(start.position.next), log_(start.log.log_number), salt_(random_salt()) {
  owners[log_];
  start_term(start.position.history, next_);
}

void Ledger::start_term(const HistoryId& history, Sequence first) {
  const bool is_local = !is_shared(history);
  const auto shared_id = cellar::load<uint64_t>(bytes_of(history).data() + sizeof(Origin));
  terms_.push_back({is_local ? salt_ + first : shared_id, first, is_local});
  if (terms_.size() > kMostTerms) terms_.pop_front();
}

void Ledger::start_local_term() {
  salt_ = random_salt();
  if (terms_.back().is_local) start_term(kNoHistory, next_);
}

uint64_t Ledger::term_before(Sequence end) const {
  return std::find_if(terms_.rbegin(), terms_.rend() - 1, [&](const Term& term) { return term.first < end; })->id;
}

std::optional<Sequence> Ledger::end_of_term(uint64_t id) const {
  const auto found = std::find_if(terms_.rbegin(), terms_.rend(), [&](const Term& term) { return term.id == id; });
  if (found == terms_.rend()) return std::nullopt;
  return found == terms_.rbegin() ? next_ : found.base()->first;
}

void Ledger::adopt(const std::vector<LogStart::KeptTable>& tables, Timestamp now) {
  for (const auto& [name, id, seconds] : tables) {
    if (timelines.contains(name)) continue;
    Timeline& timeline = timelines[name];
    timeline.seconds = seconds;
    timeline.kept_from = next_;
    timeline.add_tenure({next_ - 1, now, Tenure::kUnknown, id});
    router_.hold(id, name);
    has_news = true;
  }
}

Status Ledger::read_log(const Folder& folder, Sequence end, uint64_t first_live_log) {
  const auto is_behind = [&] { return next_ < end || log_ < first_live_log; };
  while (!std::exchange(has_checked_log_, true) || is_behind()) {
    // A log's unused end is cut off when the next is begun, which can fail a read that looked ahead.
    if (!read_frames(folder, end)) CELLAR_TRY(read_frames(folder, end));
    if (!is_behind()) break;
    if (!folder.files().exists(folder.path_of(Folder::log_name(log_ + 1)))) {
      return error("{} ends before entry {}", folder.shown(Folder::log_name(log_)), next_);
    }
    owners[++log_];
    log_seed_ = 0;
    offset_ = FileHeader::kSize;
  }
  return {};
}

Status Ledger::read_frames(const Folder& folder, Sequence end) {
  FrameReader file =
      CELLAR_TRY(FrameReader::open(folder.files(), folder.path_of(Folder::log_name(log_)), FileKind::kLog));
  if (log_seed_ == 0) log_seed_ = file.header().seed();
  if (log_seed_ != file.header().seed()) return error("{} has been replaced", file.name());
  RecentTables recent;
  const auto read = [&](Sequence number, EntryKind kind, std::string_view bytes) -> Status {
    if (number < next_) {
      note_owner(kMixed);
      return {};
    }
    CELLAR_TRY(read_entry({number, offset_, file.offset()}, kind, bytes, recent));
    ++next_;
    return {};
  };
  for (file.seek(offset_); next_ < end; offset_ = file.offset()) {
    const std::optional<Frame> frame = CELLAR_TRY(file.next());
    if (!frame) break;
    if (frame->first > next_) return error("{} lacks entry {}", file.name(), next_);
    CELLAR_TRY(file.for_each_entry(*frame, read));
  }
  return {};
}

// This runs for every write to the store, so it does as little as it can.
CELLAR_FLATTEN Status Ledger::read_entry(const Place& place, EntryKind kind, std::string_view bytes,
                                         RecentTables& recent) {
  if (const auto table = kind == EntryKind::kRecord ? Router::sole_table(bytes) : std::nullopt) {
    const auto& [known, destination] = recent[*table % recent.size()];
    const auto time = cellar::load<Timestamp>(bytes.data());
    if (known == table && time >= 0 && time <= limits::kTimestamp) {
      destination.note(place, time, bytes.size());
      return {};
    }
  }
  return read_unusual_entry(place, kind, bytes, recent);
}

Status Ledger::read_unusual_entry(const Place& place, EntryKind kind, std::string_view bytes, RecentTables& recent) {
  if (kind == EntryKind::kHistory) {
    start_term(CELLAR_TRY(decode_history(bytes)), place.number);
    return {};
  }
  if (kind != EntryKind::kRecord) {
    note_owner(kMixed);
    return {};
  }
  const Timestamp time = CELLAR_TRY(RecordHeader::of(bytes)).time;
  if (const auto name = router_.sole_name(bytes)) {
    const std::optional<TableId> table = Router::sole_table(bytes);
    if (!table) return {};  // it only tells the time
    if (*name == nullptr) note_owner(kMixed);
    const Destination destination = *name != nullptr ? destination_for(**name) : Destination();
    destination.note(place, time, bytes.size());
    recent[*table % recent.size()] = {table, destination};
    return {};
  }
  recent = {};
  const auto note_effect = [&](const Router::Routed& effect) {
    if (!effect.head.has_row()) follow(effect, place.number, time);
    destination_for(effect.name).note(place, time, effect.head.key.size() + effect.fields.size());
  };
  if (!CELLAR_TRY(router_.route(bytes, note_effect))) note_owner(kMixed);
  VacancyWatch watch(timelines);
  return decode_record(bytes, watch);
}

void Ledger::note_owner(std::string_view name) {
  std::optional<std::string>& owner = owners.rbegin()->second;
  if (!owner) owner = name;
  if (!same_bytes(*owner, name)) owner = kMixed;
}

Ledger::Destination Ledger::destination_for(const std::string& name) {
  const auto found = timelines.find(name);
  note_owner(found != timelines.end() ? name : kMixed);
  if (found == timelines.end()) return {};
  std::deque<Piece>& pieces = found->second.pieces;
  if (pieces.empty() || pieces.back().kind != Piece::kLiveLog || pieces.back().number != log_) {
    pieces.push_back({Piece::kLiveLog, log_});
  }
  return {&found->second, &pieces.back()};
}

void Ledger::Destination::note(const Place& place, Timestamp time, size_t bytes) const {
  if (timeline == nullptr) return;
  piece->note(place.number, time, place.frame_start, place.frame_end);
  timeline->bytes_since_base += bytes;
}

// For an effect on a whole table.
void Ledger::follow(const Router::Routed& effect, Sequence number, Timestamp time) {
  has_news = true;
  Timeline& timeline = timelines[effect.name];
  const auto begin = [&](Tenure::Kind kind, TableId table) { timeline.add_tenure({number, time, kind, table}); };
  ByteReader in(effect.fields);
  switch (effect.head.kind) {
    case Effect::kDropTable:
    case Effect::kRenameTable: return begin(Tenure::kVacant, 0);
    case Effect::kTruncate: return begin(Tenure::kContinues, in.varint());
    case Effect::kReturnClock:
      // Times come again, and a replay picks its records by time.
      time = static_cast<Timestamp>(in.varint());
      return begin(Tenure::kUnknown, timeline.tenures.back().table);
    case Effect::kSetHistory: break;
    default: return;
  }
  const HistoryChange change = HistoryChange::take(in);
  if (change.seconds == 0) {
    timeline.give_up_everything(unwanted);
    for (auto& [log, owner] : owners) {
      if (owner == effect.name) owner = kMixed;
    }
    timelines.erase(effect.name);
    return;
  }
  timeline.set_seconds(change.seconds, time);
  if (timeline.tenures.empty() || change.start == HistoryStart::kAltered) timeline.told_from = number;
  if (timeline.tenures.empty() || change.start != HistoryStart::kNone) {
    begin(change.start == HistoryStart::kCreated ? Tenure::kEmpty : Tenure::kUnknown, effect.head.table);
  }
}

Status Ledger::save(const Folder& folder) const {
  Buffer body;
  for (const uint64_t number : {next_, log_, log_seed_, offset_, salt_, last_file_number, uint64_t{terms_.size()}}) {
    body.put_varint(number);
  }
  for (const Term& term : terms_) {
    for (const uint64_t number : {term.id, term.first, uint64_t{term.is_local}}) body.put_varint(number);
  }
  body.put_varint(owners.size());
  for (const auto& [log, owner] : owners) {
    body.put_varint(log);
    body.put_byte(owner ? 1 : 0);
    if (owner) body.put_string(*owner);
  }
  for (const auto& [name, timeline] : timelines) {
    body.put_string(name);
    timeline.encode(body);
  }

  const FileHeader header{FileKind::kLedger, store_};
  Buffer frame;
  Frame::start(frame);
  frame.append(body.view());
  Frame{.first = 1}.seal(frame, header.seed());
  const auto draft = CELLAR_TRY(folder.create_draft(Folder::kLedger));
  CELLAR_TRY(draft->write(0, header.encode().append(frame.view())));
  return folder.install(*draft, Folder::kLedger);
}

Result<Ledger> Ledger::load(const Folder& folder, const Identity& store) {
  FrameReader file = CELLAR_TRY(FrameReader::open(folder.files(), folder.path_of(Folder::kLedger), FileKind::kLedger));
  if (file.header().identity.store != store.store) return error("{} belongs to another store", file.name());
  ByteReader in(CELLAR_TRY(file.next()).value_or(Frame()).body);
  Ledger ledger;
  ledger.store_ = store;
  for (uint64_t* number :
       {&ledger.next_, &ledger.log_, &ledger.log_seed_, &ledger.offset_, &ledger.salt_, &ledger.last_file_number}) {
    *number = in.varint();
  }
  for (uint64_t left = in.varint(kMostTerms); left > 0; --left) {
    ledger.terms_.push_back({in.varint(), in.varint(), in.varint(1) != 0});
  }
  for (uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    std::optional<std::string>& owner = ledger.owners[in.varint()];
    if (in.varint(1) != 0) owner = in.string();
  }
  while (!in.done()) {
    const std::string name(in.string());
    const Timeline& timeline = ledger.timelines[name] = Timeline::decode(in);
    if (const auto table = timeline.table_before(ledger.next_)) ledger.router_.hold(*table, name);
  }
  if (!in.ok() || ledger.terms_.empty() || !ledger.owners.contains(ledger.log_))
    return error("{} is damaged", file.name());
  return ledger;
}

}  // namespace cellar
