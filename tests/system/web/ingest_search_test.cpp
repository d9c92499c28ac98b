#include <filesystem>
#include <sstream>

#include "tests/support/random.h"
#include "tests/system/web/fixture.h"

namespace cellar::test {
namespace {

std::string record(const std::string& uri, const std::string& block, int year = 2020, size_t extra_length = 0) {
  return fmt::format(
      "WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {}\r\nWARC-Date: {}-01-01T00:00:00Z\r\n"
      "Content-Length: {}\r\n\r\n{}\r\n\r\n",
      uri, year, block.size() + extra_length, block);
}

// A record with more lines in its header, or another type.
std::string with_fields(std::string plain, const std::string& fields, const std::string& type = "response") {
  return plain.replace(plain.find("response\r\n"), 10, type + "\r\n" + fields);
}

struct Archive : Web {
  std::string ingest(const std::string& bytes) const {
    write_file(files / "a.warc", bytes);
    return tool("ingest", {files / "a.warc"});
  }

  // For an archive that may have bad records, which make the exit status 1.
  std::string ingest_damaged(const std::string& bytes) const {
    const Finished finished = run(command("ingest", {"-"}), bytes);
    CHECK(finished.status == (contains(finished.err, " 0 skipped") ? 0 : 1));
    return finished.err;
  }

  // Addresses are hosts and paths.
  void index(const std::map<std::string, std::string>& pages) const {
    std::string records;
    for (const auto& [address, body] : pages) records += record("http://" + address, html(body));
    ingest(records);
    tool("rank");
  }

  TempDir files;
};

TEST_CASE_METHOD(Web, "real WARC files are read, with their chunked and compressed bodies") {
  const auto folder = shared_data("warc");
  if (!folder) return;
  Words files;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) files.push_back(file.path());
  CHECK(tool("ingest", files) == "3 pages, 3 other responses, 0 skipped\n");
  CHECK(value("org.iana.www", "meta:title") == "Internet Assigned Numbers Authority");
  CHECK(value("com.example", "meta:title") == "Example Domain");
  CHECK(value("org.wikipedia.an/wiki/Escopete", "meta:title") == "Escopete - Biquipedia, a enciclopedia libre");
  CHECK(value("org.httpbin/post?foo=bar", "meta:status") == "200");
  CHECK(client.call(split("CGET web com.example contents:html"))[0][1].integer() == 1488772926'000000);
}

TEST_CASE_METHOD(Web, "the WARC file that wget writes is read") {
  sites.page(fmt::format("127.0.0.1:{}/", sites.port()), "<title>Archived</title>");
  const std::string site = fmt::format("127.0.0.1:{}", sites.port());
  const TempDir files;
  run({"wget", "--no-config", "--no-proxy", "-q", "-P", files.path(), "--warc-file", files / "w", site});
  CHECK(tool("ingest", {files / "w.warc.gz"}) == "1 page, 0 other responses, 0 skipped\n");
  CHECK(value(site, "meta:title") == "Archived");
}

TEST_CASE_METHOD(Archive, "a bad record is reported, and those around it are kept") {
  const std::string first = record("<http://a.com/>", html("<title>A</title>"));
  const std::string last = record("http://z.com/", html("<title>Z</title>"));
  const std::string middle = record("http://m.com/", html("<title>M</title>"));
  std::string damaged = gzipped(middle);
  damaged[damaged.size() - 6] ^= 1;
  const std::vector<std::pair<std::string, std::string>> cases{
      {first + "rubbish\r\nmore\r\n" + last, "version line"},
      {first + record("http://m.com/", html("x"), 2020, 30) + last, "where its length says"},
      {first + record("http://m.com/", html("x"), 2020, 100000) + last, "ends before"},
      {first + record("http://m.com/", "not HTTP") + last, "status line"},
      {first + record("http://bad host/", html("x")) + last, "invalid URL"},
      {first + middle.substr(0, 31) + last, "header is cut short"},
      {first + last + middle.substr(0, middle.size() - 10), "ends before"},
      {gzipped(first) + damaged + gzipped(last), "damaged"},
      {gzipped(first) + "?" + gzipped(middle).substr(1) + gzipped(last) + std::string(9, '\0'), "damaged"},
      {first + last + record("http://m.com/", html("x"), 2020, 1ULL << 60), "ends before"},
      {gzipped(first + last) + gzipped(middle).substr(0, 60), "cut short"}};
  for (const auto& [bytes, complaint] : cases) {
    const std::string said = ingest_damaged(bytes);
    CAPTURE(said, complaint);
    CHECK(contains(said, complaint));
    CHECK(contains(said, "2 pages, 0 other responses, 1 skipped"));
    CHECK(client("CSCAN web KEYSONLY") == R"(["0", ["com.a", "com.z"]])");
    client("CTABLE DROP web");
  }
  write_file(files / "a.html", "<p>");
  const Finished not_warc = run(command("ingest", {files / "a.html"}));
  CHECK(not_warc.status == 1);
  CHECK(contains(not_warc.err, "not a WARC file"));
  CHECK(run(command("ingest", {"-"}), middle.substr(0, 60)).status == 1);
}

TEST_CASE_METHOD(Archive, "damage anywhere in a gzipped record is reported or harmless, and spares the others") {
  const uint64_t its_seed = seed(6);
  CAPTURE(its_seed);
  Random random(its_seed);
  const std::string first = gzipped(record("http://a.com/", html("<title>A</title>")));
  const std::string last = gzipped(record("http://z.com/", html("<title>Z</title>")));
  for (int round = 0; round < 30; ++round) {
    std::string middle = gzipped(record("http://m.com/", html("<title>M</title>" + random.text(300, "ab <>"))));
    const size_t at = random.below(middle.size());
    middle[at] = static_cast<char>(middle[at] ^ 1 << random.below(8));
    const std::string said = ingest_damaged(std::string(first).append(middle).append(last));
    CAPTURE(round, at, said);
    CHECK(value("com.a", "meta:title") == "A");
    CHECK(value("com.z", "meta:title") == "Z");
    CHECK(value("com.m", "meta:title") == (contains(said, " 0 skipped") ? "M" : "nil"));
    client("CTABLE DROP web");
  }
}

TEST_CASE_METHOD(Archive, "an ingest whose last page the server refuses is a failure") {
  ingest(record("http://a.com/", html("x")));
  client("CONFIG SET maxmemory 1");
  const Finished refused = run(command("ingest", {"-"}), record("http://b.com/", html("x")));
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "OOM"));
}

