#include <algorithm>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/keys/key_template.h"
#include "tools/cli/progress.h"
#include "tools/client/pipeline.h"
#include "tools/tables/key_counter.h"
#include "tools/tables/output.h"
#include "tools/transfer/import_request.h"
#include "tools/transfer/timestamps.h"

namespace cellar::tools {
namespace {

constexpr std::string_view kRecordNumber = "#";
constexpr uint64_t kRecordsPreviewed = 5;
constexpr uint64_t kProgressEvery = 256;

// Turns records into CPUT commands.
class PutMaker {
 public:
  explicit PutMaker(const ImportRequest& request)
      : request_(request), family_(request.family.empty() ? "d" : request.family) {}

  Status prepare(RecordSource& source) {
    const auto is_allowed = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '.' || c == '-';
    };
    if (family_.size() > limits::kFamilyName || !std::all_of(family_.begin(), family_.end(), is_allowed)) {
      return error("--family takes 1 to {} of A-Z a-z 0-9 _ . -, not '{}'", limits::kFamilyName, printable(family_));
    }
    const auto input_of = [&](std::string_view name) -> Result<size_t> {
      if (name != kRecordNumber) CELLAR_TRY(source.require(name));
      inputs_.push_back({std::string(name)});
      return inputs_.size() - 1;
    };
    key_template_ = CELLAR_TRY(KeyTemplate::parse(request_.key, input_of));
    if (!request_.time_column.empty()) CELLAR_TRY(input_of(request_.time_column));
    if (!request_.time_unit.empty()) time_unit_ = CELLAR_TRY(parse_time_unit(request_.time_unit));
    return {};
  }

  // Fills in words(), which then borrow from the record.
  Status make(const RecordSource& source, const Record& record, uint64_t number) {
    if (!record.fault) return record.fault;
    if (record.has_new_names) bind(source.names());
    const IntegerText number_text(static_cast<int64_t>(number));
    input_values_.clear();
    for (const Input& input : inputs_) {
      if (input.position >= columns_.size() && input.name != kRecordNumber) {
        return error("it has no field '{}'{}{}", printable(input.name), columns_.empty() ? "" : ", only ",
                     list_names(source.names()));
      }
      input_values_.push_back(input.name == kRecordNumber ? number_text : record.values[input.position]);
    }
    key_ = CELLAR_TRY(key_template_.format(input_values_));
    if (key_.empty()) return error("its key would be empty");

    words_.assign({"CPUT", request_.table, key_});
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (record.values[i].empty()) continue;
      if (record.values[i].size() > limits::kValue) return error("'{}' is larger than 512 MiB", printable(columns_[i]));
      words_.emplace_back(columns_[i]);
      words_.push_back(record.values[i]);
    }
    cells_ = (words_.size() - 3) / 2;
    if (cells_ == 0) return error("all its fields are empty");
    if (request_.time_column.empty()) return {};
    timestamp_ = IntegerText(CELLAR_TRY(parse_timestamp(input_values_.back(), time_unit_)));
    words_.insert(words_.end(), {"TS", timestamp_});
    return {};
  }

  const std::string& family() const { return family_; }
  const std::string& key() const { return key_; }
  const std::vector<std::string_view>& words() const { return words_; }
  uint64_t cells() const { return cells_; }

 private:
  // A field that the key or the time is made from.
  struct Input {
    std::string name;
    size_t position = 0;  // past the last when the record lacks it
  };

  void bind(const std::vector<std::string>& names) {
    columns_.clear();
    for (const std::string& name : names) columns_.push_back(family_ + ":" + name);
    for (Input& input : inputs_) {
      input.position = static_cast<size_t>(std::find(names.begin(), names.end(), input.name) - names.begin());
    }
  }

  const ImportRequest& request_;
  std::string family_;
  KeyTemplate key_template_;
  std::optional<int> time_unit_;
  std::vector<Input> inputs_;  // the key's, and then the time's
  std::vector<std::string> columns_;

  std::vector<std::string_view> input_values_;
  std::string key_;
  IntegerText timestamp_{0};
  std::vector<std::string_view> words_;
  uint64_t cells_ = 0;
};

// What is known of keys that occur more than once.
struct Repeats {
  void add(const std::string& key, uint64_t line) {
    const uint32_t occurrences = keys.add(key);
    most = std::max(most, occurrences);
    if (occurrences > 1 && count++ == 0) first = fmt::format("'{}' at line {}", printable(key), line);
  }

  KeyCounter keys;
  uint64_t count = 0;
  uint32_t most = 0;
  std::string first;
};

class RecordImport {
 public:
  RecordImport(const ImportRequest& request, LineReader& lines, RecordSource& source)
      : request_(request), lines_(lines), source_(source), maker_(request), refusals_(request.dry_run) {}

  Status run(const Endpoint& server) {
    CELLAR_TRY(maker_.prepare(source_));
    const Status outcome = request_.dry_run ? rehearse() : write(server);
    return outcome ? refusals_.verdict() : outcome;
  }

