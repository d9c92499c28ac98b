#include "tools/client/client.h"

#include "base/limits.h"
#include "base/text.h"
#include "tools/client/request.h"

namespace cellar::tools {
namespace {

constexpr size_t kChunk = 64 * limits::kKiB;

}  // namespace

Status server_error(std::string_view text) {
  return error("the server replied: {}{}", printable(text, 300),
               text.starts_with("NOAUTH") ? " Give the password with -a or REDISCLI_AUTH." : "");
}

Result<Client> Client::connect(const Endpoint& endpoint, int patience_millis) {
  Client client(CELLAR_TRY(Transport::connect(endpoint)));
  client.patience_millis_ = patience_millis;
  if (!endpoint.user.empty()) {
    CELLAR_TRY(client.call({"AUTH", endpoint.user, endpoint.password}));
  } else if (!endpoint.password.empty()) {
    CELLAR_TRY(client.call({"AUTH", endpoint.password}));
  }
  if (endpoint.database != 0) CELLAR_TRY(client.call({"SELECT", std::to_string(endpoint.database)}));
  return client;
}

Status Client::send(std::span<const std::string_view> words) {
  append_word_count(words.size(), unsent_);
  for (const std::string_view word : words) append_word(word, "", unsent_);
  return unsent_.size() < kChunk ? Status() : flush();
}

// Reads while it waits to write, so that replies never pile up at the server.
Status Client::flush() {
  for (std::string_view rest = unsent_.view(); !rest.empty();) {
    rest.remove_prefix(CELLAR_TRY(transport_.write(rest)));
    if (rest.empty()) break;
    transport_.wait(true);
    CELLAR_TRY(read_some());
  }
  unsent_.reset(2 * kChunk);
  return {};
}

Status Client::read_some() {
  if (taken_ == received_.size()) {
    received_.reset(2 * limits::kPageBytes);
    taken_ = 0;
  } else if (taken_ > received_.size() / 2) {
    received_.replace(0, std::exchange(taken_, 0), "");
  }
  char* const room = received_.reserve(kChunk);
  received_.commit(room + CELLAR_TRY(transport_.read({room, received_.room()})));
  return {};
}

Result<RawReply> Client::next_reply() {
  for (;;) {
    const std::string_view bytes = received_.view().substr(taken_);
    const Result<size_t> size = framer_.measure(bytes);
    if (!size) return error("{} does not speak the Redis protocol: {}", transport_.name(), size.status().message());
    taken_ += *size;
    if (*size > 0) return RawReply(bytes.substr(0, *size));
    if (unsent_.empty()) {
      if (!transport_.wait(false, patience_millis_)) return error("{} has stopped answering", transport_.name());
      CELLAR_TRY(read_some());
    }
    CELLAR_TRY(flush());
  }
}

Result<std::shared_ptr<Buffer>> Client::send_ahead(std::span<const std::string_view> words) {
  CELLAR_TRY(send(words));
  CELLAR_TRY(flush());
  return ahead_.emplace_back(std::make_shared<Buffer>());
}

Status Client::await() {
  for (const auto& reply : std::exchange(ahead_, {})) reply->append(CELLAR_TRY(next_reply()).bytes());
  return {};
}

Result<RawReply> Client::receive_raw() {
  CELLAR_TRY(await());
  return next_reply();
}

Result<Reply> Client::receive() { return CELLAR_TRY(receive_raw()).whole(); }

Result<Reply> Client::call(std::span<const std::string_view> words) {
  CELLAR_TRY(send(words));
  Reply reply = CELLAR_TRY(receive());
  if (reply.type == Reply::Type::kError) return server_error(reply.text);
  return reply;
}

}  // namespace cellar::tools
