#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/tables/output.h"
#include "tools/web/crawl/crawler.h"
#include "tools/web/tools.h"
#include "tools/web/webtable.h"

namespace cellar::tools {
namespace {

struct CrawlFlags {
  std::string table;
  std::vector<std::string> urls;
  std::vector<std::string> follow_hosts;
  std::vector<std::string> connect_to;
  std::string authorities;
  std::string delay = "1";
  std::string depth;
  uint64_t most_pages = 0;
  uint64_t timeout = 30;
  uint64_t most_bytes = web::kUsualPageLimit;
  bool restart = false;
};

volatile std::sig_atomic_t interrupted = 0;

// HOST:PORT:ADDRESS:PORT, where any part may be empty, and an IPv6 address is in brackets.
bool is_connect_rule(std::string_view rule) {
  for (const bool is_last : {false, true}) {
    const size_t colon = rule.find(':', rule.starts_with('[') ? rule.find(']') : 0);
    if (colon == std::string_view::npos) return false;
    rule.remove_prefix(colon + 1);
    const std::string_view port = is_last ? rule : rule.substr(0, rule.find(':'));
    const int64_t number = port.empty() ? 1 : parse_integer(port).value_or(0);
    if (number < 1 || number > UINT16_MAX) return false;
    rule.remove_prefix(std::min(port.size() + 1, rule.size()));
  }
  return true;
}

Result<web::CrawlPlan> make_plan(const CrawlFlags& flags) {
  web::CrawlPlan plan{.table = flags.table,
                      .timeout = std::chrono::seconds(flags.timeout),
                      .most_bytes = flags.most_bytes,
                      .connect_to = flags.connect_to,
                      .authorities = flags.authorities,
                      .restart = flags.restart};
  for (const std::string& url : flags.urls) plan.seeds.push_back(CELLAR_TRY(web::Url::parse(url)));
  for (const std::string& list : flags.follow_hosts) {
    for (const std::string_view glob : split(list, ",")) {
      if (trimmed(glob).empty() || glob.find('/') != std::string_view::npos) {
        return error("--follow-hosts takes hosts such as www.cnn.com or '*.cnn.com', not '{}'", printable(list));
      }
      plan.follow_hosts.emplace_back(trimmed(glob));
    }
  }
  // Libcurl passes over a rule that it cannot read, and would connect to the real host.
  for (const std::string& rule : flags.connect_to) {
    if (!is_connect_rule(rule)) {
      return error("--connect-to takes HOST:PORT:ADDRESS:PORT, as in ::127.0.0.1:8000, not '{}'", printable(rule));
    }
  }
  if (!flags.depth.empty()) {
    plan.depth = parse_integer(flags.depth);
    if (plan.depth.value_or(-1) < 0) {
      return error("--depth takes a whole number of links, from 0, not '{}'", printable(flags.depth));
    }
  }
  if (flags.most_pages > 0) plan.most_pages = flags.most_pages;
  const double delay = parse_double(flags.delay).value_or(-1);
  if (delay < 0 || delay > 86400) {
    return error("--delay takes seconds from 0 to 86400, such as 0.5, not '{}'", printable(flags.delay));
  }
  plan.delay = std::chrono::milliseconds(static_cast<int64_t>(std::ceil(delay * 1000)));
  return plan;
}

Status crawl(const CrawlFlags& flags, const Endpoint& server) {
  const web::CrawlPlan plan = CELLAR_TRY(make_plan(flags));
  Client client = CELLAR_TRY(Client::connect(server));
  // The first signal lets the crawler hand back its leases; a second ends it at once.
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);

  const web::CrawlTally tally = CELLAR_TRY(web::crawl(client, plan, interrupted));
  fmt::print(stderr, "{}, {} unchanged, {}, {} failed, {} forbidden by robots.txt\n", counted(tally.pages, "page"),
             tally.unchanged, counted(tally.others, "other response"), tally.failed, tally.forbidden);
  if (!tally.finished && interrupted != 0) return error("interrupted; the same command goes on from here");
  if (tally.failed > 0 && tally.pages + tally.unchanged + tally.others == 0) return error("nothing could be fetched");
  if (!tally.finished) fmt::print(stderr, "Stopped at --max-pages; the same command goes on from here\n");
  return {};
}

}  // namespace

Tool crawl_tool() {
  const auto flags = std::make_shared<CrawlFlags>();
  return {
      .name = "crawl",
      .summary = "Fetch web sites into a table of pages and the links between them",
      .options = {{"TABLE", "", &flags->table, "The table, which is created if it is missing", true},
                  {"URL", "", &flags->urls, "Where to start; the crawl stays on these hosts", true},
                  {"--follow-hosts", "GLOB", &flags->follow_hosts, "More hosts to go to, such as '*.cnn.com' or '*'"},
                  {"--depth", "N", &flags->depth, "Follow at most N links from a starting URL"},
                  {"--max-pages", "N", Count{&flags->most_pages, 1, INT64_MAX}, "Stop after N URLs"},
                  {"--delay", "SECONDS", &flags->delay, "The pause between requests to one host"},
                  {"--timeout", "SECONDS", Count{&flags->timeout, 1, 86400}, "The longest that a request may take"},
                  web::max_size_option(flags->most_bytes),
                  {"--connect-to", "RULE", &flags->connect_to, "HOST:PORT:ADDRESS:PORT, as curl takes it"},
                  {"--site-cacert", "FILE", &flags->authorities,
                   "The authorities to trust for https, not the system's"},
                  {"--restart", "", &flags->restart, "Start afresh instead of going on with an unfinished crawl"}},
      .notes =
          "The same command resumes a crawl that was stopped, helps one that is running, and repeats one that\n"
          "is finished.\n",
      .example = "cellar crawl web http://localhost:8000/ --delay 0",
      .run = [flags](const Endpoint& server) { return crawl(*flags, server); },
  };
}

}  // namespace cellar::tools
