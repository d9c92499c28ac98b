#include <brotli/encode.h>

#include <filesystem>

#include "base/text.h"
#include "tests/support/random.h"
#include "tests/system/web/fixture.h"
#include "tools/web/crawl/address.h"
#include "tools/web/crawl/fetcher.h"
#include "tools/web/ingest/warc.h"
#include "tools/web/page/charset.h"
#include "tools/web/page/outline.h"
#include "tools/web/page/page.h"

namespace cellar::test {
namespace {

using namespace tools::web;
using Pairs = std::vector<std::pair<std::string, std::string>>;

Page page_of(const std::string& response) {
  return Page::from(must(Url::parse("http://a.com/dir/page")), 1, Response::parse(response, 1 << 20));
}

Words links_of(const std::string& response) {
  Words links;
  for (const Link& link : page_of(response).links) links.push_back(link.target.text + "=" + link.text);
  return links;
}

// All that a crawl takes from a page.
Words facts_of(const std::string& page) {
  const Document document = must(Document::parse(page));
  Words facts{document.title, document.base.value_or("no base"), document.wishes.noindex ? "noindex" : "index"};
  for (const Link& link : document.links(must(Url::parse("http://a.com/")))) {
    facts.push_back(link.target.text + "=" + link.text);
  }
  return facts;
}

TEST_CASE("references resolve as RFC 3986's examples and browsers do") {
  const Url base = must(Url::parse("http://a/b/c/d;p?q"));
  for (const auto& [reference, expected] : Pairs{{"g", "http://a/b/c/g"},
                                                 {"g/", "http://a/b/c/g/"},
                                                 {"/g", "http://a/g"},
                                                 {"//g", "http://g/"},
                                                 {"?y", "http://a/b/c/d;p?y"},
                                                 {"#s", "http://a/b/c/d;p?q"},
                                                 {"g?y/../x#s", "http://a/b/c/g?y/../x"},
                                                 {"..", "http://a/b/"},
                                                 {"../../../g", "http://a/g"},
                                                 {"http:g", "http://a/b/c/g"},
                                                 {" HTTPS://u:p@B:443/x y\n", "https://b/x%20y"},
                                                 {"\\g", "http://a/g"},
                                                 {"mailto:x@a", "none"},
                                                 {"java\nscript:x", "none"},
                                                 {"file:///x", "none"},
                                                 {"ftp://a/", "none"},
                                                 {"tel:123", "none"},
                                                 {std::string(kLongestUrl, 'x'), "none"}}) {
    CAPTURE(reference);
    CHECK(base.resolve(reference).value_or(Url{"none"}).text == expected);
  }
}

TEST_CASE("a public page may not lead to a private or link-local address") {
  for (const char* address : {"8.8.8.8", "172.32.0.1", "100.128.0.1", "2001:4860::1", "::ffff:8.8.8.8"}) {
    CAPTURE(address);
    CHECK(may_follow(Zone::kPublic, address));
  }
  for (const char* address :
       {"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.31.255.255", "192.168.0.1", "100.64.0.1", "224.0.0.1", "::1",
        "::", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"}) {
    CAPTURE(address);
    CHECK_FALSE(may_follow(Zone::kPublic, address));
    CHECK(may_follow(Zone::kPrivate, address));
  }
  for (const char* address : {"169.254.1.1", "fe80::1", "fe80::1%eth0", "::ffff:169.254.1.1", ""}) {
    CAPTURE(address);
    CHECK_FALSE(may_follow(Zone::kPrivate, address));
    CHECK(may_follow(Zone::kLinkLocal, address));
  }
}

TEST_CASE("a fetch that a public page led to stops before it connects to loopback") {
  WebServer site;
  const Url url = must(Url::parse(fmt::format("127.0.0.1:{}", site.port())));
  Fetcher fetcher({}, "", std::chrono::seconds(60));
  const auto fetch_from = [&](Zone zone) {
    fetcher.start(1, {url, {}, zone, 1000});
    std::vector<Fetcher::Outcome> outcomes;
    while (outcomes.empty()) outcomes = fetcher.collect(std::chrono::milliseconds(100));
    return std::move(outcomes.front());
  };
  CHECK(contains(fetch_from(Zone::kPublic).response.status().message(), "internal address 127.0.0.1"));
  CHECK(site.visits().empty());
  CHECK(fetch_from(Zone::kPrivate).zone == Zone::kPrivate);
  // Nor may it use the connection that is now open.
  CHECK(fetch_from(Zone::kPublic).refused);
  CHECK(site.visits().size() == 1);
}

TEST_CASE("in robots.txt the longest rule decides, and allowing wins a tie") {
  const Robots robots(
      "\xEF\xBB\xBFuser-agent: * # all\r\nDisallow: /a\rAllow: /a/b\nDISALLOW : /*.gif$\nDisallow: /tie\nAllow: /tie\n"
      "Disallow:\nDisallow: /%7euser/ツ\nDisallow: /x%2Fy\nDisallow: /star%2A\nDisallow: /*?*sort=\nDisallow: /robots");
  for (const char* target : {"/", "/A", "/a/b/c", "/p.gif?x", "/tie", "/x/y", "/stars", "/sort=", "/robots.txt"}) {
    CAPTURE(target);
    CHECK(robots.allows(target));
  }
  for (const char* target : {"/a", "/about", "/p.gif.gif", "/~user/%E3%83%84", "/x%2Fy", "/star*", "/l?a&sort=1"}) {
    CAPTURE(target);
    CHECK_FALSE(robots.allows(target));
  }
}

TEST_CASE("in robots.txt a query matches with or without its percent escapes") {
  const Robots robots(
      "User-agent: *\nDisallow: /foo?baz=https://foo.bar\nDisallow: /b?u=a%2Fb\nDisallow: /*c%2Fd\n"
      "Disallow: /*to=http://\nDisallow: /e?f&g");
  for (const char* target : {"/foo?baz=https://foo.bar", "/foo?baz=https%3A%2F%2Ffoo.bar", "/b?u=a/b", "/b?u=a%2fb",
                             "/x?c%2Fd", "/x?to=http%3A%2F%2Fy"}) {
    CAPTURE(target);
    CHECK_FALSE(robots.allows(target));
  }
  CHECK(robots.allows("/foo%3Fbaz=https://foo.bar"));
  CHECK(robots.allows("/e?f%26g"));
}

TEST_CASE("the groups that name this crawler are merged, and replace the general one") {
  const Robots robots(
      "Disallow: /early\nUser-agent: *\nDisallow: /\nUser-agent: other\nUser-agent: Cellar\nDisallow: /a\n"
      "User-agent: cellarbot\nDisallow: /b\nUser-agent: cellar\nSitemap: /s\nDisallow: /c");
  CHECK(robots.allows("/early"));
  CHECK(robots.allows("/b"));
  CHECK_FALSE(robots.allows("/a"));
  CHECK_FALSE(robots.allows("/c"));
  CHECK(Robots("User-agent: *\nDisallow: /\nUser-agent: cellar\n").allows("/a"));
}

TEST_CASE("a character set comes from the mark, the header, the page or the bytes, in that order") {
  const auto text = [](const std::string& bytes, const char* type) {
    return must(Document::parse(to_utf8(bytes, detect_charset(bytes, type)))).text;
  };
  CHECK(text("\xEF\xBB\xBF\xC3\xA9", "text/html; charset=koi8-r") == "é");
  CHECK(text(std::string("\xFF\xFE\xE9\0", 4), "") == "é");
  CHECK(text("<meta charset=utf-8>\xC4\xC1", "text/html; Charset=\"KOI8-R\"") == "да");
  CHECK(text("<!-- <meta charset=koi8-r> --><META CHARSET='EUC-KR'>\xBC\xAD\xB9\xF6", "text/html;charset=x") == "서버");
  CHECK(text("<meta charset=latin1>\x80", "") == "€");
  CHECK(text("<meta charset=utf-16>\xC3\xA9", "") == "é");
  CHECK(text("<?xml version='1.0' encoding='KOI8-R'?><p>\xC4\xC1", "") == "да");
  CHECK(text("<meta name=description content='on charset=koi8-r'>\xC3\xA9", "") == "é");
  CHECK(text("caf\xE9", "") == "café");
}

TEST_CASE("a character set's label means what it does in a browser") {
  const auto text = [](const std::string& bytes, const std::string& label) {
    return to_utf8(bytes, detect_charset(bytes, "text/html; charset=" + label));
  };
  for (const char* label : {"unicode", "utf-16", "UCS-2"}) CHECK(text(std::string("\xE9\0", 2), label) == "é");
  CHECK(text("<meta charset=unicode>\xC3\xA9", "") == "<meta charset=unicode>é");
  for (const char* label : {"gbk", "gb2312", "chinese"}) CHECK(text("\xD6\xD0\x95\x32\x82\x36\x80", label) == "中𠀀€");
  CHECK(text("\xA4\xA4\x87\x40\xA3\xE1", "big5") == "中䏰€");
  CHECK(text("\x80", "iso_8859-1:1987") == "€");
  CHECK(text("\x80\xA1", "iso-8859-11") == "€ก");
  CHECK(text("\xAA", "iso-8859-16") == "Ș");
  CHECK(text("+ADw-", "utf-7") == "+ADw-");
  CHECK(text("<a>", "iso-2022-kr") == "\uFFFD");
  CHECK(text("\xC3\xA9\xE2\x82", "") == "é\uFFFD");
  // Each that has a converter of its own keeps ASCII, and can encode a query.
  for (const std::string_view name : cellar::split(
           "ibm866 l2 l3 l4 cyrillic arabic greek hebrew logical l6 iso885913 iso885914 l9 koi8 koi8-u mac tis-620 "
           "cp1250 cp1251 cp1253 l5 cp1255 cp1256 cp1257 cp1258 x-mac-ukrainian gb18030 euc-jp csiso2022jp sjis korean",
           " ")) {
    CAPTURE(name);
    const std::string charset = detect_charset("", fmt::format("charset={}", name));
    CHECK(charset != "utf-8");
    CHECK(to_utf8("a", charset) == "a");
    CHECK(query_in_charset("a😀", charset).starts_with('a'));
  }
}

TEST_CASE("a link's query is in its page's character set, and its path in UTF-8") {
  const auto link = [](const std::string& label, const std::string& href) {
    return links_of(html("<meta charset=" + label + "><a href='" + href + "'></a>")).at(0);
  };
  CHECK(link("cp1251", "/\xF7?\xF7&#x4E2D;%41#\xF7") == "http://a.com/%D1%87?%F7%26%2320013%3BA=");
  CHECK(link("gb2312", "/?\xD6\xD0&#x20000;") == "http://a.com/?%D6%D0%26%23131072%3B=");
  CHECK(link("iso-2022-jp", "/?&#xFF11;") == "http://a.com/?%1B$B%231%1B(B=");
  CHECK(link("iso-8859-16", "/?\xAA&#x4E2D;") == "http://a.com/?%AA%26%2320013%3B=");
  CHECK(link("utf-16", "/?&#xE9;") == "http://a.com/?%C3%A9=");
}

TEST_CASE("in XHTML any element may close itself, and CDATA is text") {
  const std::string page =
      "<title><![CDATA[a<b&c]]></title><script/><textarea/><a href='1'/>x<br/><a href='2'>y<!-- <a href='3'> --></a>";
  const std::string response = http(200, "Content-Type: application/xhtml+xml\r\n", page);
  CHECK(page_of(response).title == "a<b&c");
  CHECK(links_of(response) == Words{"http://a.com/dir/1=", "http://a.com/dir/2=y"});
  CHECK(links_of(html(page)).empty());
}

TEST_CASE("a page's text is what a reader sees") {
  const Document document = must(Document::parse(
      "<html lang=pt-BR><title> A\n&amp; B </title><style>x{}</style><p>one<p><b>t</b>wo&nbsp;<script>no</script>3"));
  CHECK(document.title == "A & B");
  CHECK(document.text == "one two 3");
  CHECK(document.language == "pt");
}

TEST_CASE("links honour base and nofollow, and those to one page are joined") {
  CHECK(links_of(html("<a href=x>One</a><base href=/b/><a href='x#p'><img alt=Two></a><a href=./x>One</a>"
                      "<a href=y rel='ugc NoFollow'>no</a><a href=/dir/page>self</a><iframe src=f></iframe>")) ==
        Words{"http://a.com/b/x=One | Two", "http://a.com/b/f="});
  CHECK(links_of(html("<meta http-equiv=Refresh content=\"0; URL='n'\">")) == Words{"http://a.com/dir/n="});
  CHECK(links_of(html("<meta name=robots content='index, nofollow'><a href=x>x</a>")).empty());
  CHECK(links_of(html("<a href=x>x</a>", "X-Robots-Tag: nofollow\r\n")).empty());
  CHECK(links_of(html("<a href=x>x</a>", "X-Robots-Tag: Cellar: nofollow\r\n")).empty());
  CHECK(links_of(html("<a href=x>x</a>", "X-Robots-Tag: max-snippet: 5, nofollow\r\n")).empty());
  CHECK(links_of(html("<a href=x>x</a>", "X-Robots-Tag: otherbot: noindex, nofollow\r\n")).size() == 1);
}

TEST_CASE("an outline drops what a crawl does not read") {
  CHECK(outline_of("<p class='a>b'>text<!-- <a> --><script>x<y</script><svg><path d=\"M\"/></svg><A href=x>a <b id=c>b"
                   "</b></A>more") == "<p><script></script><svg></svg><A href=x>a <b>b</b></A>");
}

TEST_CASE("an outline has the title and links that the parser finds in the whole page") {
  const auto pieces = cellar::split(
      "<p>|</p>|<div title='<a href=q>'>|</div>|<b x=\"'\">|</b>|<br/>|<i =\">|<i a=b/>|<u a = '>'>|word|<|>|&amp;|"
      "<a href=1>|<A HREF='2'>|</a>|</a x='>'>|<img alt=alt>|<area href=3>|<base href=/b/>|<!--|-->|--!>|<!-->|<?x|</|"
      "<!doctype html>|<script>|</script>|</SCRIPT >|</scripts>|<script/>|<style>|</style>|<title>|</title>|<xmp>|"
      "</xmp>|<textarea>|</textarea>|<iframe src=4>|</iframe>|<meta name=robots content=noindex>|<![CDATA[|]]>",
      "|");
  const uint64_t its_seed = seed(7);
  CAPTURE(its_seed);
  Random random(its_seed);
  for (int round = 0; round < 3000; ++round) {
    std::string page;
    for (int i = 0; i < 14; ++i) page += pieces[random.below(pieces.size())];
    CAPTURE(page);
    REQUIRE(facts_of(outline_of(page)) == facts_of(page));
  }

  const auto manual = installed_manual("sqlite3");
  if (!manual) return;
  for (const auto& file : std::filesystem::directory_iterator(*manual)) {
    if (!file.path().filename().string().starts_with("lang_")) continue;
    CAPTURE(file.path());
    const std::string page = read_file(file.path());
    CHECK(facts_of(outline_of(page)) == facts_of(page));
  }
}

TEST_CASE("a page's links are limited in number and in bytes") {
  std::string links;
  for (int i = 0; i < 50'010; ++i) links += fmt::format("<a href={}></a>", i);
  CHECK(page_of(html(links)).links.size() == 50'000);
  const size_t under_long_base = page_of(html("<base href=/" + std::string(4000, 'x') + "/>" + links)).links.size();
  CHECK(under_long_base > 4000);
  CHECK(under_long_base < 4200);
}

TEST_CASE("markup that would be costly is refused, and markup that is merely sloppy is not") {
  CHECK(contains(page_of(html(repeated("<div></span>", 50000))).failure, "nest more than 2048"));
  std::string formatting;  // every later paragraph reopens all of these
  for (int i = 0; i < 1000; ++i) formatting += fmt::format("<b id={}>", i);
  CHECK(contains(Document::parse("<p>" + formatting + repeated("<p>x", 5000)).status().message(), "time or memory"));
  CHECK(page_of(html("<table>" + repeated("<tr><td><font>x<br>", 3000))).kind == Page::Kind::kHtml);
}

TEST_CASE("an archived body is freed of chunks and compression, within the limit") {
  const std::string packed = gzipped("<p>hello");
  const std::string chunks =
      fmt::format("3;x=y\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\n", packed.substr(0, 3), packed.size() - 3, packed.substr(3));
  const std::string both = "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n";
  CHECK(page_of("HTTP/1.1 100 Continue\r\n\r\n" + html(chunks, both)).html == "<p>hello");
  CHECK(page_of(html("<p>hello", both)).html == "<p>hello");
  CHECK(page_of(html(packed.substr(10), "Content-Encoding: deflate\r\n")).html == "<p>hello");
  CHECK(page_of(html(chunks.substr(0, 20), both)).is_partial);
  CHECK(page_of(html(packed.substr(0, 14), "Content-Encoding: gzip\r\n")).is_partial);
  CHECK(
      contains(page_of(html(gzipped(std::string(2 << 20, 'x')), "Content-Encoding: gzip\r\n")).failure, "--max-size"));
}

TEST_CASE("an archived body may be Brotli or zstd") {
  const auto brotli = [](const std::string& plain) {
    std::string packed(BrotliEncoderMaxCompressedSize(plain.size()), '\0');
    size_t size = packed.size();
    BrotliEncoderCompress(2, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_TEXT, plain.size(),
                          reinterpret_cast<const uint8_t*>(plain.data()), &size,
                          reinterpret_cast<uint8_t*>(packed.data()));
    return packed.substr(0, size);
  };
  const std::string body = "<title>T</title>" + repeated("word ", 50000);
  for (const std::string coding : {"br", "zstd"}) {
    CAPTURE(coding);
    const auto pack = [&](const std::string& plain) {
      return coding == "br" ? brotli(plain) : run({"zstd", "-c"}, plain).out;
    };
    const std::string header = "Content-Encoding: " + coding + "\r\n";
    const std::string packed = pack(body);
    for (const std::string& served : {packed, body}) {
      const Page page = page_of(html(served, header));
      CHECK((page.html == body && !page.is_partial));
    }
    CHECK(page_of(html(packed.substr(0, packed.size() - 2), header)).is_partial);
    CHECK_THAT(page_of(html(pack(std::string(2 << 20, 'x')), header)).failure, says("--max-size"));
  }
}

TEST_CASE("times are read from WARC-Date and Retry-After") {
  CHECK(must(parse_warc_date("2001-09-09T01:46:40.25Z")) == 1'000'000'000'250'000);
  CHECK_FALSE(parse_warc_date("yesterday"));
  for (const auto& [header, seconds] : std::map<std::string, int>{{"120", 120},
                                                                  {"1.5", 2},
                                                                  {"99999999999999999999", 86400},
                                                                  {"soon", 0},
                                                                  {"Sun, 06 Nov 1994 08:49:37 GMT", 0},
                                                                  {"Fri, 31 Dec 2094 23:59:59 GMT", 86400}}) {
    CHECK(retry_after(must(Response::parse(http(503, "Retry-After: " + header + "\r\n"), 1))).count() == seconds);
  }
}

}  // namespace
}  // namespace cellar::test
