#include "tools/web/page/charset.h"

#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "base/text.h"
#include "tools/web/page/charset_labels.h"
#include "tools/web/page/http.h"

namespace cellar::tools::web {
namespace {

constexpr size_t kMetaWithin = 16384;
constexpr const char* kUtf8 = "utf-8";
constexpr const char* kWestern = "windows-1252";
// Stands for character sets that browsers refuse to read, since markup can hide in them.
constexpr std::string_view kReplacement = "replacement";

// ICU lacks this one. Its bytes from A0 on stand for these characters, and the others for themselves.
constexpr std::string_view kRomanian = "iso-8859-16";
constexpr std::u16string_view kRomanianFromA0 =
    u"\u00A0ĄąŁ€„Š§š©Ș«Ź\u00ADźŻ°±ČłŽ”¶·žčș»ŒœŸżÀÁÂĂÄĆÆÇÈÉÊËÌÍÎÏĐŃÒÓÔŐÖŚŰÙÚÛÜĘȚßàáâăäćæçèéêëìíîïđńòóôőöśűùúûüęțÿ";
static_assert(kRomanianFromA0.size() == 0x100 - 0xA0);

icu::LocalUConverterPointer open_converter(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(name.c_str(), &status));
  CELLAR_ASSERT(U_SUCCESS(status));
  return converter;
}

// ICU's own callback gives U+001A for some bytes. In Chinese pages, a lone 80 is Windows' euro sign.
void on_invalid_bytes(const void* is_chinese, UConverterToUnicodeArgs* output, const char* bytes, int32_t size,
                      UConverterCallbackReason reason, UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;
  const char16_t unit = *static_cast<const bool*>(is_chinese) && size == 1 && bytes[0] == '\x80' ? u'€' : u'\uFFFD';
  *status = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(output, &unit, 1, 0, status);
}

icu::UnicodeString decode(std::string_view bytes, std::string_view charset) {
  if (charset == kReplacement) return bytes.empty() ? u"" : u"\uFFFD";
  if (charset == kRomanian) {
    icu::UnicodeString text;
    for (const char c : bytes) {
      const auto byte = static_cast<uint8_t>(c);
      text.append(byte < 0xA0 ? char16_t{byte} : kRomanianFromA0[byte - 0xA0]);
    }
    return text;
  }
  // The web reads these two as the larger sets that extend them.
  const std::string name(charset == "gbk" ? "gb18030" : charset == "big5" ? "big5-hkscs" : charset);
  const bool is_chinese = name == "gb18030";
  const icu::LocalUConverterPointer converter = open_converter(name);
  UErrorCode status = U_ZERO_ERROR;
  ucnv_setToUCallBack(converter.getAlias(), on_invalid_bytes, &is_chinese, nullptr, nullptr, &status);
  return {bytes.data(), static_cast<int32_t>(bytes.size()), converter.getAlias(), status};
}

// What stands in a query for a character that the page's character set lacks: &#N; with its percent escapes.
std::string lacking(UChar32 c) { return fmt::format("%26%23{}%3B", c); }

void on_lacking_character(const void* /*context*/, UConverterFromUnicodeArgs* output, const UChar* /*units*/,
                          int32_t /*size*/, UChar32 c, UConverterCallbackReason reason, UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(lacking(c));
  const UChar* start = text.getBuffer();
  *status = U_ZERO_ERROR;
  ucnv_cbFromUWriteUChars(output, &start, start + text.length(), 0, status);
}

std::string encode(const icu::UnicodeString& text, const std::string& charset) {
  std::string bytes;
  if (charset == kRomanian) {
    for (int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
      const UChar32 c = text.char32At(at);
      const size_t place = kRomanianFromA0.find(text[at]);
      if (c >= 0xA0 && place == std::u16string_view::npos) {
        bytes += lacking(c);
      } else {
        bytes += static_cast<char>(c < 0xA0 ? c : 0xA0 + place);
      }
    }
    return bytes;
  }
  constexpr int32_t kMostGrowth = 24;
  const icu::LocalUConverterPointer converter = open_converter(charset);
  UErrorCode status = U_ZERO_ERROR;
  ucnv_setFromUCallBack(converter.getAlias(), on_lacking_character, nullptr, nullptr, nullptr, &status);
  bytes.resize((text.length() + 1) * kMostGrowth);
  bytes.resize(text.extract(bytes.data(), static_cast<int32_t>(bytes.size()), converter.getAlias(), status));
  return bytes;
}

// The character set that `parameter` names in lower-case `text`; empty if it names none.
std::string declared_in(std::string_view text, std::string_view parameter) {
  const size_t word = text.find(parameter);
  if (word == std::string_view::npos) return {};
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n=\"'", word + parameter.size()), text.size()));
  return std::string(
      charset_of_label(text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:"))));
}

std::string declared_by_meta(std::string_view head) {
  std::string charset;
  for (size_t at = head.find('<'); at != std::string_view::npos && charset.empty(); at = head.find('<', at)) {
    const std::string_view rest = head.substr(at);
    const std::string_view tag = rest.substr(0, rest.find(rest.starts_with("<!--") ? "-->" : ">"));
    // A <meta> with a name, such as a description, may speak of character sets but declares none.
    if (tag.starts_with("<meta") && tag.find("name=") == std::string_view::npos) charset = declared_in(tag, "charset");
    at += tag.size();
  }
  return charset;
}

std::string declared_by_page(std::string_view html, bool is_xhtml) {
  const std::string head = lower_case(html.substr(0, kMetaWithin));
  const std::string by_xml = head.starts_with("<?xml") ? declared_in(head.substr(0, head.find('>')), "encoding") : "";
  std::string charset = declared_by_meta(head);
  if (!by_xml.empty() && (is_xhtml || charset.empty())) charset = by_xml;
  // A tag that could be read as ASCII is not in UTF-16, whatever it says.
  return charset.starts_with("utf") ? kUtf8 : charset;
}

// Whether the text has whole characters of several bytes, and is UTF-8 without its last character.
bool is_utf8_but_for_its_end(std::string_view text) {
  const std::string_view start = utf8_prefix(text, text.size() - 1);
  return is_utf8(start) && std::any_of(start.begin(), start.end(), [](char c) { return (c & 0x80) != 0; });
}

}  // namespace

