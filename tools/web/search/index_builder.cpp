#include "tools/web/search/index_builder.h"

#include "base/limits.h"
#include "base/text.h"
#include "engine/keys/url_key.h"
#include "tools/web/page/url.h"

namespace cellar::tools::web {
namespace {

// BM25 for one field of a page.
struct FieldModel {
  double weight;
  double saturation;    // k1
  double length_share;  // b
};
// A title that is the words alone says more than a longer one that has them, so its length counts in full.
// Many links saying the same thing are evidence, not padding, so anchors saturate slowly and their length counts less.
constexpr FieldModel kModels[] = {{2, 2, 1}, {1, 1.2, 0.75}, {1.5, 2, 0.3}};

// The most that PageRank can add to a score: enough to order near ties, too little to lift a mention over a subject.
constexpr double kRankBoost = 0.25;

}  // namespace

Result<IndexBuilder> IndexBuilder::begin(Commands& server, std::string_view table, size_t rows) {
  std::string name = index_table(table);
  CELLAR_TRY(server.call({"CTABLE", "CREATE", name, "IFNOTEXISTS", "FAMILY", "index", "VERSIONS", "1", "FAMILY", "text",
                          "COMPRESS", "zstd"}));
  const int64_t generation = CELLAR_TRY(server.call({"CINCRBY", name, "current", "index:builds", "1"})).integer;
  CELLAR_TRY(server.call({"CPUT", name, "current", "index:generation", "0", "IF", "index:generation", "MISSING"}));
  return IndexBuilder(server, std::move(name), generation, rows);
}

IndexBuilder::Language& IndexBuilder::language(const std::string& code) {
  Stemmer stemmer(code);
  const std::string name = stemmer.language();
  return languages_.try_emplace(name, Language{std::move(stemmer), {}}).first->second;
}

IndexBuilder::Entry& IndexBuilder::entry_in(Entries& entries) {
  const auto page = static_cast<uint32_t>(pages_.size() - 1);
  if (entries.empty() || entries.back().posting.page != page) entries.push_back({.posting = {.page = page}});
  return entries.back();
}

void IndexBuilder::add_field(Field field, std::string_view text, Language& language) {
  uint32_t& length = pages_.back().lengths[field];
  finder_.each_word(text, [&](std::string_view word) {
    ++length;
    const auto [known, is_new] = language.words.try_emplace(std::string(word));
    if (is_new) {
      for (const std::string& form : page_forms(word)) {
        known->second.push_back(&terms_[term_row(language.stemmer.language(), language.stemmer.stem(form))]);
      }
    }
    for (Entries* entries : known->second) {
      auto& [posting, counts] = entry_in(*entries);
      ++counts[field];
      const size_t place = word.data() - text.data();
      if (field == kText && posting.place_count < Posting::kMostPlaces &&
          (posting.place_count == 0 || place > posting.places[posting.place_count - 1] + kSnippetBytes)) {
        posting.places[posting.place_count++] = place;
      }
    }
  });
  total_lengths_[field] += length;
  pages_with_[field] += length > 0 ? 1 : 0;
}

void IndexBuilder::add_sites(const std::string& url) {
  const auto parsed = Url::parse(url);
  const auto host = parsed ? host_key(parsed->host()) : parsed.status();
  if (!host) return;
  for (size_t end = 0; end != std::string::npos;) {
    end = host->find('.', end + 1);
    entry_in(terms_[site_row(host->substr(0, end))]);
  }
}

Status IndexBuilder::add(const IndexedPage& page) {
  const double times_average = page.rank * static_cast<double>(rows_);
  pages_.push_back({.boost = 1 + kRankBoost * times_average / (times_average + 1)});
  Language& its_language = language(page.language);
  add_field(kTitle, page.title, its_language);
  add_field(kText, page.text, its_language);
  add_field(kAnchors, page.anchors, its_language);
  add_sites(page.url);

  Words cells{"page:url", page.url, "page:title", page.title};
  cells.insert(cells.end(), {"page:rank", fmt::format("{:.9g}", page.rank), "page:key", page.key});
  if (page.is_html) cells.insert(cells.end(), {"page:html", "1"});
  for (size_t at = 0; at < page.text.size(); at += kTextPiece) {
    cells.insert(cells.end(), {fmt::format("text:{}", at / kTextPiece), page.text.substr(at, kTextPiece)});
  }
  return write(page_row(pages_.size() - 1), cells);
}

float IndexBuilder::weight(const Entry& entry) const {
  const PageFacts& page = pages_[entry.posting.page];
  double sum = 0;
  for (size_t field = 0; field < kFields; ++field) {
    const double count = entry.counts[field];
    if (count == 0) continue;
    const auto& [worth, k1, b] = kModels[field];
    const double relative_length = page.lengths[field] * pages_with_[field] / total_lengths_[field];
    sum += worth * count * (k1 + 1) / (count + k1 * (1 - b + b * relative_length));
  }
  return static_cast<float>(sum * page.boost);
}

Status IndexBuilder::write(std::string_view row, const Words& cells) {
  const std::string key = generation_prefix(generation_).append(row);
  std::vector<std::string_view> command{"CPUT", table_, key};
  command.insert(command.end(), cells.begin(), cells.end());
  return server_->post(command);
}

Status IndexBuilder::publish() {
  Buffer run;
  for (auto& [row, entries] : terms_) {
    size_t runs = 0;
    for (Entry& entry : entries) {
      entry.posting.weight = weight(entry);
      entry.posting.write(run);
      if (run.size() < limits::kMiB && &entry != &entries.back()) continue;
      CELLAR_TRY(write(row, {fmt::format("postings:{}", runs++), std::string(run.view())}));
      run.clear();
    }
  }
  CELLAR_TRY(server_->settle());  // an index that lacks a row must not be put in use

  std::string codes;
  for (const auto& [code, unused] : languages_) codes.append(codes.empty() ? "" : " ").append(code);
  const std::string number = std::to_string(generation_);
  const Reply published = CELLAR_TRY(server_->call(
      {"CPUT", table_, "current", "index:generation", number, "index:format", kIndexFormat, "index:pages",
       std::to_string(pages_.size()), "index:languages", codes, "IF", "index:generation", "NUM", "LT", number}));
  // If a build that began later has finished first, this one goes too.
  const int64_t oldest_kept = generation_ + (published.type == Reply::Type::kNull ? 1 : 0);
  return server_->call({"CDELRANGE", table_, "BEFORE", generation_prefix(oldest_kept)}).status();
}

}  // namespace cellar::tools::web
