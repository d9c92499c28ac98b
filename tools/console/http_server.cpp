#include "tools/console/http_server.h"

// httplib is slow to compile, so no other file includes it.
#include <httplib.h>

#include <cerrno>
#include <cstring>

#include "base/limits.h"
#include "tools/console/site_files.h"

namespace cellar::tools::console {
namespace {

// A connection holds a thread for as long as it is open, and a browser opens six.
constexpr size_t kThreads = 32;
constexpr size_t kLargestRequest = 8 * limits::kMiB;
constexpr size_t kRequestsOnOneConnection = 1000;

// Only the console's own files run or load. With trusted types required and none allowed, the browser also refuses to
// turn any string into markup.
constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const char* media_type_of(std::string_view path) {
  if (path.ends_with(".html")) return "text/html; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  return path.ends_with(".svg") ? "image/svg+xml" : "text/javascript; charset=utf-8";
}

std::string token_of(const httplib::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.get_header_value("Authorization");
  return header.starts_with(kScheme) ? header.substr(kScheme.size()) : request.get_param_value("token");
}

// httplib limits a URL and a form to 8 KiB, and a row's key alone can be longer. So the pages post their parameters
// as plain text, in a form's encoding.
Parameters parameters_of(const httplib::Request& request) {
  httplib::Params all = request.params;
  if (request.get_header_value("Content-Type").starts_with("text/plain")) {
    httplib::detail::parse_query_text(request.body, all);
  }
  return Parameters({all.begin(), all.end()});
}

// The scripts and styles hold no data, and a browser asks for them without the token.
Answer answer_to(const httplib::Request& request, const Guard& guard, Api& api) {
  const Status source = guard.check_source(request.get_header_value("Host"), request.get_header_value("Origin"));
  if (!source) return Answer::failure(kForbidden, source.message());
  const std::string path = request.path == "/" ? "/index.html" : request.path;
  const bool is_api = path.starts_with("/api/");
  if (is_api || path == "/index.html") {
    const Status known = guard.check_token(token_of(request));
    if (!known) return Answer::failure(kUnauthorized, known.message());
  }
  if (is_api) return api.answer(path, request.method == "POST", parameters_of(request));
  for (const SiteFile& file : site_files()) {
    if (file.path == path) return {media_type_of(path), std::string(file.bytes)};
  }
  return Answer::failure(kNotFound, "there is no such page");
}

void send_answer(Answer answer, httplib::Response& response) {
  response.status = answer.status;
  if (answer.is_download) response.set_header("Content-Disposition", "attachment");
  if (answer.body.empty()) return response.set_content("", answer.media_type);
  // httplib would compress a body that it is given whole, which on loopback only takes time.
  const auto body = std::make_shared<std::string>(std::move(answer.body));
  response.set_content_provider(
      body->size(), answer.media_type, [body](size_t offset, size_t length, httplib::DataSink& sink) {
        const std::string_view rest = std::string_view(*body).substr(std::min(offset, body->size()), length);
        return !rest.empty() && sink.write(rest.data(), rest.size());
      });
}

void configure(httplib::Server& server) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // In place of httplib's SO_REUSEPORT, with which a second console would share the port.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.set_tcp_nodelay(true);
  server.set_keep_alive_max_count(kRequestsOnOneConnection);
  server.set_payload_max_length(kLargestRequest);
  server.set_default_headers({{"Content-Security-Policy", kContentPolicy},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Referrer-Policy", "same-origin"},
                              {"Cross-Origin-Opener-Policy", "same-origin"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Cache-Control", "no-store"}});
}

}  // namespace

Status serve_http(Address address, Api& api, FunctionRef<Status(std::string url)> announce) {
  httplib::Server server;
  configure(server);
  const int wanted = address.port;
  if (wanted == 0) address.port = server.bind_to_any_port(address.host);
  if (wanted == 0 ? address.port < 0 : !server.bind_to_port(address.host, wanted)) {
    return error("cannot listen on port {} of {}: {}", wanted, address.host, std::strerror(errno));
  }
  const Guard guard = CELLAR_TRY(Guard::make(address));
  const auto handle = [&](const httplib::Request& request, httplib::Response& response) {
    send_answer(answer_to(request, guard, api), response);
  };
  server.Get(".*", handle).Post(".*", handle);
  CELLAR_TRY(announce(guard.url()));
  return server.listen_after_bind() ? Status() : error("cannot accept connections: {}", std::strerror(errno));
}

}  // namespace cellar::tools::console
