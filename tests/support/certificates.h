#pragma once

#include "tests/support/server.h"

namespace cellar::test {

// A new certificate authority, and what it has issued: NAME.crt and NAME.key for `ca`, `client`, and a `server` that is
// localhost and 127.0.0.1.
class Certificates {
 public:
  Certificates() {
    make("ca", {"-addext", "keyUsage=critical,keyCertSign"});
    issue("server", "DNS:localhost,IP:127.0.0.1");
    issue("client", "DNS:client.test");
  }

  // Makes NAME.crt and NAME.key, or replaces them.
  void issue(const std::string& name, const std::string& alternative_names) const {
    make(name, {"-CA", folder_ / "ca.crt", "-CAkey", folder_ / "ca.key", "-addext", "basicConstraints=CA:FALSE",
                "-addext", "subjectAltName=" + alternative_names});
  }

  std::string operator/(std::string_view file) const { return folder_ / file; }

  // For cellar-server and redis-server alike.
  Request server_flags(int tls_port) const {
    return {"--tls-port",     std::to_string(tls_port), "--tls-cert-file",    folder_ / "server.crt",
            "--tls-key-file", folder_ / "server.key",   "--tls-ca-cert-file", folder_ / "ca.crt"};
  }

 private:
  void make(const std::string& name, const Request& more) const {
    Request command = split("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=" + name);
    command.insert(command.end(), {"-keyout", folder_ / (name + ".key"), "-out", folder_ / (name + ".crt")});
    command.insert(command.end(), more.begin(), more.end());
    const Finished made = run(command);
    INFO(made.err);
    REQUIRE(made.status == 0);
  }

  TempDir folder_;
};

}  // namespace cellar::test
