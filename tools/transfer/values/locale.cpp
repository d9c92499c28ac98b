#include "tools/transfer/values/locale.h"

#include <unicode/udat.h>
#include <unicode/uloc.h>
#include <unicode/unum.h>
#include <unicode/ustring.h>

#include "base/text.h"

namespace cellar::tools::transfer {
namespace {

// What one of ICU's uloc_ functions makes of a locale's name; empty if it fails.
std::string locale_part(decltype(&uloc_getLanguage) part, const char* name) {
  char text[ULOC_FULLNAME_CAPACITY];
  UErrorCode status = U_ZERO_ERROR;
  const int32_t size = part(name, text, sizeof text, &status);
  return U_SUCCESS(status) ? std::string(text, size) : "";
}

bool is_known_language(const std::string& language) {
  for (int32_t i = 0; i < uloc_countAvailable(); ++i) {
    if (language == uloc_getAvailable(i)) return true;
  }
  return false;
}

}  // namespace

Result<Locale> Locale::find(const std::string& name) {
  Locale locale{.id = locale_part(uloc_getBaseName, locale_part(uloc_canonicalize, name.c_str()).c_str())};
  const char* id = locale.id.c_str();
  const std::string language = locale_part(uloc_getLanguage, id);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUNumberFormatPointer numbers(unum_open(UNUM_DECIMAL, nullptr, 0, id, nullptr, &status));
  const icu::LocalUDateFormatPointer dates(udat_open(UDAT_NONE, UDAT_SHORT, id, u"UTC", -1, nullptr, 0, &status));
  if (U_FAILURE(status) || !is_known_language(language)) {
    return error("--locale takes a name such as de, en-US or en-GB, not '{}'", printable(name));
  }

  char16_t text[64] = {};
  unum_getSymbol(numbers.getAlias(), UNUM_DECIMAL_SEPARATOR_SYMBOL, text, std::size(text), &status);
  locale.mark = text[0] == u',' ? kComma : kPoint;
  if (language == "en" && locale_part(uloc_getCountry, id).empty()) return locale;
  udat_toPattern(dates.getAlias(), false, text, std::size(text) - 1, &status);
  const std::u16string_view pattern = text;
  const size_t day = pattern.find(u'd');
  locale.order = pattern.find(u'y') < day ? kYearFirst : pattern.find(u'M') < day ? kMonthFirst : kDayFirst;
  return locale;
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units(text.size(), u'\0');
  int32_t size = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8WithSub(units.data(), static_cast<int32_t>(units.size()), &size, text.data(),
                       static_cast<int32_t>(text.size()), 0xFFFD, nullptr, &status);
  units.resize(size);
  return units;
}

}  // namespace cellar::tools::transfer