 private:
  Status for_each_put(FunctionRef<Status(uint64_t line)> take) {
    Progress progress("KiB imported", lines_.size() / limits::kKiB);
    Record record;
    for (uint64_t number = 1;; ++number) {
      if (!CELLAR_TRY(source_.next(record))) return {};
      if (number % kProgressEvery == 0) progress.update(lines_.bytes_read() / limits::kKiB);
      if (const Status made = maker_.make(source_, record, number); !made) {
        refusals_.add(record.line, made.message());
        continue;
      }
      repeats_.add(maker_.key(), record.line);
      CELLAR_TRY(take(record.line));
    }
  }

  Status rehearse() {
    CELLAR_TRY(for_each_put([&](uint64_t /*line*/) {
      if (++written_ > kRecordsPreviewed) return Status();
      std::string command = "CPUT";
      for (const std::string_view word : std::span(maker_.words()).subspan(1))
        command += " \"" + printable(word) + "\"";
      return write_out(command += '\n');
    }));
    summarise("would be written");
    // A family that is created by writes with their own times keeps every version.
    if (const FamilyDefinition usual; request_.time_column.empty() && repeats_.most > usual.versions) {
      fmt::print(stderr, "Warning: a key occurs {} times, and a family keeps {} versions unless VERSIONS says more\n",
                 repeats_.most, usual.versions);
    }
    return {};
  }

  Status write(const Endpoint& server) {
    Client client = CELLAR_TRY(Client::connect(server));
    std::optional<TableDefinition> before = CELLAR_TRY(TableDefinition::find(client, request_.table));
    if (request_.design.given()) before = CELLAR_TRY(prepare_table(client, request_, {}));
    if (before && before->strict && before->family(maker_.family()) == nullptr) {
      return error("table '{}' is STRICT and has no family '{}'; name one that it has with --family", request_.table,
                   maker_.family());
    }

    bool pipeline_failed = false;
    Pipeline pipeline(client, [this](Pipeline::Tag tag, const Reply& reply) { return count_reply(tag, reply); });
    Status outcome = for_each_put([&](uint64_t line) {
      Status sent = pipeline.send(maker_.words(), {line, maker_.cells()});
      pipeline_failed = !sent;
      return sent;
    });
    // What was read before a fault in the file is still written and accounted for.
    if (const Status drained = pipeline_failed ? outcome : pipeline.drain(); !drained) {
      return error("{}; the import stopped after {}", drained.message(), counted(written_, "record"));
    }
    if (outcome || written_ > 0) summarise("written");
    if (const auto after = CELLAR_TRY(TableDefinition::find(client, request_.table))) {
      warn_of_dropped(*after, before ? before->cells : 0);
    }
    return outcome;
  }

  Status count_reply(Pipeline::Tag tag, const Reply& reply) {
    if (reply.type != Reply::Type::kError) {
      ++written_;
      cells_written_ += static_cast<int64_t>(tag.weight);
      return {};
    }
    if (!concerns_one_command(reply)) return error("at line {} {}", tag.origin, server_error(reply.text).message());
    refusals_.add(tag.origin, server_error(reply.text).message());
    return {};
  }

  void summarise(std::string_view verb) const {
    // Keys are counted as they are sent, so some may belong to records that the server then refused.
    const uint64_t rows = std::min(repeats_.keys.distinct(), written_);
    fmt::print(stderr, "{}: {} {} from {}, {} refused, {}\n", printable(request_.table), counted(rows, "row"), verb,
               counted(written_, "record"), counted(refusals_.count(), "record"),
               counted(repeats_.count, "repeated key"));
    if (repeats_.count == 0) return;
    fmt::print(stderr, "Warning: records with the same key are versions of one row; the first repeat is {}.{}\n",
               repeats_.first, request_.time_column.empty() ? " To keep them apart, add {#} to --key" : "");
  }

  // The table's own count shows every loss: to the limit, to an equal timestamp, and of what was there before.
  // Other clients' writes can hide one, so the repeats are held against the limit as well.
  void warn_of_dropped(const TableDefinition& after, int64_t cells_before) const {
    const FamilyDefinition* family = after.family(maker_.family());
    if (family == nullptr) return;
    const int64_t dropped = cells_before + cells_written_ - after.cells;
    const bool is_limited = family->versions != 0;
    if (dropped > 0) {
      fmt::print(stderr, "Warning: {} dropped{}\n", counted(static_cast<uint64_t>(dropped), "version"),
                 request_.time_column.empty() ? "" : "; a value replaces one with the same key, column and time");
    }
    if (is_limited && (dropped > 0 || repeats_.most > family->versions)) {
      fmt::print(stderr,
                 "Warning: family '{0}' keeps {1} of a column and drops older ones. To keep all, say CTABLE ALTER {2} "
                 "FAMILY {0} VERSIONS ALL and import again\n",
                 family->name, counted(static_cast<uint64_t>(family->versions), "version"), request_.table);
    }
  }

  const ImportRequest& request_;
  LineReader& lines_;
  RecordSource& source_;
  PutMaker maker_;
  Refusals refusals_;
  Repeats repeats_;
  uint64_t written_ = 0;
  int64_t cells_written_ = 0;
};

}  // namespace

Status import_records(const Endpoint& server, const ImportRequest& request, LineReader& lines, RecordSource& source) {
  return RecordImport(request, lines, source).run(server);
}

}  // namespace cellar::tools