TEST_CASE_METHOD(Archive, "an older capture joins the history and leaves the present alone") {
  ingest(record("http://a.com/", html("<a href=new>x</a>"), 2020) +
         record("http://a.com/", html("<a href=old>x</a>"), 2010));
  CHECK(family("com.a", "link") == Words{"link:com.a/new=http://a.com/new"});
  CHECK(client("CVAL web com.a contents:html AT 1262304000000000") == R"("<a href=old>x</a>")");
}

TEST_CASE_METHOD(Archive, "captures in any order leave the latest page as the present one") {
  const std::string back = html("<title>back</title>");
  Words records{record("http://a.com/", back, 2010), record("http://a.com/", html("<title>away</title>"), 2015),
                record("http://a.com/", back, 2020), record("http://a.com/", http(503), 2021),
                record("http://a.com/", http(304), 2022)};
  std::sort(records.begin(), records.end());
  std::string archive;
  int orders = 0;
  do {
    const std::string address = fmt::format("http://a.com/{}", orders++);
    for (std::string each : records) archive += each.replace(each.find("http://a.com/"), 13, address);
  } while (std::next_permutation(records.begin(), records.end()));
  ingest(archive);
  CHECK(client("CCOUNT web WHERE contents:html EQ <title>back</title> WHERE meta:title EQ back") == "120");
}

