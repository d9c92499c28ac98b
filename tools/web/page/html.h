#pragma once

#include <string>
#include <vector>

#include "tools/web/page/robots.h"
#include "tools/web/page/url.h"

namespace cellar::tools::web {

struct Link {
  Url target;
  std::string text;
};

// What a reader sees of a page. All text is UTF-8, with each run of white space made one space.
struct Document {
  struct Reference {
    std::string href;
    std::string text;
  };

  // `html` is UTF-8.
  static Result<Document> parse(std::string_view html);

  // One link for each other page that this one, found at `url` in `charset`, refers to. Different texts are joined
  // with " | ".
  std::vector<Link> links(const Url& url, const std::string& charset = {}) const;

  std::string title;
  std::string text;
  std::string language;  // "pt" for <html lang="pt-BR">; may be empty
  RobotWishes wishes;
  std::optional<std::string> base;
  std::vector<Reference> references;  // but for those marked nofollow
};

}  // namespace cellar::tools::web
