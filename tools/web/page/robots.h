#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"

namespace cellar::tools::web {

// The name by which robots.txt and <meta> address this crawler.
constexpr std::string_view kRobotName = "cellar";

// The rules of a robots.txt that bind this crawler, by RFC 9309.
class Robots {
 public:
  // How much of the file counts.
  static constexpr size_t kMostBytes = 512 * limits::kKiB;

  Robots() = default;
  explicit Robots(std::string_view file);

  // `target` is a URL's path and query.
  bool allows(std::string_view target) const;

 private:
  struct Rule {
    std::vector<std::string> pieces;  // what lies between its wildcards
    bool anchored;                    // it ends with $
    size_t length;
    bool allow;

    bool matches(std::string_view target) const;
  };

  static Rule make_rule(std::string_view pattern, bool allow);

  std::vector<Rule> rules_;
};

// What <meta name="robots"> and X-Robots-Tag ask for.
struct RobotWishes {
  // Adds a list such as "noindex, nofollow", unless it starts with another crawler's name and a colon.
  void add(std::string_view directives);

  bool noindex = false;
  bool nofollow = false;
};

}  // namespace cellar::tools::web
