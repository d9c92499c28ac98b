// A search of a Webtable, with what other pages call each result.
#include "tools/console/api/handlers.h"
#include "tools/web/search/query.h"

namespace cellar::tools::console {
namespace {

constexpr int64_t kHitsInPage = 10;
constexpr int64_t kMostHits = 1000;
constexpr std::string_view kAnchorsOfHit = "100";

}  // namespace

Result<Answer> get_search(const ApiCall& request) {
  web::Query query{.words = request.parameters.text("words"), .domain = request.parameters.text("domain")};
  query.table = CELLAR_TRY(request.parameters.required("table"));
  query.most = static_cast<size_t>(CELLAR_TRY(request.parameters.number("count", kHitsInPage, 1, kMostHits)));
  JsonList hits;
  for (const web::Hit& hit : CELLAR_TRY(web::search(request.client, query))) {
    // An index that an older `cellar rank` built has no keys.
    const Reply anchors = hit.key.empty() ? Reply()
                                          : CELLAR_TRY(request.client.call({"CGET", query.table, hit.key, "FAMILY",
                                                                            "anchor", "COLLIMIT", kAnchorsOfHit}));
    hits.push_back(Json::object({{"key", Json::bytes(hit.key)},
                                 {"url", hit.url},
                                 {"title", Json::bytes(hit.title)},
                                 {"snippet", Json::bytes(hit.snippet)},
                                 {"score", Json::real(hit.score)},
                                 {"rank", Json::real(hit.rank)},
                                 {"anchors", cells_json(anchors.elements)}}));
  }
  return Json(hits);
}

}  // namespace cellar::tools::console
