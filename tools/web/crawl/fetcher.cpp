#include "tools/web/crawl/fetcher.h"

#include <netdb.h>

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/number.h"
#include "base/version.h"
#include "net/curl/curl.h"
#include "tools/web/page/robots.h"

namespace cellar::tools::web {

struct Fetcher::Transfer {
  // Libcurl calls these back. The address is checked as it is about to be used, so no DNS answer can get round it.
  static curl_socket_t on_socket(Transfer* transfer, curlsocktype /*purpose*/, curl_sockaddr* peer) {
    char address[NI_MAXHOST] = "";
    getnameinfo(&peer->addr, peer->addrlen, address, sizeof address, nullptr, 0, NI_NUMERICHOST);
    if (!transfer->admit(address)) return CURL_SOCKET_BAD;
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
  }

  // The connection may be one that an earlier request opened.
  static int on_connected(Transfer* transfer, char* address, char* /*local*/, int /*port*/, int /*local_port*/) {
    if (!transfer->admit(address)) return CURL_PREREQFUNC_ABORT;
    transfer->zone = zone_of(address);
    transfer->refused_address.clear();
    return CURL_PREREQFUNC_OK;
  }

  static size_t on_header(char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
    const std::string_view line(bytes, size);
    if (const int status = status_in(line); status != 0) {
      transfer->response = {.status = status};
    } else {
      transfer->response.headers.add_line(line);
    }
    transfer->header_bytes += size;
    return transfer->header_bytes <= limits::kMiB ? size : 0;
  }

  static size_t on_body(char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
    // A short body is read even if it is of no use, since that keeps the connection.
    constexpr size_t kWorthReading = 64 * limits::kKiB;
    std::string& body = transfer->response.body;
    body.append(bytes, size);
    transfer->cut_short = body.size() > (transfer->wants_body() ? transfer->request.most_bytes : kWorthReading);
    return transfer->cut_short ? 0 : size;
  }

  bool admit(const std::string& address) {
    if (may_follow(request.zone, address)) return true;
    refused_address = address;
    return false;
  }

  bool wants_body() const { return request.any_text || response.may_be_page(); }

  Result<Response> result(CURLcode code) {
    if (!refused_address.empty()) {
      return error("it is at the internal address {}, and the link to it is from further out", refused_address);
    }
    if (code == CURLE_OPERATION_TIMEDOUT) return error("it took too long; --timeout allows more time");
    if (code == CURLE_PEER_FAILED_VERIFICATION) return error("{} (--site-cacert says whom to trust)", message);
    if (code != CURLE_OK && !cut_short)
      return error("{}", message[0] == '\0' ? CELLAR_CURL(curl_easy_strerror)(code) : message);
    if (cut_short && !request.any_text && wants_body()) return page_too_large(request.most_bytes);
    return std::move(response);
  }

