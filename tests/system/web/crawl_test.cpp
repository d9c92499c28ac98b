#include <csignal>
#include <filesystem>
#include <set>

#include "tests/support/certificates.h"
#include "tests/system/web/fixture.h"

namespace cellar::test {
namespace {

using namespace std::chrono_literals;

std::string redirect(const std::string& location) { return http(301, "Location: " + location + "\r\n"); }

// a.com/0 links to a.com/1, and so on.
void serve_chain(WebServer& sites, int length) {
  for (int i = 0; i < length; ++i) {
    sites.page(fmt::format("a.com/{}", i), i + 1 < length ? fmt::format("<a href={}>next</a>", i + 1) : "<p>end");
  }
}

TEST_CASE_METHOD(Web, "three sites give the anchors and ranks of the Webtable example") {
  sites.page("si.com/", "<a href='http://www.cnn.com/'>CNN</a>");
  sites.page("microsoft.com/", "<a href='http://www.cnn.com'>CNN News</a> <a href='//si.com'>Sports Illustrated</a>");
  sites.page("www.cnn.com/", "<title>Breaking</title>");
  crawl({"microsoft.com", "--follow-hosts", "si.com,*.cnn.com"});
  CHECK(family("com.cnn.www", "anchor") == Words{"anchor:microsoft.com=CNN News", "anchor:si.com=CNN"});
  CHECK(family("com.si", "link") == Words{"link:com.cnn.www=http://www.cnn.com/"});
  CHECK(value("com.cnn.www", "contents:html") == "<title>Breaking</title>");
  CHECK(value("com.cnn.www", "meta:title") == "Breaking");
  CHECK(value("com.cnn.www", "meta:status") == "200");
  CHECK(value("com.cnn.www", "meta:url") == "http://www.cnn.com/");
  CHECK(client("CKEY BUCKET web com.cnn.www") == client("CKEY BUCKET web com.cnn.money/markets"));
  CHECK(client("CTABLE LIST") == R"(["web"])");

  tool("rank");
  CHECK(std::stod(value("com.cnn.www", "meta:rank")) == Approx(0.520869).epsilon(0).margin(5e-7));
  CHECK(std::stod(value("com.si", "meta:rank")) == Approx(0.281551).epsilon(0).margin(5e-7));
  CHECK(std::stod(value("com.microsoft", "meta:rank")) == Approx(0.197580).epsilon(0).margin(5e-7));
  CHECK(client("CSCAN web BY meta:rank REV KEYSONLY") == R"(["0", ["com.cnn.www", "com.si", "com.microsoft"]])");
}

TEST_CASE_METHOD(Web, "fetching again adds a version only for a change, and removes the anchors of links that went") {
  sites.page("a.com/", "<a href='//b.com'>B</a><a href='//c.com'>C</a>");
  crawl({"a.com"});
  crawl({"a.com"});
  CHECK(sites.take_addresses() == Words{"a.com/", "a.com/"});
  CHECK(client.call(split("CGET web com.a contents:html VERSIONS ALL")).elements.size() == 1);
  CHECK(family("com.b", "anchor") == Words{"anchor:a.com=B"});

  sites.serve("a.com/", {html("<a href='//c.com'>See</a>"), http(500), http(404)});
  crawl({"a.com"});
  CHECK(client.call(split("CGET web com.a contents:html VERSIONS ALL")).elements.size() == 2);
  CHECK(client("CGET web com.b") == "[]");
  CHECK(run(crawl_command({"a.com"})).status == 1);
  CHECK(family("com.c", "anchor") == Words{"anchor:a.com=See"});
  crawl({"a.com"});
  CHECK(client("CGET web com.c") == "[]");
  CHECK(value("com.a", "meta:status") == "404");
}

TEST_CASE_METHOD(Web, "a page is asked for conditionally, and the crawl goes on through one that is unchanged") {
  const std::string date = "Sun, 06 Nov 1994 08:49:37 GMT\r\n";
  sites.serve("a.com/", {html("<a href=x>x</a>", "ETag: \"v1\"\r\nLast-Modified: " + date), http(304)});
  sites.page("a.com/x", "<p>x");
  crawl({"a.com"});
  sites.take_addresses();
  CHECK(contains(crawl({"a.com"}), "1 page, 1 unchanged"));
  CHECK(contains(sites.visits().at(1).head, "If-None-Match: \"v1\"\r\n"));
  CHECK(contains(sites.visits().at(1).head, "If-Modified-Since: " + date));
  CHECK(sites.take_addresses() == Words{"a.com/", "a.com/x"});
  CHECK(value("com.a", "meta:status") == "200");
}

TEST_CASE_METHOD(Web, "robots.txt binds when it is there, through a redirect, and when it cannot be had") {
  sites.serve("a.com/robots.txt", {redirect("http://b.com/robots.txt")});
  sites.serve("b.com/robots.txt", {http(200, "", "User-agent: *\nDisallow: /private")});
  sites.page("a.com/", "<a href=private>p</a><a href=open>o</a>");
  sites.serve("down.com/robots.txt", {http(500)});
  CHECK(contains(crawl({"a.com", "down.com"}), "1 failed, 1 forbidden"));
  CHECK(sites.take_addresses() == Words{"a.com/", "a.com/open"});
}

TEST_CASE_METHOD(Web, "redirects are followed within the crawl's hosts and schemes, and pass on their anchors") {
  sites.page("a.com/", "<a href=old>quokka</a><a href=away>1</a><a href=loop>2</a><a href=ftp>3</a>");
  sites.serve("a.com/old", {redirect("/new")});
  sites.page("a.com/new", "<p>marsupial");
  sites.serve("a.com/away", {redirect("http://b.com/")});
  sites.serve("a.com/loop", {redirect("loop")});
  sites.serve("a.com/ftp", {redirect("ftp://a.com/")});
  CHECK(contains(crawl({"a.com", "--depth", "1"}), "more than 10 redirects"));
  const Words asked = sites.take_addresses();
  CHECK(std::set(asked.begin(), asked.end()).size() == 6);
  CHECK(value("com.a/old", "meta:redirect") == "com.a/new");
  CHECK(family("com.a/ftp", "link").empty());
  tool("rank");
  CHECK(search({"quokka", "marsupial"}) == Words{"http://a.com/new"});
}

TEST_CASE_METHOD(Web, "a starting URL that redirects to its www is followed, also by a crawl that resumes") {
  sites.serve("a.com/", {redirect("http://www.a.com/")});
  sites.page("www.a.com/", "<a href=x>x</a><a href=//shop.a.com>shop</a>");
  sites.page("b.com/", "<a href=//www.b.com>a link is not enough</a>");
  crawl({"a.com", "--max-pages", "1"});
  crawl({"a.com"});
  crawl({"b.com"});
  CHECK(sites.take_addresses() == Words{"a.com/", "b.com/", "www.a.com/", "www.a.com/x"});
}

TEST_CASE_METHOD(Web, "a crawl keeps to its depth, and goes on from where --max-pages stopped it") {
  serve_chain(sites, 4);
  crawl({"a.com/0", "--depth", "1"});
  CHECK(sites.take_addresses() == Words{"a.com/0", "a.com/1"});
  crawl({"a.com/0", "--max-pages", "3"});
  CHECK(sites.take_addresses() == Words{"a.com/0", "a.com/1", "a.com/2"});
  crawl({"a.com/0", "--max-pages", "2", "--restart"});
  CHECK(sites.take_addresses() == Words{"a.com/0", "a.com/1"});
  crawl({"a.com/0"});
  CHECK(sites.take_addresses() == Words{"a.com/2", "a.com/3"});
}

TEST_CASE_METHOD(Web, "a crawl that is interrupted or killed resumes with the page that it was fetching") {
  serve_chain(sites, 3);
  sites.serve("a.com/1", {"", html("<a href=2>next</a>")});
  Process first(crawl_command({"a.com/0"}));
  REQUIRE(eventually([&] { return sites.visits().size() == 3; }));
  first.signal(GENERATE(SIGINT, SIGKILL));
  CHECK(first.wait() != 0);
  sites.take_addresses();
  crawl({"a.com/0"});
  CHECK(sites.take_addresses() == Words{"a.com/1", "a.com/2"});
}

TEST_CASE_METHOD(Web, "a crawl that finds the server full says so, and goes on once there is room") {
  serve_chain(sites, 3);
  crawl({"a.com/0", "--max-pages", "1"});
  REQUIRE(client("CONFIG SET maxmemory 1") == "+OK");
  const Finished refused = run(crawl_command({"a.com/0"}));
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "OOM"));
  client("CONFIG SET maxmemory 0");
  CHECK(contains(crawl({"a.com/0"}), "2 pages"));
}

