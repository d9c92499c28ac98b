#pragma once

#include <gumbo.h>

#include "base/function_ref.h"
#include "base/status.h"

namespace cellar::tools::web {

constexpr size_t kDeepestNesting = 2048;

// Parses UTF-8 HTML and lends `use` its root element. Gumbo's time and memory are quadratic on some markup, so a page
// that nests too deeply, or costs far more than its size warrants, is refused. So is one that makes Gumbo abort.
Status with_html_tree(std::string_view html, FunctionRef<void(const GumboNode&)> use);

}  // namespace cellar::tools::web
