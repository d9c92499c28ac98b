#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace cellar::tools::web {

constexpr std::string_view kXhtmlType = "application/xhtml+xml";

// The "Name: value" lines of HTTP and WARC.
class Headers {
 public:
  // A line that starts with white space continues the one before. One with no colon is ignored.
  void add_line(std::string_view line);
  // The first value under the name, in any letter case; empty if there is none.
  std::string_view get(std::string_view name) const;
  std::vector<std::string_view> all(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

struct Response {
  // Reads a response as it crossed the wire. Only a page's body is kept, and is freed of chunking and compression.
  static Result<Response> parse(std::string_view message, size_t most_bytes);

  // Whether the body is, or for want of a Content-Type may be, an HTML page.
  bool may_be_page() const;
  bool is_page() const;
  bool is_xhtml() const;
  bool is_redirect() const;

  int status = 0;
  Headers headers;
  std::string body;
  bool is_partial = false;  // it ends too soon, and the body is as much as can be read
};

// The status in a line such as "HTTP/1.1 200 OK", or 0 for any other line.
int status_in(std::string_view line);

Status page_too_large(size_t most_bytes);

}  // namespace cellar::tools::web
