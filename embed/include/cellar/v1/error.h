#pragma once

#include <stdexcept>
#include <string>

namespace cellar::v1 {

// What every function throws when it cannot do as asked. The message names the cause, and is safe to print.
// A missing row or a condition that does not hold is no error.
class Error : public std::runtime_error {
 public:
  enum class Code {
    kInvalid,      // an argument breaks a rule, or does not fit the table or the value; nothing was changed
    kMemoryLimit,  // the data is at Options::memory_limit, and nothing more may be evicted; nothing was changed
    kStorage,      // the folder is locked, damaged or full, or the disk failed
    kNetwork,      // a Server cannot listen
    kClosed,       // the database has been closed
    kGone,         // the changes after a position are no longer all kept
  };

  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

}  // namespace cellar::v1