TEST_CASE_METHOD(Archive, "a redirect between http and https leaves their one page alone, in either order") {
  const std::string page = record("https://a.com/", html("<title>Tea</title><a href=/n>next</a>"), 2020);
  const std::string redirect = record("http://a.com/", http(301, "Location: https://a.com/\r\n"), 2021);
  ingest(GENERATE(true, false) ? page + redirect : redirect + page);
  CHECK(value("com.a", "meta:status") == "200");
  CHECK(family("com.a", "link").size() == 1);
  tool("rank");
  CHECK(search({"tea"}) == Words{"https://a.com/"});
}

TEST_CASE_METHOD(Archive, "a capture that was cut short only stands in until there is a whole one") {
  const std::string cut = html("<title>Newer</title><a href=/3>3</a>", "ETag: x\r\n");
  const std::string chunked = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n";
  const Words parts = {with_fields(record("http://a.com/", cut, 2021), "WARC-Truncated: disconnect\r\n"),
                       with_fields(record("http://a.com/", cut, 2021), "WARC-Segment-Number: 1\r\n"),
                       record("http://a.com/", cut.substr(0, cut.size() - 3), 2021),
                       record("http://a.com/", cut.substr(0, 25), 2021),
                       record("http://a.com/", chunked + "ff\r\n<title>New", 2021)};
  const std::string whole = record("http://a.com/", html("<title>T</title><a href=/1>1</a><a href=/2>2</a>"), 2020);
  for (const std::string& part : parts) {
    CAPTURE(part);
    CHECK_THAT(ingest(part), says("Cut short in the archive"));
    CHECK(value("com.a", "meta:partial") == "1609459200000000");
    CHECK(value("com.a", "meta:etag") == "nil");
    ingest(whole + part);
    CHECK(value("com.a", "meta:title") == "T");
    CHECK(value("com.a", "meta:partial") == "nil");
    CHECK(client.call(split("CGET web com.a contents:html VERSIONS ALL")).elements.size() == 1);
    CHECK(client("CSCAN web KEYSONLY") == R"(["0", ["com.a", "com.a/1", "com.a/2"]])");
    client("CTABLE DROP web");
  }
}

TEST_CASE_METHOD(Archive, "a record's segments are joined across files") {
  const std::string block = html("<title>Joined</title>");
  const std::string rest = with_fields(
      record("http://a.com/", block.substr(70)),
      fmt::format("WARC-Segment-Origin-ID: <urn:1>\r\nWARC-Segment-Number: 2\r\nWARC-Segment-Total-Length: {}\r\n",
                  block.size()),
      "continuation");
  write_file(files / "1", with_fields(record("http://a.com/", block.substr(0, 70)),
                                      "WARC-Record-ID: <urn:1>\r\nWARC-Segment-Number: 1\r\n"));
  write_file(files / "2", with_fields(record("", "x"), "", "warcinfo") + rest);
  CHECK(tool("ingest", {files / "1", files / "2"}) == "1 page, 0 other responses, 0 skipped\n");
  CHECK(value("com.a", "meta:title") == "Joined");
  CHECK_THAT(ingest_damaged(rest), says("give the files in order"));
}

TEST_CASE_METHOD(Archive, "XHTML is read as XML, and a link's query is in its page's character set") {
  write_file(files / "page.xhtml",
             "<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'><head><title>Jam</title>"
             "<script src='a.js'/></head><body><p>marmalade</p><a href='next.xhtml'>next</a></body></html>");
  write_file(files / "find.html", "<meta charset=windows-1251><title>T</title><a href='/find?q=\xF7\xE0\xE9'>x</a>");
  tool("ingest", {files.path(), "--base", "http://a.com/"});
  CHECK(family("com.a/page.xhtml", "link") == Words{"link:com.a/next.xhtml=http://a.com/next.xhtml"});
  CHECK(value("com.a/find?q=%F7%E0%E9", "anchor:a.com/find.html") == "x");
  tool("rank");
  CHECK(search({"marmalade"}) == Words{"http://a.com/page.xhtml"});
}