std::string detect_charset(std::string_view html, std::string_view content_type) {
  if (html.starts_with("\xEF\xBB\xBF")) return kUtf8;
  if (html.starts_with("\xFF\xFE")) return "utf-16le";
  if (html.starts_with("\xFE\xFF")) return "utf-16be";
  const std::string type = lower_case(content_type);
  std::string charset = declared_in(type, "charset");
  if (charset.empty()) charset = declared_by_page(html, type.starts_with(kXhtmlType));
  // A capture that was cut short may end inside a character.
  if (charset.empty()) charset = is_utf8(html) || is_utf8_but_for_its_end(html) ? kUtf8 : kWestern;
  return charset;
}

std::string to_utf8(std::string_view bytes, const std::string& charset) {
  const std::string_view known = charset_of_label(lower_case(charset));
  std::string text;
  if ((known.empty() || known == kUtf8) && is_utf8(bytes)) {
    text = bytes;
  } else {
    decode(bytes, known.empty() ? kUtf8 : known).toUTF8String(text);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::string query_in_charset(std::string_view query, const std::string& charset) {
  const bool is_ascii = std::all_of(query.begin(), query.end(), [](char c) { return (c & 0x80) == 0; });
  if (is_ascii || charset.empty() || charset.starts_with("utf") || charset == kReplacement) return std::string(query);
  return encode(icu::UnicodeString::fromUTF8({query.data(), static_cast<int32_t>(query.size())}), charset);
}

std::string_view utf8_prefix(std::string_view text, size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && U8_IS_TRAIL(text[most])) --most;
  return text.substr(0, most);
}

}  // namespace cellar::tools::web
