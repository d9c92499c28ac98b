#pragma once

#include <string>
#include <string_view>

namespace cellar::tools::web {

// The part of a page that bears on its title, links and <meta> tags: itself HTML, and several times quicker to parse.
// Left out are scripts, styles, comments and text outside links, and the attributes of other elements. From the first
// place where only a parser could tell text from markup, the page is kept whole.
std::string outline_of(std::string_view html);

}  // namespace cellar::tools::web