TEST_CASE_METHOD(Archive, "a page that has gone leaves the results at once, and the next best takes its place") {
  std::map<std::string, std::string> pages{{"a.com/stays", "tea, among very many other words"}};
  for (const std::string name : {"404", "down", "moved", "pdf", "hidden", "deleted"}) pages["a.com/" + name] = "tea";
  index(pages);
  CHECK(search({"tea"}).size() == 7);
  ingest(record("http://a.com/404", http(404), 2021) + record("http://a.com/down", http(410), 2021) +
         record("http://a.com/down", http(503), 2022) + record("http://a.com/stays", http(503), 2021) +
         record("http://a.com/moved", http(301, "Location: /x\r\n"), 2021) +
         record("http://a.com/pdf", http(200, "Content-Type: application/pdf\r\n"), 2021) +
         record("http://a.com/hidden", html("tea", "X-Robots-Tag: noindex\r\n"), 2021));
  client("CDEL web com.a/deleted ALL");
  CHECK(search({"tea", "-n", "1"}) == Words{"http://a.com/stays"});
}

TEST_CASE_METHOD(Archive, "a minus before a word leaves out the pages that have it, even if it starts like a flag") {
  index({{"a.com/1", "tea with sugar"}, {"a.com/2", "tea with nuts and apples"}, {"a.com/3", "sugar-free tea"}});
  CHECK(search({"tea", "-sugar"}) == Words{"http://a.com/2"});
  CHECK(search({"-apple", "tea -sugar-free", "-n5"}) == Words{"http://a.com/1"});
  CHECK(search({"sugar-free", "-nut"}) == Words{"http://a.com/3"});
  CHECK_THAT(run(command("search", {"-tea"})).err, says("only words to exclude"));
}

TEST_CASE_METHOD(Archive, "a folder's files become the URLs at which it is served") {
  std::filesystem::create_directory(files / "sub");
  write_file(files / "50% off?.HTML", "<a href=sub/>wombat</a>");
  write_file(files / "sub/index.html", "<title>Sub</title>");
  write_file(files / "notes.txt", "wombat");
  write_file(files / "sub/._index.html", "wombat sub");
  CHECK(contains(run(command("ingest", {files.path()})).err, "--base"));
  tool("ingest", {files.path(), "--base", "https://a.com/docs"});
  CHECK(value("com.a/docs/50%25%20off%3F.HTML", "meta:status") == "200");
  tool("rank");
  CHECK(search({"wombat", "sub"}) == Words{"https://a.com/docs/sub/index.html"});
}

TEST_CASE_METHOD(Archive, "PageRank agrees with LDBC's reference") {
  const auto graph = shared_data("pagerank-graph.txt");
  if (!graph) return;
  std::map<std::string, std::string> pages;
  std::istringstream lines(read_file(*graph));
  for (std::string line; std::getline(lines, line);) {
    const Words nodes = split(line);
    std::string& page = pages["a.com/" + nodes.at(0)];
    for (size_t i = 1; i < nodes.size(); ++i) page += "<a href=" + nodes[i] + "></a>";
  }
  index(pages);
  std::istringstream expected(read_file(shared_data("pagerank-ranks.txt").value_or("")));
  size_t compared = 0;
  for (std::string node, rank; expected >> node >> rank; ++compared) {
    CHECK(std::abs(std::stod(value("com.a/" + node, "meta:rank")) - std::stod(rank)) < 1e-6);
  }
  CHECK(compared == 50);
}

TEST_CASE_METHOD(Archive, "ranking again forgets what has gone") {
  index({{"a.com/", "<a href=//b.com>emu</a>"}});
  CHECK(search({"emu"}).size() == 2);
  index({{"a.com/", "<p>kiwi"}});
  CHECK(client("CSCAN web KEYSONLY") == R"(["0", ["com.a"]])");
  CHECK(value("com.a", "meta:rank") == "1");
  CHECK(search({"emu"}).empty());
  CHECK(client("CCOUNT web:index PREFIX 000000000001") == "0");
}

