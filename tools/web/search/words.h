#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/status.h"

struct sb_stemmer;
struct UBreakIterator;

// From text to the terms of the search index.
namespace cellar::tools::web {

// Finds words by Unicode's rules, with ICU's dictionaries for languages that have no spaces.
class WordFinder {
 public:
  WordFinder();
  // Each word is a part of `text`, which is UTF-8.
  void each_word(std::string_view text, FunctionRef<void(std::string_view)> visit);

 private:
  std::unique_ptr<UBreakIterator, void (*)(UBreakIterator*)> breaks_;
};

// What a page must have to match a word of a query: the word, without case or compatibility forms. Korean joins
// particles to its words, so there it is each pair of syllables.
std::vector<std::string> query_forms(std::string_view word);
// What a word of a page matches: the same, and the parts of such words as mod_rewrite, httpd.conf and l'index.
std::vector<std::string> page_forms(std::string_view word);

class Stemmer {
 public:
  // For a code such as "de". A language that has no stemmer gets English, as its technical words often are.
  explicit Stemmer(const std::string& language);

  const std::string& language() const { return language_; }
  std::string stem(std::string_view form);

 private:
  std::string language_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
};

}  // namespace cellar::tools::web
