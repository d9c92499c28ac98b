#include "tools/transfer/put_maker.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/transfer/input/ambiguity.h"

namespace cellar::tools::transfer {
namespace {

// JSON may use names as data, and so have any number of them.
constexpr size_t kMostSurveyed = 16384;

}  // namespace

Result<PutMaker> PutMaker::make(const ImportRequest& request, const RecordSource& source, int64_t now) {
  if (!request.family.empty() && !is_family_name(request.family)) {
    return error("--family takes 1 to {} of A-Z a-z 0-9 _ . -, not '{}'", limits::kFamilyName,
                 printable(request.family));
  }
  const std::string key = request.key.empty() && source.is_export() ? "{key}" : request.key;
  if (key.empty()) {
    return error("say how to make each row's key, as in --key '{{{}}}' or --key '{{#:pad:9}}'",
                 source.names().empty() ? "id" : printable(source.names().front()));
  }
  PutMaker maker(request, source);
  maker.key_maker_ = CELLAR_TRY(KeyMaker::parse(key));
  maker.inputs_ = maker.key_maker_.fields();
  if (!request.locale.empty()) maker.locale_ = CELLAR_TRY(Locale::find(request.locale));
  if (!request.time_column.empty()) {
    maker.inputs_.push_back(request.time_column);
    maker.times_ = CELLAR_TRY(TimeReader::make(request.time_unit, request.time_format, maker.locale_, now));
  }
  for (const std::string& name : maker.inputs_) CELLAR_TRY(source.require(name));

  // An export has the table's own values and its keys. Another separator shows that a spreadsheet has saved it since.
  const bool is_verbatim = source.is_export() && source.separator() == ',' && !maker.locale_;
  maker.stores_key_field_ = !source.is_export() || key.find("{key}") == std::string::npos;
  Words texts = request.text;
  maker.finds_numbers_ = std::erase(texts, "*") == 0 && !is_verbatim;
  CELLAR_TRY(maker.choose(maker.columns_, request.columns));
  CELLAR_TRY(maker.choose(maker.omitted_, request.omit));
  CELLAR_TRY(maker.choose(maker.texts_, texts));
  CELLAR_TRY(maker.choose(maker.declared_, request.number));
  return maker;
}

Status PutMaker::choose(Choice& choice, const Words& lists) {
  for (const std::string& list : lists) {
    const bool is_one_name = source_->find(list).has_value();
    for (const std::string_view name : is_one_name ? std::vector<std::string_view>{list} : split(list, ",")) {
      CELLAR_TRY(source_->require(trimmed(name)));
      choice.was_seen.emplace(trimmed(name), source_->find(trimmed(name)).has_value());
    }
  }
  return {};
}

std::vector<bool> PutMaker::positions_of(Choice& choice) const {
  std::vector<bool> chosen(source_->names().size());
  for (auto& [name, was_seen] : choice.was_seen) {
    if (const auto position = source_->find(name)) chosen[*position] = was_seen = true;
  }
  return chosen;
}

std::string PutMaker::column_for(const std::string& name) const {
  const std::string& family = request_->family;
  const size_t colon = source_->is_export() ? name.find(':') : std::string::npos;
  if (colon == std::string::npos) return (family.empty() ? "d" : family) + ':' + name;
  return family.empty() ? name : family + name.substr(colon);
}

std::optional<size_t> PutMaker::numbers_for(const std::string& name, bool is_declared) {
  if (const auto known = numbers_by_name_.find(name); known != numbers_by_name_.end()) return known->second;
  if (!is_declared && (!finds_numbers_ || numbers_.size() >= kMostSurveyed)) return std::nullopt;
  numbers_.push_back({NumberColumn(name, is_declared)});
  return numbers_by_name_[name] = numbers_.size() - 1;
}

Status PutMaker::bind() {
  const Words& names = source_->names();
  input_positions_.clear();
  for (const std::string& name : inputs_) input_positions_.push_back(source_->find(name));
  const std::vector<bool> wanted = positions_of(columns_);
  const std::vector<bool> omitted = positions_of(omitted_);
  const std::vector<bool> texts = positions_of(texts_);
  const std::vector<bool> declared = positions_of(declared_);

  fields_.clear();
  std::set<std::string> exported;
  for (size_t i = 0; i < names.size(); ++i) {
    if (omitted[i] || (columns_.was_seen.empty() ? i == 0 && !stores_key_field_ : !wanted[i])) continue;
    Field& field = fields_.emplace_back(Field{i, column_for(names[i])});
    field.is_input = std::find(input_positions_.begin(), input_positions_.end(), i) != input_positions_.end();
    if (declared[i] && (field.is_input || texts[i])) {
      return ambiguous(
          error("--number cannot apply to '{}', since the fields of --key, --ts and --text are never altered",
                printable(names[i])));
    }
    if (source_->is_export() && !exported.insert(field.column).second) {
      return ambiguous(
          error("two fields would be the column '{}'; leave one out with --omit", printable(field.column)));
    }
    if (!field.is_input && !texts[i]) field.numbers = numbers_for(names[i], declared[i]);
    if (!families_.contains(family_of(field.column))) families_.emplace(family_of(field.column));
  }
  return {};
}

Result<std::string_view> PutMaker::input(const Record& record, size_t which) const {
  if (const std::optional<size_t> position = input_positions_[which]) return record.values[*position];
  return error("it has no field '{}'{}{}", printable(inputs_[which]), record.values.empty() ? "" : ", only ",
               list_names(source_->names()));
}

Status PutMaker::read(const Record& record, uint64_t number) {
  if (!record.fault) return record.fault;
  if (record.has_new_names) CELLAR_TRY(bind());
  key_ = CELLAR_TRY(key_maker_.make(number, [&](size_t which) { return input(record, which); }));
  if (times_) time_ = CELLAR_TRY(times_->read(CELLAR_TRY(input(record, inputs_.size() - 1))));
  if (fields_.empty()) return error("it has no field to store");
  for (const Field& field : fields_) {
    if (record.values[field.position].size() > limits::kValue)
      return error("'{}' is larger than 512 MiB", printable(field.column));
  }
  return {};
}

void PutMaker::survey(const Record& record) {
  const bool is_json = source_->separator() == 0;
  for (const Field& field : fields_) {
    if (!field.numbers || numbers_[*field.numbers].column.is_text()) continue;
    const std::string_view value = record.values[field.position];
    Spelling spelling = number_reader_.read(value);
    // In JSON, the point of 1.200 never groups thousands.
    if (is_json && spelling.kind == Spelling::Kind::kPlain && spelling.separators > 0) {
      spelling.whole_digits[kComma] = Spelling::kUnreadable;
    }
    numbers_[*field.numbers].column.add(spelling, value, record.line);
  }
}

Result<bool> PutMaker::settle_times() {
  if (!times_ || !CELLAR_TRY(times_->settle())) return false;
  numbers_.clear();
  numbers_by_name_.clear();
  return true;
}

Result<Words> PutMaker::settle() {
  for (const Choice* choice : {&columns_, &omitted_, &texts_, &declared_}) {
    for (const auto& [name, was_seen] : choice->was_seen) {
      if (!was_seen) return error("{} names '{}', which no record has", choice->flag, printable(name));
    }
  }
  NumberContext context{.separator = source_->separator(), .place = source_->place()};
  if (locale_) context.locale = locale_->mark;
  for (const Numbers& numbers : numbers_) {
    for (const DecimalMark mark : {kPoint, kComma}) context.proven[mark] |= numbers.column.proves(mark);
  }
  // Every doubt is told at once, since a large file is slow to try again.
  Words notes;
  std::string doubts;
  for (auto& [column, mark] : numbers_) {
    Result<NumberColumn::Verdict> verdict = column.judge(context);
    if (!verdict) {
      doubts.append(doubts.empty() ? "" : "\n").append(verdict.status().message());
      continue;
    }
    mark = verdict->mark;
    if (!verdict->note.empty()) notes.push_back(std::move(verdict->note));
  }
  if (!doubts.empty()) return error("{}", doubts);
  return notes;
}

Result<std::span<const std::string_view>> PutMaker::command(const Record& record) {
  words_.assign({"CPUT", request_->table, key_});
  for (Field& field : fields_) {
    // An empty value is stored too, or an older one would show through.
    std::optional<std::string_view> value = record.values[field.position];
    if (const auto mark = field.numbers ? numbers_[*field.numbers].mark : std::nullopt) {
      value = number_reader_.plain(*value, *mark, field.plain);
    }
    if (!value) return error("the file has changed since it was checked");
    words_.emplace_back(field.column);
    words_.push_back(*value);
  }
  if (time_) {
    time_text_ = IntegerText(*time_);
    words_.insert(words_.end(), {"TS", time_text_});
  }
  return std::span<const std::string_view>(words_);
}

}  // namespace cellar::tools::transfer
