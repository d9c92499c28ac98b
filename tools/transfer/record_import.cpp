#include <algorithm>

#include "base/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "tools/cli/progress.h"
#include "tools/tables/key_counter.h"
#include "tools/tables/output.h"
#include "tools/transfer/input/ambiguity.h"
#include "tools/transfer/put_maker.h"

namespace cellar::tools::transfer {
namespace {

constexpr uint64_t kRecordsPreviewed = 5;
constexpr uint64_t kProgressEvery = 256;

// One pass checks the whole file, and only then does another write it.
class RecordImport {
 public:
  RecordImport(const ImportRequest& request, LineReader& lines, RecordSource& source, PutMaker maker)
      : request_(request),
        lines_(lines),
        source_(source),
        maker_(std::move(maker)),
        refusals_(request.dry_run, source.place()) {}

  Status rehearse() {
    CELLAR_TRY(check());
    CELLAR_TRY(check_losses(nullptr, {}));
    CELLAR_TRY(for_each_record("KiB listed", &refusals_, [&](const Record& record) -> Result<bool> {
      if (++written_ > kRecordsPreviewed) return refusals_.count() < bad_records_;
      std::string command = "CPUT";
      for (const std::string_view word : CELLAR_TRY(maker_.command(record)).subspan(1))
        command += " \"" + printable(word) + "\"";
      CELLAR_TRY(write_out(command += '\n'));
      return true;
    }));
    written_ = good_records_;
    summarise("would be written");
    return refusals_.verdict();
  }

  Status run(const Endpoint& server) {
    // A missing server or a wrong design is told before a long check, and no connection lies idle during it.
    CELLAR_TRY(try_server(server));
    CELLAR_TRY(check());

    Client client = CELLAR_TRY(Client::connect(server));
    const std::optional<TableDefinition> before = CELLAR_TRY(find_table(client, request_));
    CELLAR_TRY(check_losses(&client, before.value_or(TableDefinition())));
    CELLAR_TRY(declare(client, before));
    const Status outcome = write(client);
    if (!outcome) return error("{}; the import stopped after {}", outcome.message(), counted(written_, "record"));
    if (before && !loses_own_) CELLAR_TRY(note_displaced(client, *before));
    summarise("written");
    if (sent_ != good_records_) return error("the file changed while it was being imported");
    return refusals_.verdict();
  }

 private:
  Status try_server(const Endpoint& server) const {
    Client client = CELLAR_TRY(Client::connect(server));
    return find_table(client, request_).status();
  }

  // `take` says whether to go on. Bad records are reported if there are `refusals`, and are counted otherwise.
  Status for_each_record(std::string label, Refusals* refusals, FunctionRef<Result<bool>(const Record&)> take) {
    Progress progress(std::move(label), lines_.size() / limits::kKiB);
    CELLAR_TRY(source_.rewind());
    if (refusals == nullptr) bad_records_ = 0;
    Record record;
    for (uint64_t number = 1; CELLAR_TRY(source_.next(record)); ++number) {
      if (number % kProgressEvery == 0) progress.update(lines_.bytes_read() / limits::kKiB);
      const Status read = maker_.read(record, number);
      if (read) {
        if (!CELLAR_TRY(take(record))) break;
      } else if (is_ambiguous(read)) {
        return error("{} {}: {}", source_.place(), record.line, read.message());
      } else if (refusals != nullptr) {
        refusals->add(record.line, read.message());
      } else {
        ++bad_records_;
      }
    }
    return {};
  }

  Status check() {
    do {
      KeyCensus census;
      earliest_ = limits::kTimestamp;
      CELLAR_TRY(for_each_record("KiB checked", nullptr, [&](const Record& record) -> Result<bool> {
        maker_.survey(record);
        earliest_ = std::min(earliest_, maker_.time().value_or(limits::kTimestamp));
        CELLAR_TRY(census.add(maker_.key(), time_of(record), record.line));
        return true;
      }));
      keys_ = CELLAR_TRY(census.finish());
    } while (CELLAR_TRY(maker_.settle_times()));
    good_records_ = keys_.keys + keys_.repeats;
    notes_ = source_.notes();
    for (std::string& note : CELLAR_TRY(maker_.settle())) notes_.push_back(std::move(note));
    return {};
  }

  // Without --ts, the server stamps each record later than all that it has.
  int64_t time_of(const Record& record) const {
    return maker_.time().value_or(limits::kTimestamp + static_cast<int64_t>(record.line));
  }