TEST_CASE_METHOD(Web, "two crawlers share the pages and the delay, and a stalled host holds up no other") {
  serve_chain(sites, 8);
  sites.serve("slow.com/", {""});
  const Words command = crawl_command({"a.com/0", "slow.com"}, "0.05");
  Process first(command);
  Process second(command);
  REQUIRE(eventually(
      [&] { return value("com.a/7", "meta:status") == "200" && contains(first.err() + second.err(), "Continuing"); }));
  std::vector<WebServer::Visit> visits = sites.visits();
  std::erase_if(visits, [](const auto& visit) { return !visit.address.starts_with("a.com"); });
  for (size_t i = 1; i < visits.size(); ++i) CHECK(visits[i].time - visits[i - 1].time >= 50ms);
  CHECK(sites.take_addresses().size() == 9);
}

TEST_CASE_METHOD(Web, "Retry-After is waited out, even one that cannot be read, and the page is tried again") {
  sites.serve("a.com/",
              {http(429, GENERATE("Retry-After: 1\r\n", "Retry-After: soon\r\n")), html("<title>at last</title>")});
  crawl({"a.com"});
  const auto visits = sites.visits();
  CHECK(visits.at(2).time - visits.at(1).time >= 1s);
  CHECK(value("com.a", "meta:title") == "at last");
}

