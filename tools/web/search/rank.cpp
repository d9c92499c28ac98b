#include "base/number.h"
#include "base/text.h"
#include "engine/keys/url_key.h"
#include "tools/cli/progress.h"
#include "tools/tables/output.h"
#include "tools/web/commands.h"
#include "tools/web/search/index_builder.h"
#include "tools/web/search/link_graph.h"
#include "tools/web/tools.h"
#include "tools/web/webtable.h"

namespace cellar::tools {
namespace {

using web::LinkGraph;
using Texts = std::unordered_map<std::string, std::string>;  // by row key

Status store_ranks(Client& client, const std::string& table, const LinkGraph& graph, const std::vector<double>& ranks) {
  std::vector<std::string> gone;
  CELLAR_TRY(for_each_row(client, {.table = table, .columns = {"meta:rank"}, .keys_only = true}, [&](Row& row) {
    if (!graph.find(row.key)) gone.push_back(row.key);
    return Status();
  }));
  web::Commands commands(client);
  for (const std::string& key : gone) CELLAR_TRY(commands.post({"CDEL", table, key, "meta:rank"}));
  for (size_t i = 0; i < ranks.size(); ++i) {
    CELLAR_TRY(commands.post({"CPUT", table, graph.nodes()[i].key, "meta:rank", fmt::format("{:.9g}", ranks[i])}));
  }
  CELLAR_TRY(commands.settle());
  return client.call({"CINDEX", "CREATE", table, "meta:rank", "NUM"}).status();
}

std::string anchor_texts(const Row& row) {
  std::string texts;
  for (const Cell& cell : row.cells) {
    if (cell.column.starts_with("anchor:") && !cell.value.empty()) texts.append(cell.value).append("\n");
  }
  return texts;
}

// The words in a link to a redirect describe the page that it ends at.
Result<Texts> redirected_anchors(Client& client, const std::string& table) {
  Texts targets;
  Texts own;
  const ScanRequest redirects{
      .table = table, .rows = {"WHERE", "meta:redirect", "EXISTS"}, .columns = {"meta:redirect", "FAMILY", "anchor"}};
  CELLAR_TRY(for_each_row(client, redirects, [&](Row& row) {
    targets[row.key] = row.value("meta:redirect");
    own[row.key] = anchor_texts(row);
    return Status();
  }));
  Texts passed_on;
  for (const auto& [key, texts] : own) {
    constexpr int kLongestChain = 10;
    const std::string* end = &key;
    for (int hops = 0; hops < kLongestChain && targets.contains(*end); ++hops) end = &targets.at(*end);
    passed_on[*end] += texts;
  }
  return passed_on;
}

void read_contents(const Row& row, web::IndexedPage& page) {
  const std::string_view html = row.value("contents:html");
  if (html.empty() || !web::may_hold_html(row)) return;
  page.is_html = true;
  const bool is_xhtml = row.value("meta:type") == web::kXhtmlType;
  auto document = web::Document::parse(web::readable_html(html, std::string(row.value("meta:charset")), is_xhtml));
  if (!document) return web::warn(page.url, document.status().message());
  if (page.title.empty()) page.title = std::move(document->title);
  page.text = std::move(document->text);
  page.language = std::move(document->language);
}

// Returns the number of pages in the index.
Result<size_t> build_index(Client& client, web::Commands& writer, const std::string& table, const LinkGraph& graph,
                           const std::vector<double>& ranks) {
  Texts redirected = CELLAR_TRY(redirected_anchors(client, table));
  web::IndexBuilder builder = CELLAR_TRY(web::IndexBuilder::begin(writer, table, ranks.size()));
  Progress progress("indexing", ranks.size());
  uint64_t rows = 0;
  const auto add_row = [&](Row& row) -> Status {
    progress.update(++rows);
    const std::string& key = row.key;
    const auto node = graph.find(key);
    if (!node || !web::is_findable(row)) return {};
    web::IndexedPage page{.key = key,
                          .url = std::string(row.value("meta:url")),
                          .title = std::string(row.value("meta:title")),
                          .anchors = anchor_texts(row),
                          .rank = ranks[*node]};
    if (page.url.empty()) page.url = graph.nodes()[*node].linked_as;
    if (!page.url.starts_with("http")) {
      const auto url = key_url(key);
      page.url = url ? *url : key;
    }
    if (const auto more = redirected.find(key); more != redirected.end()) page.anchors += more->second;
    read_contents(row, page);
    return page.title.empty() && page.text.empty() && page.anchors.empty() ? Status() : builder.add(page);
  };
  CELLAR_TRY(for_each_row(client, {.table = table, .columns = {"contents:html", "FAMILY", "anchor", "FAMILY", "meta"}},
                          add_row));
  CELLAR_TRY(builder.publish());
  return builder.page_count();
}

Status rank(const std::string& table, const Endpoint& server) {
  Client client = CELLAR_TRY(Client::connect(server));
  // A slip in the name must not add meta:rank to every row of some other table.
  const std::optional<TableDefinition> definition = CELLAR_TRY(TableDefinition::find(client, table));
  if (definition && definition->family("link") == nullptr) {
    return error("the table '{}' has no family 'link', so it is not one of web pages", table);
  }
  const LinkGraph graph = CELLAR_TRY(LinkGraph::read(client, table));
  if (graph.nodes().empty()) {
    return error("the table '{}' is missing or empty; fill it with cellar crawl or cellar ingest", printable(table));
  }
  const std::vector<double> ranks = graph.ranks();
  CELLAR_TRY(store_ranks(client, table, graph, ranks));

  // The index is written on a connection of its own, while the first reads the pages.
  Client second = CELLAR_TRY(Client::connect(server));
  web::Commands writer(second);
  const size_t pages = CELLAR_TRY(build_index(client, writer, table, graph, ranks));
  fmt::print(stderr, "{} ranked by {}, {} indexed for search\n", counted(ranks.size(), "row"),
             counted(graph.link_count(), "link"), pages);
  return {};
}

}  // namespace

Tool rank_tool() {
  const auto table = std::make_shared<std::string>();
  return {
      .name = "rank",
      .summary = "Compute PageRank over a table of web pages, and build its search index",
      .options = {{"TABLE", "", table.get(), "A table that crawl or ingest has filled", true}},
      .notes = "Afterwards, this lists the top pages: CSCAN TABLE BY meta:rank REV meta:rank COUNT 10\n",
      .example = "cellar rank web",
      .run = [table](const Endpoint& server) { return rank(*table, server); },
  };
}

}  // namespace cellar::tools
