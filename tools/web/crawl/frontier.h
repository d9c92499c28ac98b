#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "tools/web/commands.h"
#include "tools/web/crawl/address.h"
#include "tools/web/page/url.h"

namespace cellar::tools::web {

// How a crawl came to a URL.
struct Trail {
  int64_t depth = 0;
  Zone zone = Zone::kLinkLocal;  // of the page that led here; a seed may be anywhere
  int64_t redirects = 0;         // in a row
};

// A URL that this crawler has leased.
struct Job {
  std::string row;
  Url url;
  Trail trail;
  int64_t tries = 0;  // this one included
};

// What a crawl has seen and has yet to fetch. It lives in the server, where frontier.lua keeps it consistent for any
// number of crawlers. A host is leased along with its job, so that it is asked one thing at a time.
// What returns only a Status is posted, and takes effect by the time that the connection is settled.
class Frontier {
 public:
  // A lease that is not renewed lasts this long.
  static constexpr std::chrono::milliseconds kLease{5000};

  Frontier(Commands& server, std::string table, bool limits_depth)
      : server_(server), table_(std::move(table)), limits_depth_(limits_depth) {}

  Status discard() { return server_.post({"CTABLE", "DROP", table_}); }
  // Starts the crawl from the seeds, unless it is under way, and says whether it was.
  Result<bool> join(std::span<const Url> seeds);
  // Up to `most` jobs, of different hosts. Nothing, as opposed to none, once the whole crawl is finished.
  Result<std::optional<std::vector<Job>>> claim(size_t most);
  Status renew(const Job& job, bool with_host);
  // Ends the lease on the job's host, which nobody may claim for the time given.
  Status rest_host(const Job& job, std::chrono::milliseconds time);
  // Ends the lease on the job, and leaves it in the queue as it now is.
  Status put_back(const Job& job);
  // Removes the job, and queues those of the URLs that are new.
  Status finish(const Job& job, const Trail& onward = {}, std::span<const Url> urls = {});

 private:
  std::vector<std::string_view> script(std::initializer_list<std::string_view> arguments) const;
  Status post_with(std::vector<std::string_view> command, const Trail& trail, std::span<const Url> urls);

  Commands& server_;
  std::string table_;
  Script script_;  // once joined
  bool limits_depth_;
};

}  // namespace cellar::tools::web
