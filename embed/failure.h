#pragma once

#include <cellar/v1/error.h>

#include "base/status.h"

// Where failures that are values become exceptions.
namespace cellar::v1::detail {

// `usual` is the code for a failure that does not have one of its own.
[[noreturn]] void raise(const Status& failure, Error::Code usual = Error::Code::kInvalid);

inline void or_throw(const Status& status, Error::Code usual = Error::Code::kInvalid) {
  if (!status) raise(status, usual);
}

template <typename T>
T or_throw(Result<T> result, Error::Code usual = Error::Code::kInvalid) {
  if (!result) raise(result.status(), usual);
  return std::move(result).value();
}

}  // namespace cellar::v1::detail
