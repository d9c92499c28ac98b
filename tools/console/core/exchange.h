#pragma once

#include <map>
#include <string>

#include "base/status.h"
#include "tools/console/core/json.h"

// What a call of the API is given, and what it gives back.
namespace cellar::tools::console {

// A request's parameters. One that is empty counts as not given.
class Parameters {
 public:
  explicit Parameters(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  bool has(const std::string& name) const { return !text(name).empty(); }
  // For one that is 0 or 1.
  Result<bool> flag(const std::string& name) const;
  // As it was sent.
  std::string text(const std::string& name) const;
  // With its escapes undone.
  Result<std::string> bytes(const std::string& name) const;
  // The same for one that must be given.
  Result<std::string> required(const std::string& name) const;
  // A whole number from `least` to `most`, or `usual` when it is not given.
  Result<int64_t> number(const std::string& name, int64_t usual, int64_t least, int64_t most) const;

 private:
  std::map<std::string, std::string> values_;
};

enum HttpStatus : uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kNeedsConfirming = 409,
  kServerUnreachable = 503,
};

struct Answer {
  Answer(const char* type, std::string bytes) : media_type(type), body(std::move(bytes)) {}
  Answer(Json json) : Answer("application/json; charset=utf-8", std::move(json).text()) {}

  // {"error": message}
  static Answer failure(HttpStatus status, std::string_view message);
  // For the browser to save, and never to show.
  static Answer download(const char* type, std::string bytes);

  const char* media_type;
  std::string body;
  HttpStatus status = kOk;
  bool is_download = false;
};

}  // namespace cellar::tools::console