TEST_CASE_METHOD(Web, "a page past a limit of size, nesting or time is reported, and the crawl goes on") {
  sites.page("a.com/", "<a href=big>1</a><a href=deep>2</a><a href=slow>3</a><a href=video>4</a><a href=zipped>5</a>");
  sites.serve("a.com/big", {html(gzipped(std::string(1 << 20, 'x')), "Content-Encoding: gzip\r\n")});
  sites.page("a.com/deep", repeated("<div>", 5000));
  sites.serve("a.com/slow", {""});
  sites.serve("a.com/video", {http(200, "Content-Type: video/mp4\r\n", std::string(1 << 20, 'x'))});
  sites.serve("a.com/zipped", {html(gzipped("<title>small</title>"), "Content-Encoding: gzip\r\n")});
  CHECK(contains(crawl({"a.com", "--max-size", "100000", "--timeout", "2"}), "1 other response, 3 failed"));
  CHECK(contains(value("com.a/big", "meta:error"), "--max-size"));
  CHECK(contains(value("com.a/deep", "meta:error"), "nest"));
  CHECK(contains(value("com.a/slow", "meta:error"), "--timeout"));
  CHECK(value("com.a/video", "contents:html") == "nil");
  CHECK(value("com.a/zipped", "meta:title") == "small");
}

TEST_CASE_METHOD(Web, "an https site is crawled only if its authority is trusted and its name is right") {
  const Certificates certificates;
  certificates.issue("site", "DNS:a.com");
  const std::string address = fmt::format("127.0.0.1:{}", free_port());
  const Process site({"openssl", "s_server", "-www", "-accept", address, "-cert", certificates / "site.crt", "-key",
                      certificates / "site.key"});
  REQUIRE(eventually([&] { return site.out().find("ACCEPT") != std::string::npos; }));
  const auto attempt = [&](Words arguments) {
    arguments.insert(arguments.end(), {"--delay", "0", "--connect-to", "::" + address});
    return run(command("crawl", arguments));
  };

  CHECK_THAT(attempt({"https://a.com/"}).err, says("--site-cacert"));
  CHECK(attempt({"https://b.com/", "--site-cacert", certificates / "ca.crt"}).status == 1);
  CHECK_THAT(attempt({"https://a.com/", "--site-cacert", "absent.crt"}).err, says("absent.crt"));
  CHECK(client("CCOUNT web") == "0");

  CHECK(attempt({"https://a.com/", "--site-cacert", certificates / "ca.crt"}).status == 0);
  CHECK(value("com.a", "meta:url") == "https://a.com/");
  CHECK_THAT(value("com.a", "contents:html"), says("s_server"));
}

