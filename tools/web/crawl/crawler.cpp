#include "tools/web/crawl/crawler.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "base/glob.h"
#include "engine/keys/md5.h"
#include "tools/cli/progress.h"
#include "tools/web/crawl/fetcher.h"
#include "tools/web/crawl/frontier.h"
#include "tools/web/webtable.h"

namespace cellar::tools::web {
namespace {

using Steady = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr size_t kMostTasks = 32;
constexpr int64_t kMostTries = 4;
constexpr int64_t kMostRedirects = 10;
constexpr milliseconds kLookAgain(20);  // for hosts that have rested, and jobs that other crawlers have queued
constexpr std::chrono::hours kRobotsLife(24);

std::string frontier_name(const CrawlPlan& plan) {
  std::set<std::string> parts(plan.follow_hosts.begin(), plan.follow_hosts.end());
  for (const Url& seed : plan.seeds) parts.insert(seed.text);
  std::string identity = std::to_string(plan.depth.value_or(-1));
  for (const std::string& part : parts) identity += '\n' + part;
  return fmt::format("{}:crawl:{}", plan.table, md5_hex(identity).substr(0, 12));
}

std::string_view without_www(std::string_view host) { return host.substr(host.starts_with("www.") ? 4 : 0); }

bool asks_to_wait(const Result<Response>& response) {
  return response && (response->status == 429 || response->status == 503);
}

// One thread does all the talking, to web servers and to Cellar. Pages are parsed on others meanwhile.
class Crawler {
 public:
  Crawler(Commands& server, Webtable table, const CrawlPlan& plan)
      : server_(server),
        plan_(plan),
        table_(std::move(table)),
        frontier_(server, frontier_name(plan), plan.depth.has_value()),
        fetcher_(plan.connect_to, plan.authorities, plan.timeout) {
    for (const Url& seed : plan.seeds) seed_hosts_.insert(seed.authority());
  }

  Result<CrawlTally> run(const volatile std::sig_atomic_t& interrupted) {
    if (plan_.restart) CELLAR_TRY(frontier_.discard());
    if (CELLAR_TRY(frontier_.join(plan_.seeds))) fmt::print(stderr, "Continuing a crawl that is under way\n");
    Progress progress("pages", plan_.most_pages.value_or(0));
    while (interrupted == 0) {
      CELLAR_TRY(claim());
      if (tasks_.empty() && (tally_.finished || pages_left() == 0)) break;
      CELLAR_TRY(store_parsed());
      if (!changed_) CELLAR_TRY(server_.settle());
      for (Fetcher::Outcome& outcome : fetcher_.collect(changed_ ? milliseconds(0) : kLookAgain)) {
        changed_ = true;
        CELLAR_TRY(tasks_.at(outcome.id).stage == Stage::kRobots ? on_robots(outcome) : on_page(outcome));
      }
      CELLAR_TRY(renew_leases());
      progress.update(pages_done());
    }
    while (!tasks_.empty()) {
      const auto& [id, task] = *tasks_.begin();
      if (task.stage != Stage::kParsing) CELLAR_TRY(frontier_.rest_host(task.job, plan_.delay));
      CELLAR_TRY(put_back_untried(id));
    }
    CELLAR_TRY(server_.settle());
    return tally_;
  }

 private:
  enum class Stage : uint8_t { kRobots, kFetching, kParsing };

  struct Task {
    Job job;
    Stage stage = Stage::kFetching;
    Url robots_url;
    int64_t robots_redirects = 0;
    Zone zone = Zone::kPublic;  // where the page came from
    std::atomic<bool> parsed = false;
    std::future<Page> page;
  };

  struct Site {
    Robots robots;
    Steady::time_point expires;
    bool reachable = true;
  };

  uint64_t pages_done() const { return tally_.pages + tally_.unchanged + tally_.others + tally_.failed; }
  uint64_t pages_left() const { return plan_.most_pages.value_or(UINT64_MAX) - pages_done(); }

  // Whether the crawl goes where a page leads. A starting host that redirects to its www, or from it, takes the crawl
  // along. No crawler needs to remember that, since a page may always lead to its own host.
  bool in_scope(const Url& url, const Page& from) const {
    const std::string_view host = url.authority();
    const std::string_view own = from.url.authority();
    const bool is_twin = from.redirects && seed_hosts_.contains(own) && without_www(host) == without_www(own);
    return host == own || is_twin || seed_hosts_.contains(host) ||
           std::any_of(plan_.follow_hosts.begin(), plan_.follow_hosts.end(), [&](const std::string& glob) {
             return glob_match(glob, url.host(), true) || glob_match(glob, url.authority(), true);
           });
  }

