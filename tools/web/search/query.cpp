#include "tools/web/search/query.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/number.h"
#include "base/text.h"
#include "engine/keys/url_key.h"
#include "tools/web/commands.h"
#include "tools/web/page/charset.h"
#include "tools/web/search/index_format.h"
#include "tools/web/search/words.h"
#include "tools/web/webtable.h"

namespace cellar::tools::web {
namespace {

constexpr size_t kMostTerms = 256;

using Postings = std::vector<Posting>;  // in order of page

using Forms = std::set<std::string>;

struct Terms {
  Forms wanted;
  std::vector<Forms> excluded;  // a page is left out if it has all the forms of any one
};

Result<Terms> terms_in(std::string words) {
  std::replace_if(
      words.begin(), words.end(), [](char c) { return c == '\t' || c == '\n'; }, ' ');
  Terms terms;
  size_t excluded_forms = 0;
  WordFinder finder;
  for (const std::string_view piece : split(words, " ")) {
    Forms forms;
    finder.each_word(piece, [&](std::string_view word) {
      for (std::string& form : query_forms(word)) forms.insert(std::move(form));
    });
    if (!piece.starts_with('-') || piece.starts_with("--") || forms.empty()) {
      terms.wanted.merge(forms);
    } else {
      excluded_forms += terms.excluded.emplace_back(std::move(forms)).size();
    }
  }
  if (terms.wanted.empty()) {
    return error("'{}' has no words to search for{}", printable(words),
                 terms.excluded.empty() ? "" : ", only words to exclude");
  }
  if (terms.wanted.size() + excluded_forms > kMostTerms)
    return error("a search may have at most {} different words", kMostTerms);
  return terms;
}

struct Match {
  uint32_t page;
  double score;
};

const Posting* find(const Postings& postings, uint32_t page) {
  const auto at = std::partition_point(postings.begin(), postings.end(),
                                       [page](const Posting& posting) { return posting.page < page; });
  return at != postings.end() && at->page == page ? &*at : nullptr;
}

// The place in the page's text that has the most terms close after it.
size_t best_place(const std::vector<Postings>& terms, uint32_t page) {
  std::vector<uint32_t> places;
  for (const Postings& postings : terms) {
    const Posting& posting = *find(postings, page);
    places.insert(places.end(), posting.places.begin(), posting.places.begin() + posting.place_count);
  }
  std::sort(places.begin(), places.end());
  size_t best = 0;
  ptrdiff_t most_near = 0;
  for (auto place = places.begin(); place != places.end(); ++place) {
    const ptrdiff_t near = std::upper_bound(place, places.end(), *place + kSnippetBytes / 2) - place;
    if (near <= most_near) continue;
    most_near = near;
    best = *place;
  }
  return best;
}

// Whole words, as far as the language has spaces, from a little before `place`.
std::string snippet(std::string_view text, size_t start, size_t place, bool is_first_piece) {
  place = std::min(place, text.size());
  start = std::min(start, place);
  if (start > 0 || !is_first_piece) start = std::min(text.find(' ', start), place);
  const std::string_view rest = text.substr(start + (text.substr(start).starts_with(' ') ? 1 : 0));
  std::string_view shown = utf8_prefix(rest, kSnippetBytes);
  const bool goes_on = shown.size() < rest.size();
  if (const size_t space = shown.rfind(' '); goes_on && space >= kSnippetBytes * 3 / 4) shown = shown.substr(0, space);
  return fmt::format("{}{}{}", start > 0 || !is_first_piece ? "... " : "", shown, goes_on ? " ..." : "");
}

// One generation of an index.
class Index {
 public:
  static Result<Index> open(Commands& server, const std::string& table) {
    Index index(server, table);
    const Row row = CELLAR_TRY(server.get({"CGET", index.table_, "current"}));
    if (row.value("index:format") != kIndexFormat) {
      return error("'{0}' has no search index that this version can read; build it with: cellar rank {0}",
                   printable(table));
    }
    index.prefix_ = generation_prefix(parse_integer(row.value("index:generation")).value_or(0));
    index.pages_ = parse_double(row.value("index:pages")).value_or(0);
    index.languages_ = row.value("index:languages");
    return index;
  }

  bool is_same_as(const Index& other) const { return prefix_ == other.prefix_; }

  Result<std::vector<Hit>> search(const Terms& query, const std::string& domain_key, size_t most) {
    std::vector<Postings> terms = CELLAR_TRY(postings_of(query.wanted));
    if (!domain_key.empty()) terms.push_back(CELLAR_TRY(postings({site_row(domain_key)})));
    std::vector<Match> best = matches(terms);
    for (const Forms& word : query.excluded) {
      const std::vector<Postings> parts = CELLAR_TRY(postings_of(word));
      std::erase_if(best, [&](const Match& match) {
        return std::all_of(parts.begin(), parts.end(),
                           [&](const Postings& part) { return find(part, match.page) != nullptr; });
      });
    }

    const auto is_worse = [](const Match& a, const Match& b) {
      return a.score != b.score ? a.score < b.score : a.page > b.page;
    };
    std::make_heap(best.begin(), best.end(), is_worse);
    std::vector<Hit> hits;
    for (; !best.empty() && hits.size() < most; best.pop_back()) {
      std::pop_heap(best.begin(), best.end(), is_worse);
      std::optional<Hit> hit = CELLAR_TRY(describe(best.back(), best_place(terms, best.back().page)));
      if (hit) hits.push_back(std::move(*hit));
    }
    return hits;
  }

