#pragma once

#include <string>
#include <string_view>

namespace cellar::tools::web {

// HTML with the title, text and links of an XHTML page. In XML any element may close itself, as <script/> does, and
// CDATA is text. A page that is not well formed is read as far as HTML's rules allow.
std::string html_from_xhtml(std::string_view xhtml);

}  // namespace cellar::tools::web
