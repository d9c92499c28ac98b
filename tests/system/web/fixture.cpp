#include "tests/system/web/fixture.h"

#include <netinet/in.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <filesystem>
#include <nlohmann/json.hpp>

namespace cellar::test {
namespace {

std::string between(const std::string& text, const std::string& before, const std::string& after) {
  const size_t start = text.find(before) + before.size();
  return text.substr(start, text.find(after, start) - start);
}

Finished succeed(const Words& command) {
  Finished finished = run(command);
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  return finished;
}

}  // namespace

std::string http(int status, const std::string& headers, const std::string& body) {
  return fmt::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(), body);
}

std::string html(const std::string& body, const std::string& headers) {
  return http(200, "Content-Type: text/html\r\n" + headers, body);
}

std::string gzipped(std::string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string repeated(std::string_view piece, size_t times) {
  std::string whole;
  for (size_t i = 0; i < times; ++i) whole += piece;
  return whole;
}

WebServer::WebServer() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(listen(listener_, SOMAXCONN) == 0);
  getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] {
    for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      connections_.emplace_back(socket, [this, socket] { converse(socket); });
    }
  });
}

WebServer::~WebServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
  for (auto& [socket, thread] : connections_) {
    shutdown(socket, SHUT_RDWR);
    thread.join();
    close(socket);
  }
}

void WebServer::converse(int socket) {
  std::string head;
  char bytes[4096];
  for (ssize_t count = 0; (count = recv(socket, bytes, sizeof bytes, 0)) > 0;) {
    if (!head.append(bytes, count).ends_with("\r\n\r\n")) continue;
    const std::string response = answer(std::exchange(head, {}));
    send(socket, response.data(), response.size(), MSG_NOSIGNAL);
  }
}

std::string WebServer::answer(const std::string& head) {
  const std::string target = between(head, " ", " ");
  const std::string address = between(head, "Host: ", "\r") + target;
  const std::lock_guard lock(mutex_);
  visits_.push_back({address, head, std::chrono::steady_clock::now()});
  if (const auto found = responses_.find(address); found != responses_.end()) {
    std::string response = found->second.front();
    if (found->second.size() > 1) found->second.erase(found->second.begin());
    return response;
  }
  const std::string path = folder_ + target.substr(0, target.find('?'));
  if (folder_.empty() || !std::filesystem::is_regular_file(path)) return http(404);
  return http(200, path.ends_with(".html") ? "Content-Type: text/html\r\n" : "Content-Type: text/plain\r\n",
              read_file(path));
}

void WebServer::serve(const std::string& address, Words responses) {
  const std::lock_guard lock(mutex_);
  responses_[address] = std::move(responses);
}

void WebServer::serve_folder(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  folder_ = folder;
}

std::vector<WebServer::Visit> WebServer::visits() const {
  const std::lock_guard lock(mutex_);
  return visits_;
}

Words WebServer::take_addresses() {
  const std::lock_guard lock(mutex_);
  Words addresses;
  for (const Visit& visit : std::exchange(visits_, {})) {
    if (!visit.address.ends_with("/robots.txt")) addresses.push_back(visit.address);
  }
  std::sort(addresses.begin(), addresses.end());
  return addresses;
}

Words Web::command(const std::string& tool, const Words& arguments) const {
  Words words{program("cellar"), "-p", std::to_string(server.port()), tool, "web"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Words Web::crawl_command(Words arguments, const std::string& delay) const {
  arguments.insert(arguments.end(), {"--delay", delay, "--connect-to", fmt::format("::127.0.0.1:{}", sites.port())});
  return command("crawl", arguments);
}

std::string Web::crawl(const Words& arguments, const std::string& delay) const {
  return succeed(crawl_command(arguments, delay)).err;
}

std::string Web::tool(const std::string& name, const Words& arguments) const {
  return succeed(command(name, arguments)).err;
}

Words Web::search(Words arguments) const {
  arguments.emplace_back("--json");
  Words urls;
  for (const auto& hit : nlohmann::json::parse(succeed(command("search", arguments)).out)) {
    urls.push_back(hit.at("url").get<std::string>());
  }
  return urls;
}

std::string Web::value(const std::string& row, const std::string& column) {
  const Value reply = client.call({"CVAL", "web", row, column});
  return reply.is_null() ? "nil" : reply.text;
}

Words Web::family(const std::string& row, const std::string& name) {
  Words columns;
  for (const Value& cell : client.call({"CGET", "web", row, "FAMILY", name}).elements) {
    columns.push_back(cell[0].text + "=" + cell[2].text);
  }
  return columns;
}

std::optional<std::string> installed_manual(const std::string& name) {
  const std::string folder = "/usr/share/doc/" + name;
  if (std::filesystem::exists(folder + "/index.html")) return folder;
  skip(folder + " is not installed");
  return std::nullopt;
}

}  // namespace cellar::test
