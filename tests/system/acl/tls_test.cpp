// TLS, between the real server and redis-cli, redis-py and Cellar's own tools.
#include "net/tls/tls.h"

#include <sqlite3.h>

#include <filesystem>
#include <random>

#include "tests/support/certificates.h"
#include "tests/support/conversation.h"
#include "tools/client/client.h"

namespace cellar::test {
namespace {

Request operator+(Request words, const Request& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// A server with a TLS port, and a plain one for administration.
class Secured {
 protected:
  Secured() { admin_("ACL SETUSER app on >secret ~* &* +@all"); }

  Request identity(const Certificates& issuer, const char* key_flag = "--key") const {
    return {"--cert", issuer / "client.crt", key_flag, issuer / "client.key"};
  }
  // All that it prints.
  std::string cli(const Request& arguments) const {
    const Finished finished =
        run(Request{"redis-cli", "--tls", "-p", port_, "--cacert", files_ / "ca.crt"} + arguments);
    return finished.out + finished.err;
  }
  std::string uri(const std::string& host = "localhost") const {
    return fmt::format("rediss://app:secret@{}:{}?cacert={}&cert={}&cert-key={}", host, port_, files_ / "ca.crt",
                       files_ / "client.crt", files_ / "client.key");
  }
  Result<tools::Client> connect(const std::string& sni = "") const {
    return tools::Client::connect(must(tools::resolve_endpoint({.uri = uri(), .tls_options = {.sni = sni}})));
  }

  const Certificates files_;
  const int tls_port_ = free_port();
  const std::string port_ = std::to_string(tls_port_);
  TestServer server_{files_.server_flags(tls_port_) + Request{"--busy-reply-threshold", "20"}};
  Client admin_ = server_.connect();
};

TEST_CASE_METHOD(Secured, "redis-cli --tls needs a trusted certificate, as far as tls-auth-clients says") {
  const Certificates other;
  const auto served = [&](const Request& flags) { return cli(flags + Request{"PING"}) == "PONG\n"; };
  CHECK(cli(identity(files_) + split("--user app --pass secret --no-auth-warning ACL WHOAMI")) == "app\n");
  CHECK((!served({}) && !served(identity(other))));
  CHECK(contains(server_.process().out(), "TLS failed: peer did not return a certificate"));
  admin_("CONFIG SET tls-auth-clients optional");
  CHECK((served({}) && served(identity(files_)) && !served(identity(other))));
  admin_("CONFIG SET tls-auth-clients no");
  CHECK((served({}) && served(identity(other))));

  const TempDir trusted;
  std::filesystem::copy(other / "ca.crt", trusted / "other.pem");
  REQUIRE(run({"openssl", "rehash", trusted.path()}).status == 0);
  admin_("CONFIG SET tls-auth-clients yes tls-ca-cert-file '' tls-ca-cert-dir " + trusted.path());
  CHECK((served(identity(other)) && !served(identity(files_))));
}

TEST_CASE_METHOD(Secured, "redis-py works over TLS 1.2 and 1.3 with a client certificate") {
  const Finished python =
      run({"/usr/bin/python3", source_path("tests/system/acl/redis_py_tls.py"), port_, files_ / ""});
  CHECK(python.out + python.err == "passed\n");
}

TEST_CASE_METHOD(Secured, "the versions and ciphers of TLS are those that the settings allow") {
  const auto agreed = [&](const char* flags) {
    return run(split("openssl s_client -brief -connect 127.0.0.1:" + port_ + " " + flags) + identity(files_, "-key"))
        .err;
  };
  CHECK(contains(agreed("-tls1_1 -cipher DEFAULT@SECLEVEL=0"), "alert protocol version"));
  admin_("CONFIG SET tls-protocols tlsv1.3 tls-ciphersuites TLS_CHACHA20_POLY1305_SHA256");
  CHECK(contains(agreed("-tls1_2"), "alert protocol version"));
  CHECK(contains(agreed(""), "Ciphersuite: TLS_CHACHA20_POLY1305_SHA256"));
  admin_("CONFIG SET tls-protocols TLSv1.2 tls-ciphers ECDHE-ECDSA-AES128-GCM-SHA256");
  CHECK(contains(agreed(""), "Ciphersuite: ECDHE-ECDSA-AES128-GCM-SHA256"));
  CHECK(ask(admin_, "CONFIG GET tls-protocols")[1].text == "TLSv1.2");
}

TEST_CASE_METHOD(Secured, "CONFIG SET reloads certificates, and a bad one changes nothing") {
  tools::Client earlier = must(connect());
  run({"openssl", "pkey", "-in", files_ / "server.key", "-aes128", "-passout", "pass:word", "-out", files_ / "locked"});
  const std::pair<Request, const char*> mistakes[] = {
      {{"tls-cert-file", files_ / "none"}, "none: No such file"},
      {{"tls-cert-file", files_ / "server.key"}, "expected PEM"},
      {{"tls-key-file", files_ / "server.crt"}, "expected PEM"},
      {{"tls-key-file", files_ / "client.key"}, "it is not the certificate's"},
      {{"tls-key-file", files_ / "locked"}, "it is encrypted"},
      {{"tls-key-file", files_ / "locked", "tls-key-file-pass", "other"}, "the passphrase is wrong"},
      {{"tls-dh-params-file", files_ / "ca.crt"}, "cannot load the DH parameters"},
      {{"tls-client-cert-file", files_ / "client.crt"}, "go together"},
      {{"tls-key-file", ""}, "needs the settings tls-cert-file and tls-key-file"},
      {{"tls-ca-cert-file", ""}, "or else tls-auth-clients no"},
      {{"tls-ca-cert-file", files_ / "ca.key"}, "cannot load the CA file"},
      {{"tls-ca-cert-dir", files_ / "ca.crt"}, "Not a directory"},
      {{"tls-ciphers", "nosuch"}, "cannot use the ciphers 'nosuch'"},
      {{"tls-protocols", "TLSv1.1"}, "TLSv1.2, TLSv1.3"}};
  for (const auto& [setting, cause] : mistakes) {
    const std::string refusal = admin_.call(Request{"CONFIG", "SET", "timeout", "99"} + setting).text;
    Request flags = setting;
    for (size_t i = 0; i < flags.size(); i += 2) flags[i].insert(0, "--");
    const Finished start = run(Request{program("cellar-server"), "--port", "0", "--dir", files_ / "data"} +
                               files_.server_flags(free_port()) + flags);
    CAPTURE(refusal, start.err);
    CHECK((contains(refusal, cause) && start.status == 1 && contains(start.err, cause)));
  }
  CHECK(ask(admin_, "CONFIG GET timeout")[1].text == "0");

  files_.issue("server", "DNS:renewed.test");
  CHECK((connect() && !connect("renewed.test")));
  CHECK(admin_("CONFIG SET tls-cert-file " + files_ / "server.crt") == "+OK");
  CHECK((!connect() && connect("renewed.test")));
  CHECK(must(earlier.call({"PING"})).text == "PONG");
}

TEST_CASE_METHOD(Secured, "stalled and garbled handshakes hold up nobody, and are closed") {
  Buffer hello;
  Buffer nothing;
  const auto stream = must(TlsStream::connect(must(TlsContext::load({}, TlsContext::kClient)), "localhost"));
  must(stream->decrypt({}, nothing, hello));
  std::mt19937_64 random(seed(1));
  CAPTURE(seed(1));
  std::vector<Client> strangers;
  for (size_t i = 0; i < 40; ++i) {
    std::string bytes(hello.view().substr(0, i < 20 ? i * hello.size() / 19 : hello.size()));
    for (size_t spoilt = 20; spoilt <= i; ++spoilt) bytes[random() % bytes.size()] = static_cast<char>(random());
    strangers.emplace_back(tls_port_).send(bytes);
  }
  Client plain(tls_port_);
  plain.send("SET k in-the-clear\r\n");
  CHECK(!contains(plain.read_to_end(), "OK"));

  tools::Client client = must(connect());
  CHECK(must(client.call({"EXISTS", "k"})).integer == 0);
  // It was served while the stalled ones were still there.
  CHECK(!contains(server_.process().out(), "took too long"));
  for (Client& stranger : strangers) stranger.read_to_end();
  CHECK(contains(server_.process().out(), "took too long"));
  CHECK(must(client.call({"PING"})).text == "PONG");
}

TEST_CASE_METHOD(Secured, "new TLS clients of every thread are answered while a script is busy") {
  admin_.send("EVAL 'while true do end' 0\r\n");
  REQUIRE(eventually([&] { return contains(server_.process().out(), "a script has run for"); }));
  for (int thread = 0; thread < 2; ++thread) CHECK(contains(must(connect()).call({"PING"}).status().message(), "BUSY"));
  CHECK(must(must(connect()).call({"SCRIPT", "KILL"})).text == "OK");
  CHECK(contains(admin_.read().text, "Script killed"));
}

TEST_CASE_METHOD(Secured, "a replica can show a certificate of its own, whose key has a passphrase") {
  const Certificates other;
  run({"openssl", "pkey", "-in", files_ / "client.key", "-aes128", "-passout", "pass:word", "-out", other / "locked"});
  const TestServer replica(other.server_flags(free_port()) +
                           Request{"--tls-ca-cert-file", files_ / "ca.crt", "--tls-client-cert-file",
                                   files_ / "client.crt", "--tls-client-key-file", other / "locked",
                                   "--tls-client-key-file-pass", "word", "--tls-replication", "yes", "--replicaof",
                                   "localhost", port_});
  CHECK(eventually([&] { return contains(replica.connect()("INFO replication"), "master_link_status:up"); }));
  CHECK(!contains(replica.connect()("CONFIG GET tls-*"), "word"));
}

TEST_CASE_METHOD(Secured, "the tools and the SQLite extension work over TLS as a user") {
  admin_("ACL SETUSER default off");
  const Request flags = Request{program("cellar"), "--tls", "-p", port_, "--cacert", files_ / "ca.crt"} +
                        identity(files_, "--cert-key") + split("--user app -a secret");
  const auto output = [](const Request& command, std::string_view input = {}) {
    const Finished finished = run(command, input);
    INFO(finished.err);
    CHECK(finished.status == 0);
    return finished.out;
  };
  const std::string large(3'000'000, 'x');
  admin_.call({"CPUT", "t", "a", "d:v", large});
  const std::string dump = output(flags + split("export t"));
  CHECK(contains(dump, large));
  admin_("CTABLE DROP t");
  output(flags + split("import t -"), dump);
  CHECK(ask(admin_, "CVAL t a d:v").text.size() == large.size());
  CHECK(output({program("cellar"), "-u", uri(), "sql", "--csv", "SELECT count(*) AS n FROM t"}) == "n\n1\n");
  output(flags + split("bench -t load,get -r 200 -n 200 -c 3 -P 16"));

  sqlite3* handle = nullptr;
  REQUIRE(sqlite3_open(":memory:", &handle) == SQLITE_OK);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(handle, sqlite3_close);
  sqlite3_enable_load_extension(handle, 1);
  REQUIRE(sqlite3_load_extension(handle, CELLAR_SQLITE_EXTENSION, nullptr, nullptr) == SQLITE_OK);
  const std::string script =
      "SELECT cellar_connect('" + uri() + "'); CREATE TABLE copy AS SELECT * FROM t; DELETE FROM copy";
  CHECK(sqlite3_exec(handle, script.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  CHECK(sqlite3_changes(handle) == 1);

  const int source_port = free_port();
  const TestServer redis(files_.server_flags(source_port), "redis-server");
  redis.connect()("SET moved 1");
  output(flags + Request{"migrate", "--from", fmt::format("rediss://localhost:{}", source_port)});
  const TestServer plain;
  output({program("cellar"), "-p", std::to_string(plain.port()), "migrate", "--from", uri()});
  CHECK(plain.connect()("GET moved") == "\"1\"");
}

TEST_CASE_METHOD(Secured, "the tools refuse a server of another name or authority, and say what to do") {
  const Certificates other;
  const Request mine = identity(files_, "--cert-key");
  const Request trusting = {"--tls", "--cacert", files_ / "ca.crt"};
  files_.issue("server", "DNS:db.test");
  admin_("CONFIG SET tls-auth-clients yes");
  const std::pair<Request, const char*> cases[] = {
      {trusting + mine, "IP address mismatch; connect by a name"},
      {trusting + mine + split("-h localhost"), "hostname mismatch"},
      {trusting + mine + split("--sni .test"), "cannot be a server's name"},
      {mine + split("--tls --sni db.test"), "name its authority with --cacert"},
      {mine + Request{"--tls", "--sni", "db.test", "--cacert", other / "ca.crt"}, "its certificate is refused"},
      {trusting + split("--sni db.test"), "certificate required; give one with --cert"},
      {trusting + mine + split("--sni db.test --user app -a wrong"), "WRONGPASS"},
      {trusting + Request{"--cert", files_ / "client.crt"}, "go together"},
      {mine, "add --tls"},
      {{}, "if that is its TLS port, add --tls"}};
  for (const auto& [flags, cause] : cases) {
    const Finished finished = run(Request{program("cellar"), "-p", port_} + flags + split("sql 'SELECT 1'"));
    CAPTURE(flags, finished.err);
    CHECK((finished.status == 1 && contains(finished.err, cause)));
  }
  const Finished source = run({program("cellar"), "-p", std::to_string(server_.port()), "migrate", "--from", uri()});
  CHECK(contains(source.err, "cannot read the source: TLS with localhost:" + port_ + " failed"));
  CHECK(connect("db.test"));
}

}  // namespace
}  // namespace cellar::test
