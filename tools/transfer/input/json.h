#pragma once

#include <vector>

#include "base/status.h"

namespace cellar::tools::transfer {

// A JSON value whose numbers keep their digits, and whose members keep their order.
struct Json {
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  static Result<Json> parse(std::string_view text);

  // An object's member; a null when there is none.
  const Json& operator[](std::string_view member) const;
  // As compact JSON.
  void append_to(std::string& out) const;

  Kind kind = Kind::kNull;
  std::string name;  // when it is a member of an object
  std::string text;  // of a boolean, a number or a string
  std::vector<Json> items;
};

}  // namespace cellar::tools::transfer
