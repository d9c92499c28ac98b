#include "base/text.h"
#include "tools/web/page/charset.h"
#include "tools/web/page/http.h"
#include "tools/web/page/outline.h"
#include "tools/web/page/robots.h"
#include "tools/web/page/url.h"
#include "tools/web/page/xhtml.h"

// What Cellar itself parses of a page, on its way to the HTML parser.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellar;
  using namespace cellar::tools::web;
  constexpr size_t kMostBytes = 100'000;
  const std::string_view input(reinterpret_cast<const char*>(data), size);

  if (const auto response = Response::parse(fmt::format("HTTP/1.1 200 OK\n{}", input), kMostBytes)) {
    CELLAR_ASSERT(response->body.size() <= kMostBytes);
  }
  const std::string charset = detect_charset(input, input.substr(0, input.find('\n')));
  const std::string text = to_utf8(input, charset);
  CELLAR_ASSERT(is_utf8(text) && is_utf8(outline_of(html_from_xhtml(text))));
  if (const auto url = Url::parse("http://a/")->resolve("?" + text, charset)) {
    CELLAR_ASSERT(url->origin() == "http://a");
    Robots(fmt::format("User-agent: *\nDisallow: {}", input)).allows(url->target());
  }
  return 0;
}
