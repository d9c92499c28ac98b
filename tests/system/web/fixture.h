#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "tests/support/server.h"

namespace cellar::test {

using Words = std::vector<std::string>;

// An HTTP response. Each of `headers` ends with CRLF.
std::string http(int status, const std::string& headers = {}, const std::string& body = {});
std::string html(const std::string& body, const std::string& headers = {});
std::string gzipped(std::string_view bytes);
std::string repeated(std::string_view piece, size_t times);

// A web server on loopback that answers for every host name. An address is a host and a path: "si.com/".
class WebServer {
 public:
  struct Visit {
    std::string address;
    std::string head;
    std::chrono::steady_clock::time_point time;
  };

  WebServer();
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer();

  int port() const { return port_; }
  // The responses are given in turn, and the last from then on. An empty one leaves the request unanswered.
  void serve(const std::string& address, Words responses);
  void page(const std::string& address, const std::string& body) { serve(address, {html(body)}); }
  // Other addresses are looked for in this folder.
  void serve_folder(const std::string& folder);

  std::vector<Visit> visits() const;
  // The addresses asked for since the last call, sorted, but for robots.txt.
  Words take_addresses();

 private:
  void converse(int socket);
  std::string answer(const std::string& head);

  int listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, Words> responses_;
  std::string folder_;
  std::vector<Visit> visits_;
  std::thread acceptor_;
  std::vector<std::pair<int, std::thread>> connections_;
};

// A Cellar server, a web server, and the tools aimed at them and at the table "web".
struct Web {
  Words command(const std::string& tool, const Words& arguments) const;
  // A crawl that can reach nothing but `sites`.
  Words crawl_command(Words arguments, const std::string& delay = "0") const;
  // Each must succeed, and returns what it wrote to standard error.
  std::string crawl(const Words& arguments, const std::string& delay = "0") const;
  std::string tool(const std::string& name, const Words& arguments = {}) const;
  // The URLs that a search finds, in order.
  Words search(Words arguments) const;

  // The newest value; "nil" if there is none.
  std::string value(const std::string& row, const std::string& column);
  // A row's columns of one family, as "column=value".
  Words family(const std::string& row, const std::string& name);

  TestServer server;
  Client client = server.connect();
  WebServer sites;
};

// A folder of a Debian package's documentation; or nothing, after skip(), when it is not installed.
std::optional<std::string> installed_manual(const std::string& name);

}  // namespace cellar::test
