#include "tools/web/webtable.h"

#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "tools/web/scripts.h"

namespace cellar::tools::web {
namespace {

using Columns = std::vector<std::pair<std::string_view, std::string>>;

// An empty value removes its column.
Columns meta_columns(const Page& page) {
  Columns meta{{"meta:url", page.url.text}, {"meta:error", page.failure}};
  const int status = page.kind == Page::Kind::kUnchanged ? 200 : page.status;
  if (status != 0) meta.emplace_back("meta:status", std::to_string(status));
  // A failure says nothing of the page, so it must not outrank an older capture that is ingested after it.
  if (page.kind != Page::Kind::kUnavailable) meta.emplace_back("meta:fetched", std::to_string(page.time));
  if (page.kind == Page::Kind::kHtml || page.kind == Page::Kind::kOther) {
    meta.insert(meta.end(), {{"meta:title", page.title},
                             {"meta:charset", page.charset},
                             {"meta:type", std::string(page.is_xhtml ? kXhtmlType : "")},
                             {"meta:partial", page.is_partial ? std::to_string(page.time) : ""},
                             {"meta:etag", page.etag},
                             {"meta:modified", page.modified},
                             {"meta:robots", page.noindex ? "noindex" : ""},
                             {"meta:redirect", page.redirects ? page.links.front().target.key : ""}});
  }
  return meta;
}

}  // namespace

Result<Webtable> Webtable::open(Commands& server, std::string name) {
  std::vector<std::string_view> command = split(
      "CTABLE CREATE name IFNOTEXISTS SALT FIELDS 2 ./: FAMILY contents VERSIONS 3 COMPRESS zstd "
      "FAMILY anchor VERSIONS 1 FAMILY link VERSIONS 1 FAMILY meta VERSIONS 1",
      " ");
  command[2] = name;
  CELLAR_TRY(server.call(command));
  return Webtable(server, std::move(name), CELLAR_TRY(server.load_script(kStorePageScript)));
}

Status Webtable::store(const Page& page) {
  if (page.redirects_within_row()) return {};
  const bool replaces = page.kind == Page::Kind::kHtml || page.kind == Page::Kind::kOther;
  const Columns meta = meta_columns(page);
  const std::string anchor = fmt::format("anchor:{}", page.url.anchor_name());
  const std::string time = std::to_string(page.time);
  const std::string count = std::to_string(meta.size());
  std::vector<std::string_view> command{
      store_script_.command, store_script_.text, "1", name_, page.url.key, anchor, time};
  command.insert(command.end(), {!replaces ? "amend" : page.is_partial ? "partial" : "replace", page.html, count});
  for (const auto& [column, value] : meta) command.insert(command.end(), {column, value});
  for (const Link& link : page.links) {
    command.insert(command.end(), {link.target.key, link.target.text, link.text});
  }
  if (!CELLAR_TRY(server_->is_cluster())) return server_->post(command);
  const Reply gone = CELLAR_TRY(server_->call(command));
  return gone.type == Reply::Type::kArray ? store_anchors(page, anchor, gone.elements) : Status();
}

// The page's row keeps a link until its anchor has gone. It gets its validators last, so that a fetch which was stored
// in part is made again in full.
Status Webtable::store_anchors(const Page& page, const std::string& anchor, const std::vector<Reply>& gone) {
  for (const Link& link : page.links) CELLAR_TRY(server_->post({"CPUT", name_, link.target.key, anchor, link.text}));
  for (const Reply& target : gone) {
    if (!target.text.empty()) CELLAR_TRY(server_->post({"CDEL", name_, target.text, anchor}));
  }
  CELLAR_TRY(server_->settle());
  const std::string time = std::to_string(page.time);
  for (const Reply& target : gone) {
    CELLAR_TRY(server_->post({"CDEL", name_, page.url.key, "link:" + target.text, "IF", "meta:fetched", "EQ", time}));
  }
  for (const auto& [column, value] : Columns{{"meta:etag", page.etag}, {"meta:modified", page.modified}}) {
    if (value.empty()) continue;
    CELLAR_TRY(server_->post({"CPUT", name_, page.url.key, column, value, "IF", "meta:fetched", "EQ", time}));
  }
  return {};
}

Result<std::vector<std::string>> Webtable::conditions(const Url& url) {
  const Row row = CELLAR_TRY(server_->get({"CGET", name_, url.key, "meta:etag", "meta:modified"}));
  std::vector<std::string> headers;
  for (const Cell& cell : row.cells) {
    if (cell.value.find_first_of("\r\n") != std::string::npos) continue;
    headers.push_back((cell.column == "meta:etag" ? "If-None-Match: " : "If-Modified-Since: ") + cell.value);
  }
  return headers;
}

Result<std::vector<Link>> Webtable::links(const Url& url) {
  const Row row = CELLAR_TRY(server_->get({"CGET", name_, url.key, "FAMILY", "link"}));
  std::vector<Link> found;
  for (const Cell& cell : row.cells) {
    if (auto target = Url::parse(cell.value)) found.push_back({std::move(*target), ""});
  }
  return found;
}

Result<bool> Webtable::is_wanted(const Url& url) {
  const Reply rows = CELLAR_TRY(server_->call(
      {"CCOUNT", name_, "FROM", url.key, "TO", url.key, "FAMILY", "anchor", "WHERE", "meta:url", "MISSING"}));
  return rows.integer > 0;
}

bool is_findable(const Row& row) {
  const int64_t status = parse_integer(row.value("meta:status")).value_or(200);
  const bool is_absent = status >= 300 && status < 500 && status != 408 && status != 429;
  return !is_absent && row.value("meta:robots").empty() && row.value("meta:redirect").empty();
}

bool may_hold_html(const Row& row) { return !row.value("meta:charset").empty() || row.value("meta:fetched").empty(); }

Option max_size_option(uint64_t& bytes) {
  return {"--max-size", "BYTES", Count{&bytes, 1, 128 * limits::kMiB}, "The largest page, after decompression"};
}

void warn(std::string_view subject, std::string_view message) {
  constexpr size_t kLongest = 400;
  const char* over_progress = isatty(STDERR_FILENO) == 1 ? "\r\x1b[K" : "";
  fmt::print(stderr, "{}{}: {}\n", over_progress, printable(subject, kLongest), printable(message, kLongest));
}

}  // namespace cellar::tools::web
