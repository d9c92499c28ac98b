#include "tests/system/data_tools/cellar.h"

namespace cellar::test {
namespace {

const Request kImport = {"import", "t", "-", "--key", "{id}"};

Request with(Request command, const Request& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

TEST_CASE("each data tool has an example, and says when the server is not there") {
  const TempDir dir;
  for (const Request& command : {kImport,
                                 {"export", "t"},
                                 {"sql", "SELECT 1"},
                                 {"balance", "t"},
                                 {"tables"},
                                 {"scan", "t"},
                                 {"changes", "t", "--follow"}}) {
    CHECK_THAT(run(with({program("cellar"), "-s", dir / "none"}, command), "id\n1\n").err,
               says("no server is listening"));
    CHECK_THAT(run({program("cellar"), command[0], "--help"}).out, says("Example:"));
  }
}

TEST_CASE("balance names a hot bucket, and shows how another design would spread the keys") {
  Cellar cellar;
  std::string file = "id\n";
  for (int i = 0; i < 400; ++i) file += "a<" + std::to_string(i) + "\n";
  cellar.ok(with(kImport, {"--salt", "FIELDS 1 <"}), file + "z\n");
  const TempDir dir;
  const std::string shown =
      cellar.ok({"balance", "t", "--salt", "PREFIX 1", "--buckets", "2", "--svg", dir / "t.svg"}).out;
  // The MD5 of "a" starts with 0, and that of "z" with f. The keys have 1,891 bytes.
  for (const std::string part :
       {"Bucket 0 is hot: rows 16.0x", "Keys take 1.8 KiB", "     0       400 ############!       400",
        "     1         1 #                     1"}) {
    CHECK_THAT(shown, says(part));
  }
  CHECK_THAT(read_file(dir / "t.svg"), says("SALT FIELDS 1 &lt;") && says("Bucket 0 is hot"));
  cellar.ok({"import", "even", "-", "--key", "{id}"}, file);
  CHECK_THAT(cellar.ok({"balance", "even"}).out, says("No bucket is hot"));
}

TEST_CASE("balance ends with a command that applies the design when it is pasted") {
  Cellar cellar;
  cellar.given({"CPUT t a|b d:x 1"});
  const std::string port = std::to_string(cellar.server.port());
  for (const std::string delimiters : {"|", " \"$;", "'\\\t\xff"}) {
    const std::string shown = cellar.ok({"balance", "t", "--salt", "FIELDS 2 " + delimiters, "--buckets", "5"}).out;
    const std::string command = shown.substr(shown.rfind('\n', shown.size() - 2) + 1);
    CHECK(run({"redis-cli", "-p", port}, command).out == "OK\n");
    const Value info = cellar.client.call(split("CTABLE INFO t"));
    CHECK(info.field("buckets").integer() == 5);
    CHECK(info.field("salt")[2].text == delimiters);
  }
  CHECK_THAT(cellar.ok({"balance", "t"}).out, !says("ALTER"));
}

}  // namespace
}  // namespace cellar::test
