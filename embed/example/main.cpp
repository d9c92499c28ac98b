// A table as a cache of rendered pages: bounded in memory, with entries that expire, and emptied a site at a time.
#include <cellar/cellar.h>

#include <iostream>

using namespace std::chrono_literals;

namespace {

class PageCache {
 public:
  explicit PageCache(cellar::Database& database) : pages_(database.table("pages")) {
    database.create_table("pages", {.cache = true});
  }

  // Any number of threads may call this.
  std::string page(const std::string& url) const {
    const std::string key = cellar::url_key(url);
    if (std::optional<std::string> cached = pages_.get(key, "page:html")) return std::move(*cached);
    std::string html = "<h1>" + key + "</h1>" + std::string(2000, ' ');  // the slow work would go here
    pages_.put(key, "page:html", html, {.expiry = 10min});
    return html;
  }

  bool holds(const std::string& url) const { return pages_.get_row(cellar::url_key(url)).has_value(); }
  std::size_t size() const { return pages_.count(); }

  // A domain's keys sort together, so it is one range.
  std::size_t forget(const std::string& domain) const { return pages_.erase_range({.domain = domain}); }

  void list(const std::string& domain) const {
    for (const cellar::Row& row : pages_.scan({.domain = domain}, {.keys_only = true})) {
      std::cout << "  " << cellar::key_url(row.key) << '\n';
    }
  }

 private:
  cellar::Table pages_;
};

bool demonstrate() {
  cellar::Database database = cellar::Database::in_memory({.memory_limit = 4 << 20});
  const PageCache cache(database);

  // Far more pages than fit, each wanted once, and two that are wanted all the time.
  constexpr int kPages = 10000;
  for (int number = 0; number < kPages; ++number) {
    cache.page("https://archive.example.org/" + std::to_string(number));
    cache.page(number % 2 == 0 ? "https://www.example.com/" : "https://shop.example.com/offers");
  }
  std::cout << "Cellar " << cellar::version() << " holds " << cache.size() << " pages in "
            << database.memory_used() / 1024 << " KiB. Those of example.com:\n";
  cache.list("example.com");
  const bool kept_the_popular = cache.size() < kPages && cache.holds("www.example.com");

  std::cout << "Forgot " << cache.forget("example.com") << " pages.\n";
  return kept_the_popular && !cache.holds("www.example.com");
}

}  // namespace

int main() {
  try {
    return demonstrate() ? 0 : 1;
  } catch (const cellar::Error& error) {
    std::cerr << "cellar-example: " << error.what() << '\n';
    return 1;
  }
}