  // The families that the import creates will keep every version, so only those of `table` can lose any to a limit.
  Status check_losses(Client* client, const TableDefinition& table) {
    const int64_t now = TimeSource::system().wall();
    bool may_lose = keys_.shares_times;
    std::vector<std::string_view> crowded;  // selects the families whose stored versions could leave no room
    for (const std::string& name : maker_.families()) {
      const FamilyDefinition* family = table.family(name);
      if (family == nullptr && table.strict) {
        return error("table '{}' is STRICT and has no family '{}'; name one that it has with --family", request_.table,
                     name);
      }
      if (family == nullptr) continue;
      const bool expires = family->ttl != 0 && earliest_ < now - family->ttl * 1'000'000;
      may_lose |= expires || (family->versions != 0 && keys_.most > static_cast<uint64_t>(family->versions));
      if (has_times() && table.rows > 0 && (expires || family->versions != 0))
        crowded.insert(crowded.end(), {"FAMILY", name});
    }
    if (!may_lose && crowded.empty()) return {};

    LossCheck loss_check(client, request_.table, table);
    KeyCounter looked_up;
    CELLAR_TRY(for_each_record("KiB compared", nullptr, [&](const Record& record) -> Result<bool> {
      const std::string& key = maker_.key();
      if (!crowded.empty() && looked_up.add(key) == 1) CELLAR_TRY(loss_check.look_up(key, crowded, earliest_));
      // Copies of the key and the time tell nothing new, unless they are all that a record has.
      const auto& fields = maker_.fields();
      const bool has_more = !std::all_of(fields.begin(), fields.end(), [](auto& field) { return field.is_input; });
      for (const PutMaker::Field& field : fields) {
        if (!field.is_input || !has_more) CELLAR_TRY(loss_check.add(key, field.column, time_of(record), record.line));
      }
      return true;
    }));
    const Words warnings = CELLAR_TRY(judge_losses(CELLAR_TRY(loss_check.finish(now)), request_, source_.place()));
    loses_own_ = !warnings.empty();
    notes_.insert(notes_.end(), warnings.begin(), warnings.end());
    return {};
  }

  // Where the first write would make the right table by itself, it is left to, which needs no further rights.
  Status declare(Client& client, const std::optional<TableDefinition>& before) const {
    TableDefinition wanted;
    if (has_times() ? before && before->cache : keys_.repeats > 0) {
      for (const std::string& name : maker_.families()) wanted.families.push_back({.name = name, .versions = 0});
    }
    if (wanted.families.empty() && !request_.design.given()) return {};
    return prepare_table(client, request_, before, wanted);
  }

  Status write(Client& client) {
    Pipeline pipeline(client, [this](Pipeline::Tag tag, const Reply& reply) { return count_reply(tag, reply); });
    CELLAR_TRY(for_each_record("KiB imported", &refusals_, [&](const Record& record) -> Result<bool> {
      CELLAR_TRY(pipeline.send(CELLAR_TRY(maker_.command(record)), {record.line, maker_.fields().size()}));
      ++sent_;
      return true;
    }));
    return pipeline.drain();
  }

  Status count_reply(Pipeline::Tag tag, const Reply& reply) {
    if (reply.type != Reply::Type::kError) {
      ++written_;
      cells_written_ += static_cast<int64_t>(tag.weight);
      return {};
    }
    const Status why = server_error(reply.text);
    if (!concerns_one_command(reply)) return error("at {} {} {}", source_.place(), tag.origin, why.message());
    if (!loses_own_ || !is_past_ttl(reply)) refusals_.add(tag.origin, why.message());
    return {};
  }

  // By the table's own count of cells, which other clients' writes disturb.
  Status note_displaced(Client& client, const TableDefinition& before) {
    const std::optional<TableDefinition> after = CELLAR_TRY(TableDefinition::find(client, request_.table));
    const int64_t displaced = std::min(before.cells, before.cells + cells_written_ - (after ? after->cells : 0));
    if (displaced <= 0) return {};
    notes_.push_back(fmt::format("{} of the table made way, for one with the same time or under its family's VERSIONS",
                                 counted(static_cast<uint64_t>(displaced), "version")));
    return {};
  }

  void summarise(std::string_view verb) const {
    // Some of the keys may belong to records that the server refused.
    fmt::print(stderr, "{}: {} {} from {}, {} refused, {}\n", printable(request_.table),
               counted(std::min(keys_.keys, written_), "row"), verb, counted(written_, "record"),
               counted(refusals_.count(), "record"), counted(keys_.repeats, "repeated key"));
    for (const std::string& note : notes_) fmt::print(stderr, "{}\n", note);
    if (keys_.repeats == 0 || has_times()) return;
    fmt::print(
        stderr,
        "Records with the same key are versions of one row: {0} {1} has the key of {0} {2}. To keep them apart, add "
        "{{#}} to --key\n",
        source_.place(), keys_.repeat_line, keys_.repeated_line);
  }

  bool has_times() const { return !request_.time_column.empty(); }

  const ImportRequest& request_;
  LineReader& lines_;
  RecordSource& source_;
  PutMaker maker_;

  // What the check found.
  KeyCensus::Totals keys_;
  uint64_t good_records_ = 0;
  uint64_t bad_records_ = 0;
  int64_t earliest_ = 0;
  bool loses_own_ = false;  // as --accept-loss allows
  Words notes_;

  Refusals refusals_;
  uint64_t sent_ = 0;
  uint64_t written_ = 0;
  int64_t cells_written_ = 0;
};

}  // namespace

Status import_records(const Endpoint& server, const ImportRequest& request, LineReader& lines, RecordSource& source) {
  RecordImport job(request, lines, source, CELLAR_TRY(PutMaker::make(request, source, TimeSource::system().wall())));
  return request.dry_run ? job.rehearse() : job.run(server);
}

}  // namespace cellar::tools::transfer
