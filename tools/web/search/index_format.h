#pragma once

#include <array>
#include <string>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/status.h"

// The search index of TABLE is the table TABLE:index. Each build is a generation, which is written beside the one in
// use and then takes its place, so that a search never sees half of one. The rows:
//   current                        index:generation, index:format, index:pages, index:languages; index:builds
//   GENERATION page NUMBER         page:key, page:url, page:title, page:rank; page:html if it was fetched as that;
//                                  and the text in pieces, text:0, text:1...
//   GENERATION term LANGUAGE STEM  postings:0, postings:1..., each a run of Postings
//   GENERATION site DOMAIN-KEY     the same, for the pages in a domain
namespace cellar::tools::web {

constexpr std::string_view kIndexFormat = "1";
constexpr size_t kTextPiece = 8192;
constexpr size_t kSnippetBytes = 200;

inline std::string index_table(std::string_view table) { return fmt::format("{}:index", table); }
inline std::string generation_prefix(int64_t generation) { return fmt::format("{:012} ", generation); }
inline std::string page_row(uint32_t number) { return fmt::format("page {}", number); }
inline std::string site_row(std::string_view domain_key) { return fmt::format("site {}", domain_key); }
inline std::string term_row(std::string_view language, std::string_view stem) {
  return fmt::format("term {} {}", language, stem);
}

// One term in one page.
struct Posting {
  static constexpr size_t kMostPlaces = 4;

  void write(Buffer& out) const {
    out.put_varint(page);
    out.put_fixed(weight);
    out.put_varint(place_count);
    for (size_t i = 0; i < place_count; ++i) out.put_varint(places[i]);
  }

  static Posting read(ByteReader& in) {
    Posting posting;
    posting.page = in.varint(UINT32_MAX);
    posting.weight = in.fixed<float>();
    posting.place_count = in.varint(kMostPlaces);
    for (size_t i = 0; i < posting.place_count; ++i) posting.places[i] = in.varint(UINT32_MAX);
    return posting;
  }

  uint32_t page = 0;
  float weight = 0;  // its part of the page's score, but for the term's rarity
  uint32_t place_count = 0;
  std::array<uint32_t, kMostPlaces> places{};  // the first offsets in the text that would give different snippets
};

}  // namespace cellar::tools::web