  uint64_t id;
  Request request;
  List headers = make_list(request.headers);
  Response response;
  Zone zone = Zone::kPublic;
  std::string refused_address;
  size_t header_bytes = 0;
  bool cut_short = false;
  char message[CURL_ERROR_SIZE] = "";
  std::unique_ptr<CURL, void (*)(CURL*)> easy{CELLAR_CURL(curl_easy_init)(), CELLAR_CURL(curl_easy_cleanup)};
};

Fetcher::Fetcher(const std::vector<std::string>& connect_to, std::string authorities, std::chrono::seconds timeout)
    : connect_to_(make_list(connect_to)), authorities_(std::move(authorities)), timeout_(timeout) {
  multi_ = CELLAR_CURL(curl_multi_init)();
  CELLAR_ASSERT(multi_ != nullptr);
  CELLAR_CURL(curl_multi_setopt)(multi_, CURLMOPT_MAXCONNECTS, 256L);
}

Fetcher::~Fetcher() {
  for (const auto& [easy, transfer] : transfers_) CELLAR_CURL(curl_multi_remove_handle)(multi_, easy);
  transfers_.clear();
  CELLAR_CURL(curl_multi_cleanup)(multi_);
}

Fetcher::List Fetcher::make_list(const std::vector<std::string>& items) {
  curl_slist* list = nullptr;
  for (const std::string& item : items) list = CELLAR_CURL(curl_slist_append)(list, item.c_str());
  return {list, CELLAR_CURL(curl_slist_free_all)};
}

void Fetcher::start(uint64_t id, Request request) {
  std::unique_ptr<Transfer> transfer(new Transfer{.id = id, .request = std::move(request)});
  CURL* easy = transfer->easy.get();
  const auto set = CELLAR_CURL(curl_easy_setopt);
  // A Url is always http or https, and no redirect is followed here, so libcurl's other protocols are out of reach.
  set(easy, CURLOPT_URL, transfer->request.url.text.c_str());
  set(easy, CURLOPT_USERAGENT, fmt::format("{}/{}", kRobotName, version()).c_str());
  set(easy, CURLOPT_HTTPHEADER, transfer->headers.get());
  set(easy, CURLOPT_ACCEPT_ENCODING, "");
  set(easy, CURLOPT_PROXY, "");  // a proxy would hide the address from the check
  set(easy, CURLOPT_CONNECT_TO, connect_to_.get());
  if (!authorities_.empty()) set(easy, CURLOPT_CAINFO, authorities_.c_str());
  // Given a folder of authorities as well as their file, libcurl parses the whole file again for each connection.
  set(easy, CURLOPT_CAPATH, nullptr);
  set(easy, CURLOPT_TIMEOUT, static_cast<long>(timeout_.count()));
  set(easy, CURLOPT_ERRORBUFFER, transfer->message);
  set(easy, CURLOPT_BUFFERSIZE, static_cast<long>(128 * limits::kKiB));
  set(easy, CURLOPT_OPENSOCKETFUNCTION, Transfer::on_socket);
  set(easy, CURLOPT_PREREQFUNCTION, Transfer::on_connected);
  set(easy, CURLOPT_HEADERFUNCTION, Transfer::on_header);
  set(easy, CURLOPT_WRITEFUNCTION, Transfer::on_body);
  for (const CURLoption data : {CURLOPT_OPENSOCKETDATA, CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) {
    set(easy, data, transfer.get());
  }
  const CURLMcode added = CELLAR_CURL(curl_multi_add_handle)(multi_, easy);
  CELLAR_ASSERT(added == CURLM_OK);
  transfers_.emplace(easy, std::move(transfer));
  int running = 0;
  CELLAR_CURL(curl_multi_perform)
  (multi_, &running);  // sends the request now, so that it is answered while the caller works
}

std::vector<Fetcher::Outcome> Fetcher::advance() {
  int count = 0;
  CELLAR_CURL(curl_multi_perform)(multi_, &count);
  std::vector<Outcome> outcomes;
  while (const CURLMsg* ended = CELLAR_CURL(curl_multi_info_read)(multi_, &count)) {
    const auto entry = transfers_.extract(ended->easy_handle);
    Transfer& transfer = *entry.mapped();
    outcomes.push_back(
        {transfer.id, transfer.result(ended->data.result), transfer.zone, !transfer.refused_address.empty()});
    CELLAR_CURL(curl_multi_remove_handle)(multi_, entry.key());
  }
  return outcomes;
}

std::vector<Fetcher::Outcome> Fetcher::collect(std::chrono::milliseconds patience) {
  if (std::vector<Outcome> outcomes = advance(); !outcomes.empty()) return outcomes;
  CELLAR_CURL(curl_multi_poll)(multi_, nullptr, 0, static_cast<int>(patience.count()), nullptr);
  return advance();
}

void Fetcher::wake() { CELLAR_CURL(curl_multi_wakeup)(multi_); }

std::chrono::seconds retry_after(const Response& response) {
  const std::string text(response.headers.get("Retry-After"));
  if (text.empty()) return {};
  const std::optional<Number> number = parse_number(text);
  const long double seconds =
      number ? std::ceil(number->value) : CELLAR_CURL(curl_getdate)(text.c_str(), nullptr) - std::time(nullptr);
  return std::chrono::seconds(static_cast<int64_t>(std::clamp<long double>(seconds, 0, 24 * 60 * 60)));
}

}  // namespace cellar::tools::web
