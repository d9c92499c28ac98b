#include "base/status.h"

#include <cstdio>
#include <cstdlib>

namespace cellar {

struct Status::Failure {
  std::string code;
  std::string message;
  bool is_retry = false;
};

void Status::Delete::operator()(Failure* failure) const { delete failure; }

Status::Status(std::string_view code, std::string_view message)
    : failure_(new Failure{std::string(code), std::string(message)}) {}

Status::Status(const Status& other) : failure_(other ? nullptr : new Failure(*other.failure_)) {}

Status Status::retry_exclusively() {
  Status retry("ERR", "this needs the exclusive lock");
  retry.failure_->is_retry = true;
  return retry;
}

bool Status::is_retry() const { return failure_->is_retry; }

std::string_view Status::code() const { return failure_ ? failure_->code : std::string_view(); }

std::string_view Status::message() const { return failure_ ? failure_->message : std::string_view(); }

Status format_error(fmt::string_view format, fmt::format_args args) { return {"ERR", fmt::vformat(format, args)}; }

void invariant_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "cellar: broken invariant at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace cellar
