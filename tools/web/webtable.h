#pragma once

#include "tools/cli/tool.h"
#include "tools/web/commands.h"
#include "tools/web/page/page.h"

namespace cellar::tools::web {

// The table of pages, as docs/webtable.md lays it out.
class Webtable {
 public:
  // Creates the table unless it exists.
  static Result<Webtable> open(Commands& server, std::string name);

  // Updates the page's row and its anchors on other rows: in one atomic step, or in a cluster in steps that storing
  // the page again completes. It is posted, so it has been done once the connection is settled.
  Status store(const Page& page);
  // The request headers that ask for a page only if it has changed since it was stored.
  Result<std::vector<std::string>> conditions(const Url& url);
  // Where the page, as it is stored, links to.
  Result<std::vector<Link>> links(const Url& url);
  // Whether pages link to the URL, though it has never been fetched.
  Result<bool> is_wanted(const Url& url);

 private:
  Webtable(Commands& server, std::string name, Script store_script)
      : server_(&server), name_(std::move(name)), store_script_(std::move(store_script)) {}

  Status store_anchors(const Page& page, const std::string& anchor, const std::vector<Reply>& gone);

  Commands* server_;
  std::string name_;
  Script store_script_;
};

// These two need the row's meta columns. A search should not find a redirect, a page that has gone, or one that says
// noindex.
bool is_findable(const Row& row);
// False for a URL that was no HTML when it was last fetched, whatever its history holds.
bool may_hold_html(const Row& row);

constexpr uint64_t kUsualPageLimit = 16 * limits::kMiB;

// --max-size, which crawl and ingest share.
Option max_size_option(uint64_t& bytes);

// Says on standard error what went wrong with one page or record of many.
void warn(std::string_view subject, std::string_view message);

}  // namespace cellar::tools::web
