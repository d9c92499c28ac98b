#pragma once

#include <map>
#include <unordered_map>

#include "tools/web/commands.h"
#include "tools/web/search/index_format.h"
#include "tools/web/search/words.h"

namespace cellar::tools::web {

struct IndexedPage {
  std::string key;
  bool is_html = false;  // otherwise only anchors describe it
  std::string url;
  std::string title;
  std::string text;
  std::string anchors;  // the texts of the links to it
  std::string language;
  double rank = 0;
};

// Builds one generation of a search index. Pages' text goes to the server as it comes; postings are held in memory.
class IndexBuilder {
 public:
  // `rows` is how many share the PageRank.
  static Result<IndexBuilder> begin(Commands& server, std::string_view table, size_t rows);

  Status add(const IndexedPage& page);
  // Puts this generation in use, and removes those before it.
  Status publish();

  size_t page_count() const { return pages_.size(); }

 private:
  enum Field : uint8_t { kTitle, kText, kAnchors, kFields };
  using Counts = std::array<uint32_t, kFields>;

  struct Entry {
    Posting posting;
    Counts counts{};
  };
  using Entries = std::vector<Entry>;

  struct Language {
    Stemmer stemmer;
    std::unordered_map<std::string, std::vector<Entries*>> words;  // as written; saves folding and stemming each again
  };

  struct PageFacts {
    Counts lengths{};
    double boost = 1;
  };

  IndexBuilder(Commands& server, std::string table, int64_t generation, size_t rows)
      : server_(&server), table_(std::move(table)), generation_(generation), rows_(rows) {}

  Language& language(const std::string& code);
  Entry& entry_in(Entries& entries);
  void add_field(Field field, std::string_view text, Language& language);
  void add_sites(const std::string& url);
  float weight(const Entry& entry) const;
  Status write(std::string_view row, const Words& cells);

  Commands* server_;
  std::string table_;
  int64_t generation_;
  size_t rows_;
  WordFinder finder_;
  std::map<std::string, Language> languages_;
  std::unordered_map<std::string, Entries> terms_;  // by row
  std::vector<PageFacts> pages_;
  std::array<double, kFields> total_lengths_{};
  std::array<double, kFields> pages_with_{};
};

}  // namespace cellar::tools::web
