#pragma once

#include <vector>

#include "tools/transfer/line_reader.h"

namespace cellar::tools {

// One record of a file. Its values are valid until the next is read.
struct Record {
  uint64_t line = 0;  // where it starts
  Status fault;       // why it cannot be used; the rest then means nothing
  // Whether RecordSource::names() has changed since the last record that had no fault.
  bool has_new_names = false;
  std::vector<std::string_view> values;  // one for each name
};

class RecordSource {
 public:
  virtual ~RecordSource() = default;

  // False at the end. A failure means that the rest of the file cannot be read.
  virtual Result<bool> next(Record& record) = 0;
  // The fields' names, which all differ.
  const std::vector<std::string>& names() const { return names_; }
  // Fails, with advice, when the file's header shows that no record can have this field.
  virtual Status require(std::string_view /*name*/) { return {}; }

 protected:
  // A name that occurs twice, if any does.
  std::optional<std::string> repeated_name() const;

  std::vector<std::string> names_;
};

struct CsvDialect {
  std::optional<char> separator;  // found from the header when it is not given
  bool any_bytes = false;         // otherwise a record must be UTF-8
};

// Both keep using `lines`.
Result<std::unique_ptr<RecordSource>> read_csv(LineReader& lines, CsvDialect dialect);
std::unique_ptr<RecordSource> read_json_lines(LineReader& lines);

// For messages: 'a', 'b', 'c', cut short when there are many.
std::string list_names(const std::vector<std::string>& names);
Status not_utf8();

}  // namespace cellar::tools
