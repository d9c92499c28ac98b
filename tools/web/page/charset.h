#pragma once

#include <string>
#include <string_view>

namespace cellar::tools::web {

// A page's character set, as a browser finds it: from a byte-order mark, the Content-Type header, a <meta> tag or an
// XML declaration, whichever first names a known one; failing those, UTF-8 if the bytes are that, else windows-1252.
std::string detect_charset(std::string_view html, std::string_view content_type);

// Bytes that are invalid in `charset` become replacement characters. An unknown charset is read as UTF-8.
std::string to_utf8(std::string_view bytes, const std::string& charset);

// The bytes that a browser sends for a link's query, which is UTF-8, on a page in the character set that
// detect_charset() found. They have yet to be percent-encoded.
std::string query_in_charset(std::string_view query, const std::string& charset);

// The longest start of UTF-8 `text` that has at most `most` bytes and ends with a whole character.
std::string_view utf8_prefix(std::string_view text, size_t most);

}  // namespace cellar::tools::web
