#include "engine/keys/url_key.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/test.h"

namespace cellar::test {
namespace {

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

void check_round_trip(const std::string& key) { CHECK(must(url_key(must(key_url(key)))) == key); }

void check_keys(Cases cases) {
  for (const auto& [url, key] : cases) {
    CAPTURE(url);
    CHECK(must(url_key(url)) == key);
    check_round_trip(key);
  }
}

void check_refusals(Result<std::string> (*convert)(std::string_view), Cases cases) {
  for (const auto& [input, cause] : cases) {
    const auto result = convert(input);
    CAPTURE(input, cause, result.status().message());
    CHECK(contains(result.status().message(), cause));
  }
}

TEST_CASE("the spellings of one page share a key") {
  for (const char* url : {"www.cnn.com", "HTTP://WWW.CNN.COM:80", "https://www.cnn.com.:443/?#top", "//www.cnn.com:/",
                          "http:www.cnn.com", "https:///\\www.cnn.com\\", "http://a@b:c@www.cnn.com/x/..",
                          " \x01www.c\tnn.com\r\n", "www.%63nn%2Ecom", "ｗｗｗ。cnn．com", "www.c\u00adnn.com"}) {
    check_keys({{url, "com.cnn.www"}});
  }
}

TEST_CASE("a name's labels are reversed, even those that are numbers") {
  check_keys({{"1.2.3.example", "example.3.2.1"},
              {"0x7f.example:0", "example.0x7f:0"},
              {"localhost:0065535", "localhost:65535"},
              {"https://http:8080", "http:8080"},
              {"-a_.b--c.org", "org.b--c.-a_"}});
}

TEST_CASE("international names are punycoded without transitional mappings") {
  check_keys({{"BÜCHER.de", "de.xn--bcher-kva"},
              {"bu\u0308cher.de", "de.xn--bcher-kva"},
              {"b%C3%BCcher.de", "de.xn--bcher-kva"},
              {"XN--BCHER-KVA.de", "de.xn--bcher-kva"},
              {"faß.de", "de.xn--fa-hia"},
              {"FAẞ.de", "de.xn--fa-hia"},
              {"βόλος.com", "com.xn--nxasmm1c"},
              {"☃.net", "net.xn--n3h"},
              {"r3---a_b.bücher.de", "de.xn--bcher-kva.r3---a_b"},
              {"ａ＿ｂ.com", "com.a_b"}});
}

TEST_CASE("an IP address takes the form that browsers give it") {
  check_keys({{"192.0.2.1.", "192.0.2.1"},
              {"0300.0.0x2.01", "192.0.2.1"},
              {"3221225985", "192.0.2.1"},
              {"192.513", "192.0.2.1"},
              {"0X.0", "0.0.0.0"},
              {"１９２.0.2.1", "192.0.2.1"},
              {"4294967295", "255.255.255.255"},
              {"[0:0:0:0:0:0:0:0]", "[::]"},
              {"[1:0:0:2:0:0:0:3]:81", "[1:0:0:2::3]:81"},
              {"[1:0:0:2:3:0:0:4]", "[1::2:3:0:0:4]"},
              {"[1:2:3:4:5:6:7::]", "[1:2:3:4:5:6:7:0]"},
              {"[00AB:0::]:443", "[ab::]"},
              {"[::192.0.2.1]", "[::c000:201]"}});
}

TEST_CASE("paths and queries have one spelling") {
  check_keys({{"a.b/../../x", "b.a/x"},
              {"a.b/x/y/.", "b.a/x/y/"},
              {"a.b/x/y/.%2E", "b.a/x/"},
              {"a.b/x//../y", "b.a/x/y"},
              {"a.b/...", "b.a/..."},
              {"a.b//", "b.a//"},
              {"a.b/%41%2f%3f%21!", "b.a/A%2F%3F%21!"},
              {"a.b/%%32e/%4/%-1", "b.a/%252e/%254/%25-1"},
              {"a.b/x\\y'?/../\\'?", "b.a/x/y'?/../%5C%27?"},
              {"a.b#x?y", "b.a"},
              {std::string("a.b/\0\xff", 6), "b.a/%00%FF"}});
}

TEST_CASE("names and keys may reach their limits but not pass them") {
  const std::string label(63, 'a');
  const std::string three = label + "." + label + "." + label;
  check_keys({{three + "." + std::string(61, 'b') + ".", std::string(61, 'b') + "." + three},
              {"a/" + std::string(32765, 'x'), "a/" + std::string(32765, 'x')}});
  check_refusals(url_key, {{label + "a.com", "63 bytes"},
                           {three + "." + std::string(62, 'b'), "253 bytes"},
                           {"a/" + std::string(32766, 'x'), "32767 bytes"}});
}

TEST_CASE("a refused URL is told why") {
  check_refusals(url_key, {{"file:///etc/hosts", "scheme is 'file'"},
                           {"bob@cnn.com", "email"},
                           {"/a/b", "no host"},
                           {"http://bob@/", "no host"},
                           {"cnn.com..", "empty label"},
                           {"a b.com", "contains ' '"},
                           {"a%2Fb.com", "contains '/'"},
                           {"ü%00x.de", "zero byte"},
                           {"\xff.de", "international"},
                           {"a\u200db.de", "international"},
                           {"http://cnn.com:8o", "port"},
                           {"http://cnn.com:-1", "port"},
                           {"1.2.3.256", "IPv4"},
                           {"256.1", "IPv4"},
                           {"1.2.3.4.5", "IPv4"},
                           {"1..2", "IPv4"},
                           {"1.09", "IPv4"},
                           {"4294967296", "IPv4"},
                           {"cnn.0x", "IPv4"},
                           {"[", "IPv6"},
                           {"[::1]x", "IPv6"},
                           {"[1::2::3]", "IPv6"},
                           {"[1:2:3:4::5:6:7:8]", "IPv6"},
                           {"[::01.2.3.4]", "IPv6"},
                           {"[fe80::1%25eth0]", "IPv6"}});
}

TEST_CASE("only a key that a URL could have given turns into a URL") {
  CHECK(must(key_url("com.cnn:8080/?q")) == "https://cnn.com:8080/?q");
  for (const char* text : {"", "com.CNN", "com.cnn/", "com.cnn:80", "com.cnn?q", "com.cnn/a#b", "com.cnn/%7E",
                           "com.cnn/a/../b", "1.cnn", "com.cnn/a b", "[0::1]", "https://cnn.com/", ".com.cnn"}) {
    check_refusals(key_url, {{text, "not the key of any URL"}});
  }
}

TEST_CASE("a host alone has a key, but not with a port or a path") {
  CHECK(must(host_key(" WWW.Bücher.de. ")) == "de.xn--bcher-kva.www");
  CHECK(must(host_key("[0::1]")) == "[::1]");
  check_refusals(host_key, {{"cnn.com:80", "port"}, {"[::1]:81", "port"}, {"cnn.com/", "path"}, {"", "no host"}});
}

TEST_CASE("the reference examples of URL keys hold") {
  const auto path = shared_data("url-keys.json");
  if (!path) return;
  const auto examples = nlohmann::json::parse(read_file(*path));
  REQUIRE(!examples.empty());
  for (const auto& example : examples) {
    const std::string input = example["input"];
    if (example["key"].is_null()) {
      check_refusals(url_key, {{input, "invalid URL"}});
      continue;
    }
    const std::string key = example["key"];
    check_keys({{input, key}});
    CHECK(must(key_url(key)) == example["url"].get<std::string>());
  }
}

TEST_CASE("real URLs' keys survive the trip to a URL and back") {
  const auto path = shared_data("urls.txt");
  if (!path) return;
  std::istringstream lines(read_file(*path));
  size_t urls = 0;
  size_t keys = 0;
  for (std::string url; std::getline(lines, url); ++urls) {
    const auto key = url_key(url);
    if (!key) continue;
    check_round_trip(*key);
    ++keys;
  }
  // A few lines, as found in the wild, are not URLs at all.
  CHECK(keys > urls * 99 / 100);
}

}  // namespace
}  // namespace cellar::test
