#include "embed/failure.h"

#include "persistence/history/changes.h"

namespace cellar::v1::detail {

void raise(const Status& failure, Error::Code usual) {
  if (failure.code() == "OOM") throw Error(Error::Code::kMemoryLimit, std::string(failure.message()));
  if (failure.code() == kGone) throw Error(Error::Code::kGone, std::string(failure.message()));
  throw Error(failure.code() == "MISCONF" ? Error::Code::kStorage : usual, std::string(failure.message()));
}

}  // namespace cellar::v1::detail
