#include "protocol/reply.h"
#include "protocol/request_parser.h"
#include "tests/support/test.h"

namespace cellar::test {
namespace {

using namespace std::literals;

// Gives the parser `first` bytes and then `step` more at a time. Each request comes out as [word|word|].
std::string parse_in_pieces(std::string_view bytes, size_t first, size_t step) {
  RequestParser parser;
  std::string requests;
  for (size_t start = 0, end = first; start < bytes.size();) {
    // A connection's buffer may move between reads.
    const std::string input(bytes.substr(start, end - start));
    Arena arena;
    std::vector<std::string_view> words;
    const Result<size_t> size = input.empty() ? Result<size_t>(0) : parser.parse(input, {}, arena, words);
    if (!size) return requests.append(size.status().message());
    if (*size == 0 && end >= bytes.size()) return requests + "unfinished";
    if (*size == 0) end += step;
    start += *size;
    if (words.empty()) continue;
    requests += '[';
    for (const std::string_view word : words) requests.append(word).append("|");
    requests += ']';
  }
  return requests;
}

TEST_CASE("a request parses alike wherever it is split") {
  for (const auto& [bytes, expected] : std::initializer_list<std::pair<std::string, std::string>>{
           {"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*1\r\n$12\r\n\r\n\0*1\r\n$1\r\na\r\n"s, "[ECHO||][\r\n\0*1\r\n$1\r\na|]"s},
           {"*0\r\n*-1\r\n\r\n\nPING\n*1\r\n$1\r\na\r\n", "[PING|][a|]"},
           {" a\t\"b c\\x41\\n\" 'd\\'e\\n' \"\"\r\n", "[a|b cA\n|d'e\\n||]"},
           {"*2\r\n$1\r\na\r\n$536870912\r\nb", "unfinished"},
           {"a\r\n*1\r\n$536870913\r\n", "[a|]Protocol error: invalid bulk length"},
           {"*1\r\n$-1\r\n", "Protocol error: invalid bulk length"},
           {"*1\r\n$01\r\na\r\n", "Protocol error: invalid bulk length"},
           {"*1\r\n$001\r\na\r\n", "Protocol error: invalid bulk length"},
           {"*1\r\n$1:\r\n" + std::string(30, 'a'), "Protocol error: invalid bulk length"},
           {"*1\r\n$10/\r\n" + std::string(120, 'a'), "Protocol error: invalid bulk length"},
           {"*01\r\n$1\r\na\r\n", "Protocol error: invalid multibulk length"},
           {"*1\r\n$18446744073709551617\r\na\r\n", "Protocol error: invalid bulk length"},
           {"*\r\n", "Protocol error: invalid multibulk length"},
           {"*+1\r\n", "Protocol error: invalid multibulk length"},
           {"*2\r\n$1\r\na\r\n:1\r\n", "Protocol error: expected '$', got ':'"},
           {"a \"b\r\n", "Protocol error: unbalanced quotes in request"}}) {
    for (size_t cut = 1; cut <= bytes.size(); ++cut) {
      CAPTURE(bytes, cut);
      REQUIRE(parse_in_pieces(bytes, cut, bytes.size()) == expected);
      REQUIRE(parse_in_pieces(bytes, cut, 1) == expected);
    }
  }
}

TEST_CASE("lengths and counts of one to four digits parse alike, whole or in pieces") {
  const size_t size = GENERATE(1, 9, 10, 99, 100, 999, 1000);
  const std::string word(size, 'w');
  std::string bytes = fmt::format("*3\r\n$1\r\na\r\n${}\r\n{}\r\n$1\r\nb\r\n*{}\r\n", size, word, size);
  std::string expected = "[a|" + word + "|b|][";
  for (size_t i = 0; i < size; ++i) {
    bytes += "$1\r\nc\r\n";
    expected += "c|";
  }
  for (const size_t step : {bytes.size(), size_t{1}, size_t{50}})
    CHECK(parse_in_pieces(bytes, step, step) == expected + "]");
}

TEST_CASE("a reply takes the form of its connection's protocol") {
  const bool resp3 = GENERATE(false, true);
  Reply reply;
  reply.set_resp3(resp3);
  reply.map(1);
  reply.set(100);
  reply.push(10);
  reply.null();
  reply.null_array();
  reply.boolean(true);
  reply.verbatim("hi");
  CHECK(reply.bytes().view() == (resp3 ? "%1\r\n~100\r\n>10\r\n_\r\n_\r\n#t\r\n=6\r\ntxt:hi\r\n"
                                       : "*2\r\n*100\r\n*10\r\n$-1\r\n*-1\r\n:1\r\n$2\r\nhi\r\n"));
  reply.bytes().clear();
  reply.integer(INT64_MIN);
  reply.integer(-1);
  reply.bulk("\r\n");
  reply.simple("a\r\nb");
  reply.error(error("c\nd"));
  CHECK(reply.bytes().view() == ":-9223372036854775808\r\n:-1\r\n$2\r\n\r\n\r\n+a  b\r\n-ERR c d\r\n");
}

TEST_CASE("an integer's digits are right at every length") {
  const auto check = [](int64_t number) {
    Reply reply;
    reply.integer(number);
    REQUIRE(std::string(reply.bytes().view()) == ":" + std::to_string(number) + "\r\n");
  };
  for (int64_t power = 1; power < INT64_MAX / 10; power *= 10) {
    for (const int64_t number : {power, 10 * power - 1, -power}) check(number);
  }
  // Every group of four digits, in each place of a timestamp.
  for (int64_t group = 0; group < 10'000; ++group)
    check(1'000'000'000'000'000 + group * 1'000'100'010'001 % 9'000'000'000'000'000);
}

TEST_CASE("an array's size may be given after its elements") {
  const size_t size = GENERATE(0, 9, 10, 99, 100, 1000);
  Reply reply;
  const size_t outer = reply.open();
  const size_t inner = reply.open();
  std::string expected = "*1\r\n*" + std::to_string(size) + "\r\n";
  for (size_t i = 0; i < size; ++i) {
    reply.integer(i);
    expected += ":" + std::to_string(i) + "\r\n";
  }
  reply.close_array(inner, size);
  reply.close_array(outer, 1);
  CHECK(reply.bytes().view() == expected);
}

}  // namespace
}  // namespace cellar::test
