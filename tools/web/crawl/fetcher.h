#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "tools/web/crawl/address.h"
#include "tools/web/page/http.h"
#include "tools/web/page/url.h"

struct curl_slist;

namespace cellar::tools::web {

// Fetches many URLs at once. It follows no redirect, so that its caller can vet each step.
class Fetcher {
 public:
  struct Request {
    Url url;
    std::vector<std::string> headers;
    Zone zone;  // the innermost that it may connect to
    size_t most_bytes;
    // Otherwise only a page's body is read, and one past `most_bytes` is a failure instead of being cut short.
    bool any_text = false;
  };

  struct Outcome {
    uint64_t id;
    Result<Response> response;
    Zone zone;     // where the answer came from
    bool refused;  // its address was too far in
  };

  // `connect_to` has rules in the form of curl's --connect-to. `authorities` is a PEM file, or empty for the system's.
  Fetcher(const std::vector<std::string>& connect_to, std::string authorities, std::chrono::seconds timeout);
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  ~Fetcher();

  void start(uint64_t id, Request request);
  // The fetches that have ended. If none has, it first waits for the network, for wake(), or for `patience` to pass.
  std::vector<Outcome> collect(std::chrono::milliseconds patience);
  // May be called on any thread.
  void wake();

 private:
  struct Transfer;
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  static List make_list(const std::vector<std::string>& items);
  std::vector<Outcome> advance();

  void* multi_;
  List connect_to_;
  std::string authorities_;
  std::chrono::seconds timeout_;
  std::map<void*, std::unique_ptr<Transfer>> transfers_;
};

// How long a response's Retry-After asks for, up to a day; zero if it does not say, or cannot be read.
std::chrono::seconds retry_after(const Response& response);

}  // namespace cellar::tools::web
