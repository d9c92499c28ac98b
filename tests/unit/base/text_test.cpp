#include "base/text.h"

#include "base/glob.h"
#include "base/number.h"
#include "tests/support/test.h"

namespace cellar::test {

TEST_CASE("globs match as Redis documents") {
  CHECK(glob_match("h?llo", "hallo"));
  CHECK(glob_match("h*llo", "hllo"));
  CHECK(glob_match("h[ae]llo", "hello"));
  CHECK_FALSE(glob_match("h[ae]llo", "hillo"));
  CHECK_FALSE(glob_match("h[^e]llo", "hello"));
  CHECK(glob_match("h[b-a]llo", "hbllo"));
  CHECK(glob_match("a\\*", "a*"));
  CHECK_FALSE(glob_match("a\\*", "ab"));
  CHECK(glob_match("*ab*ac", "aabxabac"));
  CHECK(glob_match("MAX*", "maxclients", true));
  CHECK_FALSE(glob_match("", "a"));
}

TEST_CASE("a glob of many stars that cannot match still ends") {
  std::string pattern;
  for (int i = 0; i < 500; ++i) pattern += "a*";
  CHECK_FALSE(glob_match(pattern + "b", std::string(5000, 'a')));
}

TEST_CASE("integers have no plus, spaces or leading zeros") {
  CHECK(parse_integer("0") == 0);
  CHECK(parse_integer("-9223372036854775808") == INT64_MIN);
  for (const char* text : {"", "+1", "01", "-0", " 1", "1 ", "1.0", "-", "9223372036854775808"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_integer(text));
  }
}

TEST_CASE("numbers compare by exact value") {
  CHECK(*parse_number("9007199254740993") > *parse_number("9007199254740992.0"));
  CHECK(*parse_number("+9007199254740993") == *parse_number("09007199254740993"));
  CHECK(*parse_number("9223372036854775807") < *parse_number("9223372036854775808"));
  CHECK(*parse_number(".5e1") == *parse_number("5."));
  for (const char* text : {"", ".", "e5", "1e", "inf", "nan", "0x10", "1e999", " 1", "+-1", "1-"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_number(text));
  }
  CHECK_FALSE(parse_number("0." + std::string(63, '1')));
}

TEST_CASE("increments follow Redis's arithmetic") {
  CHECK(must(increment(std::nullopt, 4)) == 4);
  CHECK(contains(increment("9223372036854775807", 1).status().message(), "overflow"));
  CHECK(must(increment_float("10.50", *parse_float("0.1"))) == "10.6");
  CHECK(must(increment_float("5.0e3", *parse_float("2.0e2"))) == "5200");
  CHECK(contains(increment_float("1", *parse_float("inf")).status().message(), "Infinity"));
}

TEST_CASE("printable text has no control characters and a bounded length") {
  CHECK(printable("a\r\n\x1b[0m\xff") == "a\\r\\n\\x1b[0m\\xff");
  CHECK(printable("bücher") == "bücher");
  CHECK(printable("abcdef", 3) == "abc...");
}

TEST_CASE("printable text shows each byte of invalid UTF-8 as it is") {
  CHECK(printable("\xff\x80\r\n") == R"(\xff\x80\r\n)");
  CHECK(printable("\xc0\xaf|\xed\xa0\x80|\xf4\x90\x80\x80") == R"(\xc0\xaf|\xed\xa0\x80|\xf4\x90\x80\x80)");
  CHECK(printable("üü", 3) == R"(ü\xc3...)");
  for (int byte = 0x80; byte <= 0xff; ++byte) {
    CHECK(printable(std::string{'<', static_cast<char>(byte)} + "row>") == fmt::format("<\\x{:02x}row>", byte));
  }
}

TEST_CASE("a byte that is not UTF-8 is found wherever it is among ASCII") {
  for (size_t at = 0; at < 20; ++at) {
    CAPTURE(at);
    CHECK(is_utf8(std::string(20, 'a').insert(at, "é")));
    CHECK(!is_utf8(std::string(20, 'a').insert(at, "\xE9")));
  }
}

}  // namespace cellar::test
