#pragma once

#include <cellar/cellar.h>

#include "tests/support/conversation.h"

namespace cellar::test {

// Fails the test unless `action` throws an Error with this code, whose message has `part` in it.
inline void check_throws(Error::Code code, std::string_view part, const std::function<void()>& action) {
  CAPTURE(part);
  try {
    action();
    FAIL_CHECK("nothing was thrown");
  } catch (const Error& thrown) {
    CAPTURE(thrown.what());
    CHECK(thrown.code() == code);
    CHECK(contains(thrown.what(), part));
  }
}

inline void check_invalid(std::string_view part, const std::function<void()>& action) {
  check_throws(Error::Code::kInvalid, part, action);
}

// "a b c"
inline std::string keys_of(Scan scan) {
  std::string keys;
  for (const Row& row : scan) keys += (keys.empty() ? "" : " ") + row.key;
  return keys;
}

// "f:a@1=x f:b@2=y", or "none".
inline std::string cells_of(const std::optional<Row>& row) {
  if (!row) return "none";
  std::string text;
  for (const Cell& cell : row->cells) {
    text += fmt::format("{}{}@{}={}", text.empty() ? "" : " ", cell.column, cell.timestamp, cell.value);
  }
  return text;
}

}  // namespace cellar::test
