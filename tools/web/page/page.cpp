#include "tools/web/page/page.h"

#include "tools/web/page/charset.h"
#include "tools/web/page/outline.h"
#include "tools/web/page/xhtml.h"

namespace cellar::tools::web {
namespace {

Status read_html(Response& response, Page& page) {
  page.charset = detect_charset(response.body, response.headers.get("Content-Type"));
  page.is_xhtml = response.is_xhtml();
  Document document =
      CELLAR_TRY(Document::parse(outline_of(readable_html(response.body, page.charset, page.is_xhtml))));
  for (const std::string_view value : response.headers.all("X-Robots-Tag")) document.wishes.add(value);
  page.kind = Page::Kind::kHtml;
  page.links = document.links(page.url, page.charset);
  page.noindex = document.wishes.noindex;
  page.title = std::move(document.title);
  page.html = std::move(response.body);
  if (page.is_partial) return {};  // with validators, a crawl would be told that this part is up to date
  page.etag = response.headers.get("ETag");
  page.modified = response.headers.get("Last-Modified");
  return {};
}

Status read(Response& response, Page& page) {
  page.status = response.status;
  page.is_partial = response.is_partial;
  if (response.is_page()) return read_html(response, page);
  if (page.status >= 500 || page.status == 429 || page.status == 408 || page.status == 206) {
    return error("the server answered {}", page.status);
  }
  page.kind = page.status == 304 ? Page::Kind::kUnchanged : Page::Kind::kOther;
  if (!response.is_redirect()) return {};
  if (auto target = page.url.resolve(response.headers.get("Location"))) {
    page.redirects = true;
    page.links.push_back({std::move(*target), ""});
  }
  return {};
}

}  // namespace

Page Page::from(Url url, Timestamp time, Result<Response> response) {
  Page page{.url = std::move(url), .time = time};
  page.failure = (response ? read(*response, page) : response.status()).message();
  return page;
}

std::string readable_html(std::string_view bytes, const std::string& charset, bool is_xhtml) {
  return is_xhtml ? html_from_xhtml(to_utf8(bytes, charset)) : to_utf8(bytes, charset);
}

}  // namespace cellar::tools::web
