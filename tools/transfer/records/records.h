#pragma once

#include <vector>

#include "tools/transfer/input/line_reader.h"

namespace cellar::tools::transfer {

// One record of a file. Its values are valid until the next is read.
struct Record {
  uint64_t line = 0;  // where it starts, or its place in a JSON array
  Status fault;       // why it cannot be used
  bool follows_blank = false;
  // Whether RecordSource::names() has changed since the last record that had no fault.
  bool has_new_names = false;
  std::vector<std::string_view> values;  // one for each name
};

// The records of a file, which can be read any number of times.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  // Must be called before each pass.
  virtual Status rewind() = 0;
  // False at the end. A failure means that the file cannot be imported.
  virtual Result<bool> next(Record& record) = 0;

  // The fields' names, which all differ.
  const std::vector<std::string>& names() const { return names_; }
  // The position among those of the field that a flag names.
  virtual std::optional<size_t> find(std::string_view name) const;
  // Fails, with advice, when the file's header shows that no record can have this field.
  virtual Status require(std::string_view /*name*/) const { return {}; }

  // What the user should know of how the file was read in the last pass.
  virtual std::vector<std::string> notes() const = 0;
  // What Record::line counts.
  virtual std::string_view place() const { return "line"; }
  // Of fields, if the format has one.
  virtual char separator() const { return 0; }
  // Whether `cellar export` wrote the file, or SQL's `SELECT *`: its names are then `key` and whole columns' names.
  virtual bool is_export() const { return false; }

 protected:
  // Gives the second `n` among the names the name `n_2`, and so on. Returns a note of that, or nothing.
  std::string rename_repeats();

  std::vector<std::string> names_;
};

// The lines of one kind that were read and found not to be records.
class LeftOut {
 public:
  explicit LeftOut(std::string_view what) : what_(what) {}

  void add(uint64_t line) { first_ = count_++ == 0 ? line : first_; }
  void clear() { count_ = 0; }
  void tell(std::vector<std::string>& notes) const;

 private:
  std::string_view what_;
  uint64_t count_ = 0;
  uint64_t first_ = 0;
};

// Where `wanted` is among a header's names: as it is spelled, or else as the only one that differs from it in no more
// than case, spaces and punctuation, or in having a family.
std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view wanted);
// For messages: 'a', 'b', 'c', cut short when there are many.
std::string list_names(const std::vector<std::string>& names);
bool is_family_name(std::string_view name);
Status not_utf8(std::string_view place, uint64_t line);

}  // namespace cellar::tools::transfer