  Status claim() {
    if (!std::exchange(changed_, false) && Steady::now() - claimed_ < kLookAgain) return {};
    claimed_ = Steady::now();
    const uint64_t room = std::min<uint64_t>(kMostTasks, pages_left()) - tasks_.size();
    // Fetching further ahead than the cores can parse would only fill memory.
    if (tally_.finished || (room == 0 && !tasks_.empty()) || parsing_ > most_parsing_) return {};
    auto jobs = CELLAR_TRY(frontier_.claim(room));
    tally_.finished = !jobs;
    if (!jobs) return {};
    for (Job& job : *jobs) {
      tasks_[++last_id_].job = std::move(job);
      CELLAR_TRY(begin(last_id_));
    }
    return {};
  }

  Status begin(uint64_t id) {
    Task& task = tasks_.at(id);
    const Job& job = task.job;
    const auto site = sites_.find(job.url.origin());
    if (job.tries > kMostTries) {
      warn(job.url.text, "given up, since every crawler that tried it stopped short");
      return skip(id, tally_.failed);
    }
    if (site == sites_.end() || site->second.expires < Steady::now()) {
      ask_for_robots(id, CELLAR_TRY(Url::parse(fmt::format("{}/robots.txt", job.url.origin()))), job.trail.zone);
    } else if (!site->second.reachable) {
      return skip(id, tally_.failed);
    } else if (!site->second.robots.allows(job.url.target())) {
      if (job.trail.depth == 0) warn(job.url.text, "robots.txt forbids it");
      return skip(id, tally_.forbidden);
    } else {
      std::vector<std::string> conditions = CELLAR_TRY(table_.conditions(job.url));
      fetcher_.start(id, {job.url, std::move(conditions), job.trail.zone, plan_.most_bytes});
    }
    return {};
  }

  void ask_for_robots(uint64_t id, const Url& url, Zone zone) {
    Task& task = tasks_.at(id);
    task.stage = Stage::kRobots;
    task.robots_url = url;
    fetcher_.start(id, {url, {}, zone, Robots::kMostBytes, true});
  }

  Status on_robots(const Fetcher::Outcome& outcome) {
    Task& task = tasks_.at(outcome.id);
    const Result<Response>& response = outcome.response;
    if (outcome.refused) {
      warn(task.robots_url.text, response.status().message());
      return skip(outcome.id, tally_.failed);
    }
    if (response && response->is_redirect() && ++task.robots_redirects <= kMostRedirects) {
      if (const auto next = task.robots_url.resolve(response->headers.get("Location"))) {
        ask_for_robots(outcome.id, *next, outcome.zone);
        return {};
      }
    }
    if (CELLAR_TRY(rest_or_retry(outcome))) return {};

    // RFC 9309: a file that is not there allows everything, and one that cannot be had allows nothing.
    Site site{.expires = Steady::now() + kRobotsLife};
    if (!response || response->status >= 500 || response->status == 429) {
      site.reachable = false;
      const std::string why =
          response ? fmt::format("the server answered {}", response->status) : std::string(response.status().message());
      warn(task.robots_url.text, why + "; without this file, the site is left alone");
    } else if (response->status < 300) {
      site.robots = Robots(response->body);
    }
    sites_.insert_or_assign(std::string(task.job.url.origin()), std::move(site));
    return put_back_untried(outcome.id);
  }

  // Releases the host. If it asked to be tried later, the job goes back too, and the answer is true.
  Result<bool> rest_or_retry(const Fetcher::Outcome& outcome) {
    const Job& job = tasks_.at(outcome.id).job;
    milliseconds rest = outcome.response ? retry_after(*outcome.response) : milliseconds(0);
    const bool retries = asks_to_wait(outcome.response) && job.tries < kMostTries;
    if (asks_to_wait(outcome.response) && rest == milliseconds(0)) rest = std::chrono::seconds(job.tries);
    if (rest > std::max(plan_.delay, Frontier::kLease)) {
      warn(job.url.origin(), fmt::format("waiting {} seconds, as it asks", rest.count() / 1000));
    }
    CELLAR_TRY(frontier_.rest_host(job, std::max(rest, plan_.delay)));
    if (!retries) return false;
    CELLAR_TRY(frontier_.put_back(job));
    tasks_.erase(outcome.id);
    return true;
  }

