#include "cluster/etcd.h"

#include "base/number.h"
#include "base/text.h"
#include "cluster/json.h"
#include "net/curl/curl.h"

namespace cellar::cluster {
namespace {

constexpr long kConnectMillis = 700;
constexpr long kCallMillis = 1500;
constexpr int kWatchPollMillis = 100;
// A connection that has died in silence looks like a watch with no news, so it is replaced this often.
constexpr long kWatchMillis = 60'000;
constexpr size_t kLargestAnswer = size_t{256} << 20;

// The gateway writes integers as strings, and leaves out whatever is zero, false or empty.
int64_t integer_in(const Json& object, const char* name) { return parse_integer(object.value(name, "0")).value_or(0); }

// The first key after all those that start with `prefix`, which ends in a slash.
std::string end_of_prefix(std::string prefix) {
  ++prefix.back();
  return prefix;
}

}  // namespace

class Etcd::Gateway {
 public:
  explicit Gateway(EtcdSettings given) : settings(std::move(given)) {
    curl_.reset(CELLAR_CURL(curl_easy_init)());
    CELLAR_ASSERT(curl_ != nullptr);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_CONNECTTIMEOUT_MS, kConnectMillis);
    if (!settings.ca_file.empty()) {
      set(CURLOPT_CAINFO, settings.ca_file.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!settings.cert_file.empty()) set(CURLOPT_SSLCERT, settings.cert_file.c_str());
    if (!settings.key_file.empty()) set(CURLOPT_SSLKEY, settings.key_file.c_str());
    set(CURLOPT_WRITEDATA, &received_);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t /*one*/, size_t size, void* into) -> size_t {
          return static_cast<std::string*>(into)->append(bytes, size).size() > kLargestAnswer ? 0 : size;
        });
  }

  std::string key(std::string_view name) const { return to_base64(settings.prefix + std::string(name)); }
  Json all_keys() const { return {{"key", key("")}, {"range_end", to_base64(end_of_prefix(settings.prefix))}}; }

  // Gives etcd's answer to `read`, which may throw on one of another shape. A request that changes something is sent to
  // a second member only if it cannot have reached the first.
  Status call(std::string_view path, const Json& request, bool is_repeatable, FunctionRef<void(const Json&)> read) {
    Status outcome;
    for (size_t left = settings.urls.size(); left > 0; --left, next_member()) {
      may_have_arrived_ = false;
      try {
        const Result<Json> answer = call_member(path, request);
        outcome = answer.status();
        if (answer) read(*answer);
      } catch (const Json::exception&) {
        outcome = failure("its answer is not etcd's");
      }
      if (outcome) return {};
      if (may_have_arrived_ && !is_repeatable) left = 1;
    }
    return outcome;
  }

  void watch(FunctionRef<void()> on_change, FunctionRef<bool()> go_on) {
    // This finds a member that answers, and renews the token, for want of which a watch would only be cancelled.
    if (!call("kv/range", {{"key", key("")}}, true, [](const Json& /*unneeded*/) {})) return;
    prepare("watch", {{"create_request", all_keys()}}, kWatchMillis);
    const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> transfer(CELLAR_CURL(curl_multi_init)(),
                                                                         CELLAR_CURL(curl_multi_cleanup));
    CELLAR_CURL(curl_multi_add_handle)(transfer.get(), curl_.get());
    for (int running = 1; running > 0 && go_on();) {
      CELLAR_CURL(curl_multi_poll)(transfer.get(), nullptr, 0, kWatchPollMillis, nullptr);
      CELLAR_CURL(curl_multi_perform)(transfer.get(), &running);
      const size_t end = received_.rfind('\n');
      if (end == std::string::npos) continue;
      // A cancelled watch leaves its connection open. Keys and values are in base64, and so hold no quotes.
      if (received_.find("\"canceled\"") != std::string::npos || received_.find("\"error\"") != std::string::npos)
        break;
      received_.erase(0, end + 1);
      on_change();
    }
    CELLAR_CURL(curl_multi_remove_handle)(transfer.get(), curl_.get());
    next_member();
  }

  const EtcdSettings settings;
  std::string own_host;

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    CELLAR_CURL(curl_easy_setopt)(curl_.get(), option, value);
  }

  void next_member() { member_ = (member_ + 1) % settings.urls.size(); }

  Status failure(std::string_view cause) const {
    return error("etcd at {}: {}", printable(settings.urls[member_]), printable(cause, 256));
  }

  void prepare(std::string_view path, const Json& request, long millis) {
    // Without this header, a member that has lost its quorum would wait in silence.
    headers_.reset(CELLAR_CURL(curl_slist_append)(nullptr, "Grpc-Metadata-hasleader: true"));
    CELLAR_CURL(curl_slist_append)(headers_.get(), "Expect:");
    if (!token_.empty()) CELLAR_CURL(curl_slist_append)(headers_.get(), ("Authorization: " + token_).c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_URL, fmt::format("{}/v3/{}", settings.urls[member_], path).c_str());
    set(CURLOPT_COPYPOSTFIELDS, text_of(request).c_str());
    set(CURLOPT_TIMEOUT_MS, millis);
    received_.clear();
  }

  Result<Json> post(std::string_view path, const Json& request) {
    prepare(path, request, kCallMillis);
    const CURLcode code = CELLAR_CURL(curl_easy_perform)(curl_.get());
    may_have_arrived_ |= code != CURLE_COULDNT_CONNECT && code != CURLE_COULDNT_RESOLVE_HOST;
    status_ = 0;
    if (code != CURLE_OK) return failure(CELLAR_CURL(curl_easy_strerror)(code));
    CELLAR_CURL(curl_easy_getinfo)(curl_.get(), CURLINFO_RESPONSE_CODE, &status_);
    if (const char* host = nullptr;
        CELLAR_CURL(curl_easy_getinfo)(curl_.get(), CURLINFO_LOCAL_IP, &host) == CURLE_OK && host != nullptr) {
      own_host = host;
    }
    Json answer = Json::parse(received_, nullptr, false);
    if (!answer.is_object()) return failure(fmt::format("HTTP {}: {}", status_, received_.substr(0, 100)));
    if (status_ == 200 && !answer.contains("error")) return answer;
    return failure(answer.value("message", text_of(answer)));
  }

  Status log_in() {
    if (settings.user.empty() || !token_.empty()) return {};
    const Json answer =
        CELLAR_TRY(post("auth/authenticate", {{"name", settings.user}, {"password", settings.password}}));
    const auto token = answer.find("token");
    if (token == answer.end() || !token->is_string()) return failure("it gave no token");
    token_ = printable(token->get<std::string>(), 8192);
    return {};
  }

  Result<Json> call_member(std::string_view path, const Json& request) {
    CELLAR_TRY(log_in());
    Result<Json> answer = post(path, request);
    if (answer || token_.empty()) return answer;
    // A token lasts some minutes, and ends when etcd's users change.
    if (status_ != 401 && answer.status().message().find("revision of auth store") == std::string_view::npos)
      return answer;
    token_.clear();
    CELLAR_TRY(log_in());
    return post(path, request);
  }

  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, CELLAR_CURL(curl_slist_free_all)};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{nullptr, CELLAR_CURL(curl_easy_cleanup)};
  size_t member_ = 0;
  std::string token_;
  std::string received_;
  long status_ = 0;  // HTTP's, of the last answer
  bool may_have_arrived_ = false;
};

