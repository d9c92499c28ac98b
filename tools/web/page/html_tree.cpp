#include "tools/web/page/html_tree.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <ctime>
#include <memory_resource>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/text.h"

namespace cellar::tools::web {
namespace {

bool is_one_of(GumboTag tag, std::initializer_list<GumboTag> tags) {
  return std::find(tags.begin(), tags.end(), tag) != tags.end();
}

// Estimates the depth in one quick pass. It errs low where HTML implies end tags; Budget catches what it misses.
bool nests_too_deeply(std::string_view html) {
  std::vector<GumboTag> open;
  std::array<uint32_t, GUMBO_TAG_LAST + 1> counts{};
  for (size_t at = html.find('<'); at != std::string_view::npos && open.size() <= kDeepestNesting;
       at = html.find('<', at)) {
    if (html.substr(++at).starts_with("!--")) {
      at = html.find("-->", at);
      continue;
    }
    const size_t end = html.find('>', at);
    if (end == std::string_view::npos) break;
    std::string_view text = html.substr(at, end - at);
    at = end;
    const bool closes = text.starts_with('/');
    if (closes) text.remove_prefix(1);
    if (text.empty() || to_lower(text[0]) < 'a' || to_lower(text[0]) > 'z' || text.ends_with('/')) continue;
    const GumboTag tag = gumbo_tagn_enum(text.data(), std::min(text.find_first_of(" \t\r\n\f/"), text.size()));

    if (!closes && is_one_of(tag, {GUMBO_TAG_SCRIPT, GUMBO_TAG_STYLE})) {
      at = html.find("</", at);
    } else if (!is_one_of(tag, {GUMBO_TAG_AREA, GUMBO_TAG_BR, GUMBO_TAG_COL, GUMBO_TAG_EMBED, GUMBO_TAG_HR,
                                GUMBO_TAG_IMG, GUMBO_TAG_INPUT, GUMBO_TAG_LINK, GUMBO_TAG_META, GUMBO_TAG_PARAM,
                                GUMBO_TAG_SOURCE, GUMBO_TAG_TRACK, GUMBO_TAG_WBR})) {
      const bool ends_its_like = is_one_of(tag, {GUMBO_TAG_A, GUMBO_TAG_P, GUMBO_TAG_LI, GUMBO_TAG_DD, GUMBO_TAG_DT,
                                                 GUMBO_TAG_TD, GUMBO_TAG_TH, GUMBO_TAG_TR, GUMBO_TAG_OPTION});
      if (closes || ends_its_like) {
        for (const uint32_t before = counts[tag]; before > 0 && counts[tag] == before; open.pop_back()) {
          --counts[open.back()];
        }
      }
      if (!closes) ++counts[open.emplace_back(tag)];
    }
  }
  return open.size() > kDeepestNesting;
}

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

// Where this thread's parse goes when it must be abandoned; null outside one.
thread_local sigjmp_buf* way_out = nullptr;
enum Abandoned : uint8_t { kExhausted = 1, kAborted };

// Gumbo's own assertions fail on some markup, and one such page must not end a crawl. Any other abort goes ahead.
void on_abort(int /*signal*/) {
  if (way_out != nullptr) siglongjmp(*std::exchange(way_out, nullptr), kAborted);
  std::signal(SIGABRT, SIG_DFL);
  std::raise(SIGABRT);
}

// Gumbo's allocator, from which a parse that costs too much is stopped. It owns all that Gumbo has, so jumping
// out leaks nothing.
class Budget {
 public:
  explicit Budget(size_t page_bytes)
      : bytes_left_(32 * limits::kMiB + 100 * page_bytes),
        deadline_(thread_seconds() + 2 + 1e-6 * static_cast<double>(page_bytes)) {}

  Result<const GumboOutput*> parse(std::string_view html) {
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = [](void* budget, size_t size) { return static_cast<Budget*>(budget)->allocate(size); };
    options.deallocator = [](void* /*budget*/, void* /*memory*/) {};
    options.userdata = this;
    options.max_errors = 0;
    std::signal(SIGABRT, on_abort);
    switch (sigsetjmp(abandoned_, 1)) {
      case kExhausted: return error("its markup takes far more time or memory to parse than its size warrants");
      case kAborted: return error("the HTML parser cannot cope with its markup");
      default: way_out = &abandoned_;
    }
    const GumboOutput* output = gumbo_parse_with_options(&options, html.data(), html.size());
    way_out = nullptr;
    return output;
  }

 private:
  void* allocate(size_t size) {
    constexpr uint32_t kCheckClockEvery = 8192;
    if (size > bytes_left_ || (++calls_ % kCheckClockEvery == 0 && thread_seconds() > deadline_)) {
      siglongjmp(*std::exchange(way_out, nullptr), kExhausted);
    }
    bytes_left_ -= size;
    return memory_.allocate(std::max<size_t>(size, 1), alignof(void*));
  }

  std::pmr::monotonic_buffer_resource memory_{64 * limits::kKiB};
  size_t bytes_left_;
  double deadline_;
  uint32_t calls_ = 0;
  sigjmp_buf abandoned_{};
};

}  // namespace

Status with_html_tree(std::string_view html, FunctionRef<void(const GumboNode&)> use) {
  if (nests_too_deeply(html)) return error("its elements nest more than {} deep", kDeepestNesting);
  Budget budget(html.size());
  const GumboOutput* output = CELLAR_TRY(budget.parse(html));
  use(*output->root);
  return {};
}

}  // namespace cellar::tools::web