  Status on_page(Fetcher::Outcome& outcome) {
    if (CELLAR_TRY(rest_or_retry(outcome))) return {};
    Task& task = tasks_.at(outcome.id);
    task.stage = Stage::kParsing;
    task.zone = outcome.zone;
    ++parsing_;
    task.page = std::async(std::launch::async, [this, &task, time = TimeSource::system().wall(),
                                                response = std::move(outcome.response)]() mutable {
      Page page = Page::from(task.job.url, time, std::move(response));
      task.parsed = true;
      fetcher_.wake();
      return page;
    });
    return {};
  }

  Status store_parsed() {
    for (auto entry = tasks_.begin(); entry != tasks_.end();) {
      if (!entry->second.parsed) {
        ++entry;
        continue;
      }
      CELLAR_TRY(store(entry->second.job, entry->second.zone, entry->second.page.get()));
      entry = tasks_.erase(entry);
      --parsing_;
      changed_ = true;
    }
    return {};
  }

  Status store(const Job& job, Zone zone, Page page) {
    Trail onward{job.trail.depth + 1, zone, 0};
    if (page.redirects) {
      onward = {job.trail.depth, zone, job.trail.redirects + 1};
      const Url& target = page.links.front().target;
      if (onward.redirects > kMostRedirects) {
        page = Page::from(job.url, page.time, error("it ends a chain of more than {} redirects", kMostRedirects));
      } else if (page.redirects_within_row()) {
        return frontier_.put_back({job.row, target, onward, 0});
      } else if (job.trail.depth == 0 && !in_scope(target, page)) {
        warn(job.url.text,
             fmt::format("it redirects to {}; to go there, add --follow-hosts {}", target.text, target.authority()));
      }
    }
    CELLAR_TRY(table_.store(page));
    CELLAR_TRY(server_.settle());  // a page that the server refused must stay in the frontier
    count(page);
    if (plan_.depth && onward.depth > *plan_.depth) return frontier_.finish(job);

    if (page.kind == Page::Kind::kUnchanged || page.kind == Page::Kind::kUnavailable) {
      page.links = CELLAR_TRY(table_.links(job.url));
    }
    std::vector<Url> urls;
    for (Link& link : page.links) {
      if (in_scope(link.target, page)) urls.push_back(std::move(link.target));
    }
    return frontier_.finish(job, onward, urls);
  }

  void count(const Page& page) {
    switch (page.kind) {
      case Page::Kind::kHtml: ++tally_.pages; break;
      case Page::Kind::kUnchanged: ++tally_.unchanged; break;
      case Page::Kind::kOther: ++tally_.others; break;
      case Page::Kind::kUnavailable: ++tally_.failed; return warn(page.url.text, page.failure);
    }
  }

  // Ends a job whose host is still leased, without asking for its page.
  Status skip(uint64_t id, uint64_t& counter) {
    const auto entry = tasks_.extract(id);
    ++counter;
    changed_ = true;
    CELLAR_TRY(frontier_.rest_host(entry.mapped().job, milliseconds(0)));
    return frontier_.finish(entry.mapped().job);
  }

  Status put_back_untried(uint64_t id) {
    Job job = tasks_.at(id).job;
    tasks_.erase(id);
    --job.tries;
    return frontier_.put_back(job);
  }

  Status renew_leases() {
    if (Steady::now() - renewed_ < Frontier::kLease / 5) return {};
    renewed_ = Steady::now();
    for (const auto& [id, task] : tasks_) CELLAR_TRY(frontier_.renew(task.job, task.stage != Stage::kParsing));
    return {};
  }

  Commands& server_;
  const CrawlPlan& plan_;
  const size_t most_parsing_ = 4 * std::thread::hardware_concurrency();
  Webtable table_;
  Frontier frontier_;
  Fetcher fetcher_;
  std::set<std::string_view> seed_hosts_;
  std::map<std::string, Site, std::less<>> sites_;  // by origin
  std::map<uint64_t, Task> tasks_;                  // after fetcher_, which their threads wake
  uint64_t last_id_ = 0;
  size_t parsing_ = 0;
  Steady::time_point renewed_ = Steady::now();
  Steady::time_point claimed_;
  bool changed_ = true;  // this crawler has freed a host or queued a job since it last claimed
  CrawlTally tally_;
};

}  // namespace

Result<CrawlTally> crawl(Client& client, const CrawlPlan& plan, const volatile std::sig_atomic_t& interrupted) {
  Commands server(client);
  Webtable table = CELLAR_TRY(Webtable::open(server, plan.table));
  return Crawler(server, std::move(table), plan).run(interrupted);
}

}  // namespace cellar::tools::web