TEST_CASE_METHOD(Web, "a page keeps all its links, however they fall into batches") {
  for (const size_t count : {4001, 1000, 1}) {
    std::string body;
    for (size_t i = 0; i < count; ++i) body += fmt::format("<a href=//b.com/{}>b</a>", i);
    sites.page("a.com/", body);
    crawl({"a.com"});
    CHECK(family("com.a", "link").size() == count);
    CHECK(client("CCOUNT web") == std::to_string(count + 1));
  }
}

TEST_CASE_METHOD(Web, "pages that make the HTML parser abort do not end the crawl") {
  sites.page("a.com/", "<a href=1>1</a><a href=2>2</a><a href=3>3</a>");
  for (const char* address : {"a.com/1", "a.com/2"}) sites.page(address, "<table><svg><desc><![CDATA[y]]>x");
  sites.page("a.com/3", "<title>last</title>");
  crawl({"a.com"});
  CHECK(value("com.a/2", "meta:url") == "http://a.com/2");
  CHECK(value("com.a/3", "meta:title") == "last");
}

TEST_CASE_METHOD(Web, "a crawl's bad arguments are named before anything is fetched") {
  CHECK(contains(run(crawl_command({"ftp://a.com/"})).err, "only http and https"));
  CHECK(contains(run(crawl_command({"a.com"}, "soon")).err, "--delay takes"));
  CHECK(contains(run(crawl_command({"a.com", "--depth", "x"})).err, "--depth takes"));
  for (const char* rule : {"x", "a.com:80:127.0.0.1", "a.com:http:127.0.0.1:1", "::127.0.0.1:1:2", "::[::1:1"}) {
    CHECK(contains(run(crawl_command({"a.com", "--connect-to", rule})).err, "--connect-to takes"));
  }
  CHECK(sites.visits().empty());
}

TEST_CASE_METHOD(Web, "SQLite's manual is crawled to the pages that wget finds, and statements lead to their pages") {
  const auto manual = installed_manual("sqlite3");
  if (!manual) return;
  sites.serve_folder(*manual);
  const std::string site = fmt::format("127.0.0.1:{}/", sites.port());
  const TempDir mirror;
  run({"wget", "--no-config", "--no-proxy", "-q", "-r", "-l", "inf", "-nH", "-P", mirror.path(), site + "index.html"});
  std::set<std::string> expected;
  for (const auto& file : std::filesystem::recursive_directory_iterator(mirror.path())) {
    if (file.path().extension() == ".html") {
      expected.insert(site + file.path().lexically_relative(mirror.path()).string());
    }
  }
  REQUIRE(expected.size() > 500);

  crawl({site + "index.html"});
  std::set<std::string> found;
  const Value rows = client.call(split("CSCAN web meta:charset KEYSONLY COUNT 10000"));
  for (const Value& key : rows[1].elements) found.insert(key.text);
  CHECK(found == expected);

  tool("rank");
  for (const std::string statement : {"select", "insert", "update", "delete", "create table", "create index",
                                      "create trigger", "drop table", "alter table", "vacuum"}) {
    std::string page = fmt::format("http://{}lang_{}.html", site, statement);
    std::erase(page, ' ');
    CHECK_THAT(search({statement, "-n", "3"}),
               Catch::Matchers::Predicate<Words>(
                   [&](const Words& urls) { return std::count(urls.begin(), urls.end(), page) == 1; }, page));
  }
}

}  // namespace
}  // namespace cellar::test
