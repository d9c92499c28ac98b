#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "tools/web/page/html.h"
#include "tools/web/page/http.h"

namespace cellar::tools::web {

// What one fetch of a URL found, ready to be stored.
struct Page {
  enum class Kind : uint8_t {
    kHtml,
    kOther,        // there is no page here now: a redirect, an image, a 404
    kUnchanged,    // 304
    kUnavailable,  // what the table has may still be right: a 503, a timeout, a page past a limit
  };

  static Page from(Url url, Timestamp time, Result<Response> response);

  // Whether it is a redirect such as from http to https, which says nothing of the page that the two share.
  bool redirects_within_row() const { return redirects && links.front().target.key == url.key; }

  Url url;
  Timestamp time = 0;
  Kind kind = Kind::kUnavailable;
  int status = 0;       // 0 when there was no response
  std::string failure;  // why it is unavailable
  std::string html;     // as it was served
  std::string title;
  std::string charset;
  std::string etag;
  std::string modified;
  bool is_xhtml = false;
  bool is_partial = false;  // an archive has only its start
  bool noindex = false;
  bool redirects = false;  // to its one link
  std::vector<Link> links;
};

// A page's bytes as HTML in UTF-8.
std::string readable_html(std::string_view bytes, const std::string& charset, bool is_xhtml);

}  // namespace cellar::tools::web
