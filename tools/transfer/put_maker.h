#pragma once

#include <deque>
#include <set>

#include "base/number.h"
#include "tools/transfer/import_request.h"
#include "tools/transfer/key_maker.h"
#include "tools/transfer/values/number_column.h"
#include "tools/transfer/values/time_reader.h"

namespace cellar::tools::transfer {

// Turns records into CPUT commands. It must survey() every record and settle() before it can make any.
class PutMaker {
 public:
  // A field that is stored.
  struct Field {
    size_t position = 0;
    std::string column;
    bool is_input = false;          // of the key or the time
    std::optional<size_t> numbers;  // its place in numbers_, unless it is stored as it is whatever it holds
    std::string plain;              // room for its value as a plain number
  };

  static Result<PutMaker> make(const ImportRequest& request, const RecordSource& source, int64_t now);

  // Finds a record's key, time and fields. The failure is the record's alone, unless it is ambiguous().
  Status read(const Record& record, uint64_t number);
  // The rest are about the record that was read last.
  const std::string& key() const { return key_; }
  std::optional<int64_t> time() const { return time_; }
  const std::vector<Field>& fields() const { return fields_; }

  void survey(const Record& record);
  // Says whether the survey must be made again, now that the order of day and month is known.
  Result<bool> settle_times();
  // Decides which columns are numbers, and returns what to tell of that.
  Result<Words> settle();
  // Those of all the records so far.
  const std::set<std::string, std::less<>>& families() const { return families_; }

  // It borrows from the record.
  Result<std::span<const std::string_view>> command(const Record& record);

 private:
  // The fields that one flag names.
  struct Choice {
    std::string_view flag;
    std::map<std::string, bool> was_seen;
  };

  struct Numbers {
    NumberColumn column;
    std::optional<DecimalMark> mark;  // nothing if its values are stored as they are
  };

  PutMaker(const ImportRequest& request, const RecordSource& source) : request_(&request), source_(&source) {}

  Status choose(Choice& choice, const Words& lists);
  std::vector<bool> positions_of(Choice& choice) const;
  Status bind();
  std::string column_for(const std::string& name) const;
  std::optional<size_t> numbers_for(const std::string& name, bool is_declared);
  Result<std::string_view> input(const Record& record, size_t which) const;

  const ImportRequest* request_;
  const RecordSource* source_;
  KeyMaker key_maker_;
  std::optional<TimeReader> times_;
  std::optional<Locale> locale_;
  Words inputs_;  // the key's fields, and then the time's
  Choice columns_{"--columns"};
  Choice omitted_{"--omit"};
  Choice texts_{"--text"};
  Choice declared_{"--number"};
  bool finds_numbers_ = true;  // in columns that are not declared
  bool stores_key_field_ = true;

  NumberReader number_reader_;
  std::deque<Numbers> numbers_;
  std::map<std::string, size_t> numbers_by_name_;
  std::set<std::string, std::less<>> families_;

  // For the names that records have at present.
  std::vector<std::optional<size_t>> input_positions_;
  std::vector<Field> fields_;

  std::string key_;
  std::optional<int64_t> time_;
  IntegerText time_text_{0};
  std::vector<std::string_view> words_;
};

}  // namespace cellar::tools::transfer
