#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tools/web/search/query.h"
#include "tools/web/tools.h"

namespace cellar::tools {
namespace {

struct SearchFlags {
  std::string table;
  std::vector<std::string> words;
  std::string domain;
  uint64_t most = 10;
  bool json = false;
};

void print_json(const std::vector<web::Hit>& hits) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const web::Hit& hit : hits) {
    list.push_back(
        {{"url", hit.url}, {"title", hit.title}, {"score", hit.score}, {"rank", hit.rank}, {"snippet", hit.snippet}});
  }
  fmt::print("{}\n", list.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const std::vector<web::Hit>& hits) {
  const auto safe = [](std::string_view text) { return printable(text, text.size()); };
  if (hits.empty()) fmt::print(stderr, "No page has all of those words\n");
  size_t number = 0;
  for (const web::Hit& hit : hits) {
    fmt::print("{:2}. {}\n    {}  (score {:.3g})\n", ++number, safe(hit.title.empty() ? hit.url : hit.title),
               safe(hit.url), hit.score);
    if (!hit.snippet.empty()) fmt::print("    {}\n", safe(hit.snippet));
  }
}

Status search(const SearchFlags& flags, const Endpoint& server) {
  web::Query query{.table = flags.table, .domain = flags.domain, .most = flags.most};
  for (const std::string& word : flags.words) query.words.append(query.words.empty() ? "" : " ").append(word);
  Client client = CELLAR_TRY(Client::connect(server));
  const std::vector<web::Hit> hits = CELLAR_TRY(web::search(client, query));
  (flags.json ? print_json : print_text)(hits);
  return {};
}

}  // namespace

Tool search_tool() {
  const auto flags = std::make_shared<SearchFlags>();
  return {
      .name = "search",
      .summary = "Search a table of web pages",
      .options = {{"TABLE", "", &flags->table, "A table that rank has indexed", true},
                  {"WORDS", "", &flags->words, "A page must have them all, and none that is written as -word", true},
                  {"--domain", "DOMAIN", &flags->domain, "Only pages on this host and its subdomains"},
                  {"-n,--limit", "N", Count{&flags->most, 1, 1'000'000}, "The most pages to show"},
                  {"--json", "", &flags->json, "Print a JSON array of {url, title, score, rank, snippet}"}},
      .example = "cellar search web create trigger -view",
      .takes_minus_words = true,
      .run = [flags](const Endpoint& server) { return search(*flags, server); },
  };
}

}  // namespace cellar::tools
