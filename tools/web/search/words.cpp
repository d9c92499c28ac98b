#include "tools/web/search/words.h"

#include <libstemmer.h>
#include <unicode/normalizer2.h>
#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include <algorithm>

#include "base/text.h"
#include "tools/web/page/charset.h"

namespace cellar::tools::web {
namespace {

constexpr size_t kLongestWord = 128;

icu::UnicodeString folded(std::string_view word) {
  word = utf8_prefix(word, kLongestWord);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* folding = icu::Normalizer2::getNFKCCasefoldInstance(status);
  CELLAR_ASSERT(U_SUCCESS(status));
  return folding->normalize(icu::UnicodeString::fromUTF8({word.data(), static_cast<int32_t>(word.size())}), status)
      .findAndReplace(u"\u2019", u"'")
      .findAndReplace(u"i\u0307", u"i");  // what Turkish's dotted capital I folds to
}

bool is_hangul(char16_t unit) { return unit >= 0xAC00 && unit <= 0xD7A3; }

}  // namespace

WordFinder::WordFinder() : breaks_(nullptr, ubrk_close) {
  UErrorCode status = U_ZERO_ERROR;
  breaks_.reset(ubrk_open(UBRK_WORD, "", nullptr, 0, &status));
  CELLAR_ASSERT(U_SUCCESS(status));
}

void WordFinder::each_word(std::string_view text, FunctionRef<void(std::string_view)> visit) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUTextPointer source(utext_openUTF8(nullptr, text.data(), static_cast<int64_t>(text.size()), &status));
  ubrk_setUText(breaks_.get(), source.getAlias(), &status);
  CELLAR_ASSERT(U_SUCCESS(status));
  for (int32_t start = 0, end = 0; (end = ubrk_next(breaks_.get())) != UBRK_DONE; start = end) {
    if (ubrk_getRuleStatus(breaks_.get()) >= UBRK_WORD_NONE_LIMIT) visit(text.substr(start, end - start));
  }
}

std::vector<std::string> query_forms(std::string_view word) {
  const icu::UnicodeString text = folded(word);
  std::vector<std::string> forms;
  for (int32_t start = 0, end = 0; start < text.length(); start = end) {
    while (end < text.length() && is_hangul(text[end]) == is_hangul(text[start])) ++end;
    const int32_t size = is_hangul(text[start]) ? std::min(2, end - start) : end - start;
    for (int32_t at = start; at + size <= end; ++at) text.tempSubString(at, size).toUTF8String(forms.emplace_back());
  }
  return forms;
}

std::vector<std::string> page_forms(std::string_view word) {
  std::vector<std::string> forms = query_forms(word);
  for (size_t i = 0, wholes = forms.size(); i < wholes; ++i) {
    std::string spaced = forms[i];
    const auto joins = [](char c) { return c == '_' || c == '.' || c == '\'' || c == ':' || c == '@'; };
    std::replace_if(spaced.begin(), spaced.end(), joins, ' ');
    if (spaced == forms[i]) continue;
    for (const std::string_view part : split(spaced, " ")) {
      if (part.size() > 1) forms.emplace_back(part);
    }
  }
  return forms;
}

Stemmer::Stemmer(const std::string& language)
    : language_(language), stemmer_(sb_stemmer_new(language.c_str(), nullptr), sb_stemmer_delete) {
  if (stemmer_) return;
  language_ = "en";
  stemmer_.reset(sb_stemmer_new(language_.c_str(), nullptr));
}

std::string Stemmer::stem(std::string_view form) {
  const sb_symbol* stem =
      sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(form.data()), static_cast<int>(form.size()));
  CELLAR_ASSERT(stem != nullptr);
  return {reinterpret_cast<const char*>(stem), static_cast<size_t>(sb_stemmer_length(stemmer_.get()))};
}

}  // namespace cellar::tools::web
