#include "tools/web/page/charset.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "base/text.h"

namespace cellar::tools::web {
namespace {

constexpr size_t kMetaWithin = 16384;
constexpr const char* kUtf8 = "utf-8";
constexpr const char* kWestern = "windows-1252";

// Pages that name the first of a pair are written in the second, which extends it. The first is ICU's own name.
constexpr std::pair<std::string_view, const char*> kSupersets[] = {
    {"ISO-8859-1", kWestern},  {"US-ASCII", kWestern}, {"ISO-8859-9", "windows-1254"},
    {"EUC-KR", "windows-949"}, {"GB2312", "gb18030"},  {"UTF-8", kUtf8}};

icu::LocalUConverterPointer open_converter(const std::string& charset) {
  UErrorCode status = U_ZERO_ERROR;
  return icu::LocalUConverterPointer(ucnv_open(charset.c_str(), &status));
}

// The value of `parameter` in lower-case `text`, if that is a known character set; else empty.
std::string declared_in(std::string_view text, std::string_view parameter) {
  const size_t word = text.find(parameter);
  const size_t start = word == std::string_view::npos ? std::string_view::npos
                                                      : text.find_first_not_of(" \t\r\n=\"'", word + parameter.size());
  if (start == std::string_view::npos) return {};
  std::string label(
      text.substr(start, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_", start) - start));
  if (label.empty() || open_converter(label).isNull()) return {};
  UErrorCode status = U_ZERO_ERROR;
  if (const char* standard = ucnv_getStandardName(label.c_str(), "MIME", &status)) {
    for (const auto& [name, superset] : kSupersets) {
      if (name == standard) return superset;
    }
  }
  return label;
}

std::string declared_by_page(std::string_view html) {
  const std::string head = lower_case(html.substr(0, kMetaWithin));
  std::string charset;
  for (size_t at = head.find('<'); at != std::string_view::npos && charset.empty(); at = head.find('<', at)) {
    const std::string_view rest = std::string_view(head).substr(at);
    const std::string_view tag = rest.substr(0, rest.find(rest.starts_with("<!--") ? "-->" : ">"));
    // A <meta> with a name, such as a description, may speak of character sets but declares none.
    if (tag.starts_with("<meta") && tag.find("name=") == std::string_view::npos) charset = declared_in(tag, "charset");
    at += tag.size();
  }
  if (charset.empty() && head.starts_with("<?xml")) charset = declared_in(head.substr(0, head.find('>')), "encoding");
  // A tag that could be read as ASCII is not in UTF-16, whatever it says.
  return charset.starts_with("utf") ? kUtf8 : charset;
}

}  // namespace

std::string detect_charset(std::string_view html, std::string_view content_type) {
  if (html.starts_with("\xEF\xBB\xBF")) return kUtf8;
  if (html.starts_with("\xFF\xFE")) return "utf-16le";
  if (html.starts_with("\xFE\xFF")) return "utf-16be";
  std::string charset = declared_in(lower_case(content_type), "charset");
  if (charset.empty()) charset = declared_by_page(html);
  if (charset.empty()) charset = is_utf8(html) ? kUtf8 : kWestern;
  return charset;
}

std::string to_utf8(std::string_view bytes, const std::string& charset) {
  std::string text;
  if ((charset.empty() || charset == kUtf8) && is_utf8(bytes)) {
    text = bytes;
  } else {
    icu::LocalUConverterPointer converter = open_converter(charset.empty() ? kUtf8 : charset);
    if (converter.isNull()) converter = open_converter(kUtf8);
    UErrorCode status = U_ZERO_ERROR;
    icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), converter.getAlias(), status)
        .toUTF8String(text);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::string_view utf8_prefix(std::string_view text, size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && U8_IS_TRAIL(text[most])) --most;
  return text.substr(0, most);
}

}  // namespace cellar::tools::web
