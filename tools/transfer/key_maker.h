#pragma once

#include "engine/keys/key_template.h"

namespace cellar::tools::transfer {

// The template of --key, whose fields are named, and in which {#} is the record's number.
class KeyMaker {
 public:
  static Result<KeyMaker> parse(std::string_view text);

  // Each once, and without #.
  const std::vector<std::string>& fields() const { return fields_; }
  // `value_of` is given a position in fields().
  Result<std::string> make(uint64_t number, FunctionRef<Result<std::string_view>(size_t)> value_of);

 private:
  KeyTemplate template_;
  std::vector<std::string> fields_;
  std::vector<std::string_view> values_;  // the number, and then the fields'
};

}  // namespace cellar::tools::transfer
