#include "tools/web/crawl/frontier.h"

#include "base/number.h"
#include "tools/web/scripts.h"

namespace cellar::tools::web {

std::vector<std::string_view> Frontier::script(std::initializer_list<std::string_view> arguments) const {
  std::vector<std::string_view> command{script_.command, script_.text, "1", table_};
  command.insert(command.end(), arguments);
  return command;
}

Status Frontier::post_with(std::vector<std::string_view> command, const Trail& trail, std::span<const Url> urls) {
  const IntegerText depth(trail.depth);
  const IntegerText zone(static_cast<int64_t>(trail.zone));
  const IntegerText redirects(trail.redirects);
  command.insert(command.end(), {limits_depth_ ? "1" : "0", depth, zone, redirects});
  for (const Url& url : urls) command.insert(command.end(), {url.authority(), url.key, url.text});
  return server_.post(command);
}

Result<bool> Frontier::join(std::span<const Url> seeds) {
  script_ = CELLAR_TRY(server_.load_script(kFrontierScript));
  if (CELLAR_TRY(server_.is_cluster())) {
    CELLAR_TRY(server_.call({"CTABLE",   "CREATE", table_,   "IFNOTEXISTS", "BUCKETS",  "1",      "SPREAD",
                             "no",       "FAMILY", "url",    "VERSIONS",    "1",        "FAMILY", "job",
                             "VERSIONS", "1",      "FAMILY", "host",        "VERSIONS", "1"}));
    CELLAR_TRY(server_.call({"CINDEX", "CREATE", table_, "host:ready", "NUM"}));
  }
  CELLAR_TRY(post_with(script({"join"}), {}, seeds));
  return CELLAR_TRY(server_.last_reply()).integer == 1;
}

Result<std::optional<std::vector<Job>>> Frontier::claim(size_t most) {
  const Reply reply = CELLAR_TRY(server_.call(script({"claim", std::to_string(most), IntegerText(kLease.count())})));
  if (reply.type == Reply::Type::kNull) return std::nullopt;
  std::vector<Job> jobs;
  for (const Reply& job : reply.elements) {
    const std::vector<Reply>& fields = job.elements;
    Url url = CELLAR_TRY(Url::parse(fields.at(1).text));
    const Trail trail{fields.at(2).integer, static_cast<Zone>(fields.at(3).integer), fields.at(4).integer};
    jobs.push_back({fields.at(0).text, std::move(url), trail, fields.at(5).integer});
  }
  return jobs;
}

Status Frontier::renew(const Job& job, bool with_host) {
  const IntegerText lease(kLease.count());
  CELLAR_TRY(server_.post({"CEXPIRE", table_, job.row, "job:lease", "PX", lease}));
  if (!with_host) return {};
  return server_.post({"CEXPIRE", table_, fmt::format("host {}", job.url.authority()), "host:lease", "PX", lease});
}

Status Frontier::rest_host(const Job& job, std::chrono::milliseconds time) {
  return server_.post(script({"rest", job.url.authority(), IntegerText(time.count())}));
}

Status Frontier::put_back(const Job& job) {
  return server_.post(script({"put_back", job.row, job.url.text, IntegerText(static_cast<int64_t>(job.trail.zone)),
                              IntegerText(job.trail.redirects), IntegerText(job.tries)}));
}

Status Frontier::finish(const Job& job, const Trail& onward, std::span<const Url> urls) {
  return post_with(script({"finish", job.row}), onward, urls);
}

}  // namespace cellar::tools::web