 private:
  Index(Commands& server, std::string pages)
      : server_(&server), pages_table_(std::move(pages)), table_(index_table(pages_table_)) {}

  Result<std::vector<Postings>> postings_of(const Forms& forms) {
    // A query does not say what language it is in, so each page is asked in its own.
    std::vector<Stemmer> stemmers;
    for (const std::string_view language : split(languages_, " ")) stemmers.emplace_back(std::string(language));
    std::vector<Postings> terms;
    for (const std::string& form : forms) {
      std::vector<std::string> rows;
      rows.reserve(stemmers.size());
      for (Stemmer& stemmer : stemmers) rows.push_back(term_row(stemmer.language(), stemmer.stem(form)));
      terms.push_back(CELLAR_TRY(postings(rows)));
    }
    return terms;
  }

  Result<Postings> postings(const std::vector<std::string>& rows) {
    std::vector<std::string> command{"CMGET", table_, std::to_string(rows.size())};
    for (const std::string& row : rows) command.push_back(prefix_ + row);
    Reply reply = CELLAR_TRY(server_->call(std::vector<std::string_view>(command.begin(), command.end())));
    Row runs;
    for (Reply& cells : reply.elements) take_cells(cells, runs);
    Postings all;
    for (const Cell& cell : runs.cells) {
      const auto sorted = static_cast<ptrdiff_t>(all.size());
      ByteReader run(cell.value);
      while (!run.done()) all.push_back(Posting::read(run));
      if (!run.ok()) return error("the table {} is damaged; cellar rank builds it again", table_);
      std::inplace_merge(all.begin(), all.begin() + sorted, all.end(),
                         [](const Posting& a, const Posting& b) { return a.page < b.page; });
    }
    return all;
  }

  std::vector<Match> matches(std::vector<Postings>& terms) const {
    std::sort(terms.begin(), terms.end(), [](const Postings& a, const Postings& b) { return a.size() < b.size(); });
    std::vector<Match> found;
    for (const Posting& posting : terms.front()) found.push_back({posting.page, 0});
    for (const Postings& term : terms) {
      const auto having = static_cast<double>(term.size());
      const double rarity = std::log(1 + (pages_ - having + 0.5) / (having + 0.5));
      std::vector<Match> kept;
      for (const auto& [page, score] : found) {
        if (const Posting* posting = find(term, page)) kept.push_back({page, score + rarity * posting->weight});
      }
      found.swap(kept);
    }
    return found;
  }

  // The index is as old as the last `cellar rank`, so the page's own row says whether it is still there.
  Result<bool> has_gone(const Row& indexed) {
    const std::string_view key = indexed.value("page:key");
    if (key.empty()) return false;
    const Row row = CELLAR_TRY(server_->get({"CGET", pages_table_, key, "FAMILY", "meta"}));
    return row.cells.empty() || !is_findable(row) || (!indexed.value("page:html").empty() && !may_hold_html(row));
  }

  // Nothing for a page that has gone.
  Result<std::optional<Hit>> describe(const Match& match, size_t place) {
    const size_t start = place - std::min(place, kSnippetBytes / 4);
    const size_t piece = start / kTextPiece;
    const std::string first = fmt::format("text:{}", piece);
    const std::string second = fmt::format("text:{}", piece + 1);
    const Row row =
        CELLAR_TRY(server_->get({"CGET", table_, prefix_ + page_row(match.page), "FAMILY", "page", first, second}));
    if (CELLAR_TRY(has_gone(row))) return std::nullopt;
    const std::string text = std::string(row.value(first)).append(row.value(second));
    return Hit{.key = std::string(row.value("page:key")),
               .url = std::string(row.value("page:url")),
               .title = std::string(row.value("page:title")),
               .snippet = snippet(text, start % kTextPiece, place - piece * kTextPiece, piece == 0),
               .score = match.score,
               .rank = parse_double(row.value("page:rank")).value_or(0)};
  }

  Commands* server_;
  std::string pages_table_;
  std::string table_;
  std::string prefix_;
  std::string languages_;
  double pages_ = 0;
};

}  // namespace

Result<std::vector<Hit>> search(Client& client, const Query& query) {
  const Terms terms = CELLAR_TRY(terms_in(query.words));
  const std::string domain_key = query.domain.empty() ? std::string() : CELLAR_TRY(host_key(query.domain));

  Commands server(client);
  for (;;) {
    Index index = CELLAR_TRY(Index::open(server, query.table));
    std::vector<Hit> hits = CELLAR_TRY(index.search(terms, domain_key, query.most));
    // A new generation may have taken this one's place meanwhile, and removed some of it.
    if (CELLAR_TRY(Index::open(server, query.table)).is_same_as(index)) return hits;
  }
}

}  // namespace cellar::tools::web