Etcd::Etcd(EtcdSettings settings) : gateway_(std::make_unique<Gateway>(std::move(settings))) {}

Etcd::~Etcd() = default;

Result<Etcd::Listing> Etcd::read(Revision since, const std::vector<std::string_view>& always) {
  Json changed = gateway_->all_keys();
  changed["min_mod_revision"] = std::to_string(since + 1);
  Json ranges = Json::array({{{"request_range", changed}}});
  for (const std::string_view name : always) ranges.push_back({{"request_range", {{"key", gateway_->key(name)}}}});

  Listing listing;
  CELLAR_TRY(gateway_->call("kv/txn", {{"success", ranges}}, true, [&](const Json& answer) {
    const Json& responses = answer.at("responses");
    listing = {.total = static_cast<size_t>(integer_in(responses.at(0).at("response_range"), "count")),
               .revision = integer_in(answer.at("header"), "revision")};
    for (const Json& response : responses) {
      for (const Json& pair : response.at("response_range").value("kvs", Json::array())) {
        std::string name = from_base64(pair.value("key", ""));
        name.erase(0, gateway_->settings.prefix.size());
        listing.entries[name] = {from_base64(pair.value("value", "")), integer_in(pair, "mod_revision"),
                                 integer_in(pair, "version")};
      }
    }
  }));
  return listing;
}

// etcd ignores a field that it does not know, so a misspelling here would turn a swap into a plain write.
Result<bool> Etcd::swap(const Swap& swap) {
  Json compare = Json::array();
  for (const auto& [name, revision] : swap.expected) {
    compare.push_back({{"key", gateway_->key(name)},
                       {"target", "MOD"},
                       {"result", "EQUAL"},
                       {"mod_revision", std::to_string(revision)}});
  }
  Json changes = Json::array();
  for (const auto& [name, value] : swap.writes) {
    Json change = {{"key", gateway_->key(name)}};
    if (value) change.update({{"value", to_base64(*value)}, {"lease", std::to_string(swap.lease)}});
    changes.push_back({{value ? "request_put" : "request_delete_range", change}});
  }
  bool succeeded = false;
  CELLAR_TRY(gateway_->call("kv/txn", {{"compare", compare}, {"success", changes}}, false, [&](const Json& answer) {
    succeeded = answer.at("header").is_object() && answer.value("succeeded", false);
  }));
  return succeeded;
}

const std::string& Etcd::own_host() const { return gateway_->own_host; }

Result<int64_t> Etcd::grant_lease(int64_t seconds) {
  int64_t lease = 0;
  CELLAR_TRY(gateway_->call("lease/grant", {{"TTL", std::to_string(seconds)}}, true,
                            [&](const Json& answer) { lease = integer_in(answer, "ID"); }));
  if (lease == 0) return error("etcd granted no lease");
  return lease;
}

Result<bool> Etcd::renew_lease(int64_t lease) {
  bool is_alive = false;
  CELLAR_TRY(gateway_->call("lease/keepalive", {{"ID", std::to_string(lease)}}, true,
                            [&](const Json& answer) { is_alive = integer_in(answer.at("result"), "TTL") > 0; }));
  return is_alive;
}

void Etcd::watch(FunctionRef<void()> on_change, FunctionRef<bool()> go_on) { gateway_->watch(on_change, go_on); }

}  // namespace cellar::cluster
