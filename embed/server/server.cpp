#include "server/app/server.h"

#include <cellar/v1/server.h>
#include <openssl/crypto.h>

#include "base/text.h"
#include "embed/core.h"
#include "server/app/network.h"
#include "server/config/host_settings.h"

namespace cellar::v1 {
namespace {

// The server's defaults, but for what the database has decided and what suits a guest in another's process.
Config config_of(detail::Core& core) {
  Config config = Config::defaults();
  static_cast<StoreSettings&>(config) = core.settings();
  config.dir = core.folder();
  config.max_tables = core.engine().max_tables;
  config.max_memory = core.engine().max_memory;
  config.eviction_policy = core.engine().eviction_policy;
  config.log_level = LogLevel::kNothing;
  config.threads = 1;
  config.max_clients = 128;
  return config;
}

Status apply_setting(Config& config, const Setting& given) {
  const cellar::Setting* setting = find_setting(given.name);
  if (setting == nullptr) return error("unknown setting '{}'; cellar-server --help lists them", printable(given.name));
  Status status = check_left_by_host(*setting);
  if (status) status = setting->set(config, std::array{std::string_view(given.value)});
  return status ? status : error("{}: {}", setting->name, status.message());
}

class Service final : public detail::Guest {
 public:
  Service(detail::Core& core, const Config& config, std::vector<Listener> listeners) : server_(config, core.store()) {
    detail::or_throw(server_.load_access());
    network_.emplace(server_, std::move(listeners));
  }

  void wake() override { server_.wake_workers(); }

  void stop() override {
    // This ends a script that has not written. It is the only kind of stop request that never ends the process.
    server_.request_stop(FinalSave::kSave);
    server_.wind_down();
    network_.reset();
  }

 private:
  cellar::Server server_;
  std::optional<Network> network_;
};

}  // namespace

Server::Server(Database& database, const std::vector<Setting>& settings) : core_(database.core_) {
  if (core_ == nullptr) detail::raise_closed();
  // A global Server's threads run until its destructor, and OpenSSL would have dismantled itself under them by then.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  ticket_ = core_->host([&]() -> std::unique_ptr<detail::Guest> {
    Config config = config_of(*core_);
    for (const Setting& setting : settings) detail::or_throw(apply_setting(config, setting));
    std::vector<Listener> listeners = detail::or_throw(Listener::open_all(config), Error::Code::kNetwork);
    return std::make_unique<Service>(*core_, config, std::move(listeners));
  });
}

Server& Server::operator=(Server&& other) noexcept {
  if (this == &other) return *this;
  stop();
  core_ = std::move(other.core_);
  ticket_ = other.ticket_;
  return *this;
}

Server::~Server() { stop(); }

void Server::stop() noexcept {
  if (core_ != nullptr) core_->dismiss(ticket_);
}

}  // namespace cellar::v1