TEST_CASE_METHOD(Archive, "rank orders pages that match alike, but a page about the words beats a home page") {
  std::map<std::string, std::string> pages{
      {"a.com/", "<title>Home</title>We sell kettles and more."},
      {"a.com/about", "<title>Guide</title>Kettles boil water. A kettle is quick, and this kettle is our best kettle."},
      {"a.com/lonely", "A teapot pours tea"},
      {"a.com/popular", "A teapot pours tea well"}};
  for (int i = 0; i < 20; ++i) {
    pages[fmt::format("a.com/{}", i)] = "<a href=/>home</a><a href=popular>see</a> and a few other words to fill it";
  }
  index(pages);
  CHECK(search({"kettle"}) == Words{"http://a.com/about", "http://a.com/"});
  CHECK(search({"teapot"}) == Words{"http://a.com/popular", "http://a.com/lonely"});
}

TEST_CASE_METHOD(Archive, "a search needs all its words, in any form, and may keep to a domain") {
  CHECK(contains(run(command("search", {"x"})).err, "cellar rank web"));
  CHECK(contains(run(command("rank", {})).err, "missing or empty"));
  client("CPUT web order d:price 3");
  CHECK(contains(run(command("rank", {})).err, "not one of web pages"));
  client("CTABLE DROP web");
  index({{"www.cnn.com/", "Running DOGS with mod_rewrite"},
         {"cnnfn.com/", "a dog <a href='https://unfetched.org/x'>platypus</a>"},
         {"de.com/", "<html lang=de>Die Häuser 東京都の天気"},
         {"hidden.com/", "<meta name=robots content=noindex>dog"}});
  CHECK(search({"dog"}).size() == 2);
  CHECK(search({"dog", "runs", "rewrite"}) == Words{"http://www.cnn.com/"});
  CHECK(search({"dog", "cat"}).empty());
  CHECK(search({"dog", "--domain", "CNN.com"}) == Words{"http://www.cnn.com/"});
  CHECK(search({"platypus", "--domain", "unfetched.org"}) == Words{"https://unfetched.org/x"});
  CHECK(search({"haus", "天気"}) == Words{"http://de.com/"});
  CHECK(contains(run(command("search", {"?!"})).err, "no words"));
}

TEST_CASE_METHOD(Archive, "a result shows its title, URL, score and the passage with the words, safe for a terminal") {
  index({{"a.com/", "<title>Zoo&#x9d;</title>red " + repeated("filler ", 3000) + "a red panda sleeps"}});
  const std::string shown = run(command("search", {"red", "panda"})).out;
  CAPTURE(shown);
  CHECK(shown.starts_with(" 1. Zoo"));
  CHECK_FALSE(contains(shown, "\xC2\x9D"));
  CHECK(contains(shown, "http://a.com/  (score "));
  CHECK(contains(shown, "    ... filler "));
  CHECK(shown.ends_with("a red panda sleeps\n"));
}

TEST_CASE_METHOD(Archive, "Apache's pages that are not UTF-8 are found in their own languages") {
  const auto manual = installed_manual("apache2-doc/manual");
  if (!manual) return;
  tool("ingest", {*manual + "/ko", "--base", "http://a.org/"});
  tool("ingest", {*manual + "/de/vhosts", "--base", "http://de.org/"});
  tool("ingest", {*manual + "/es/howto", "--base", "http://es.org/"});
  tool("rank");
  CHECK(value("org.de/name-based.html", "meta:charset") == "windows-1252");
  CHECK(search({"Unterstützung", "namensbasierte"}).at(0) == "http://de.org/name-based.html");
  CHECK(search({"autenticación", "autorizaciones"}).at(0) == "http://es.org/auth.html");
  CHECK(search({"중단", "재시작"}).at(0) == "http://a.org/stopping.html");
  CHECK(search({"가상호스트", "예"}).at(0) == "http://a.org/vhosts/examples.html");

  const Value pages = client.call(split("CSCAN web meta:title meta:url WHERE meta:charset EQ windows-949 COUNT 1000"));
  CHECK(pages[1].elements.size() > 100);
  for (const Value& page : pages[1].elements) {
    const std::string& title = page[1][0][2].text;
    CAPTURE(title);
    CHECK_FALSE(contains(title, "\uFFFD"));
    const Words found = search({title, "가능한 언어", "-n", "1000"});
    CHECK(std::count(found.begin(), found.end(), page[1][1][2].text) == 1);
  }
}

}  // namespace
}  // namespace cellar::test
