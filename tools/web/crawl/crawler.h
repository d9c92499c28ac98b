#pragma once

#include <chrono>
#include <csignal>
#include <optional>

#include "tools/client/client.h"
#include "tools/web/page/url.h"

namespace cellar::tools::web {

struct CrawlPlan {
  std::string table;
  // These three say which crawl it is: crawlers that agree on them share a frontier.
  std::vector<Url> seeds;
  std::vector<std::string> follow_hosts;  // globs
  std::optional<int64_t> depth;

  std::optional<uint64_t> most_pages;
  std::chrono::milliseconds delay;
  std::chrono::seconds timeout;
  size_t most_bytes;
  std::vector<std::string> connect_to;
  std::string authorities;  // a PEM file, or empty for the system's
  bool restart;
};

// What this crawler did.
struct CrawlTally {
  uint64_t pages = 0;
  uint64_t unchanged = 0;
  uint64_t others = 0;  // redirects, missing pages and other kinds of file
  uint64_t failed = 0;
  uint64_t forbidden = 0;  // by robots.txt, and so never asked for
  bool finished = false;
};

// Crawls until nothing is left, `most_pages` have been fetched, or `interrupted` is set.
Result<CrawlTally> crawl(Client& client, const CrawlPlan& plan, const volatile std::sig_atomic_t& interrupted);

}  // namespace cellar::tools::web
