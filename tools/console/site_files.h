#pragma once

#include <span>
#include <string_view>

namespace cellar::tools::console {

struct SiteFile {
  std::string_view path;  // "/app.js"
  std::string_view bytes;
};

// The files of site/, and the chart library. embed_site.cmake writes the definition.
std::span<const SiteFile> site_files();

}  // namespace cellar::tools::console
