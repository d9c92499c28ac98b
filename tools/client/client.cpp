#include "tools/client/client.h"

#include <hiredis/hiredis.h>

#include "base/limits.h"
#include "base/text.h"
#include "tools/client/request.h"

namespace cellar::tools {
namespace {

constexpr size_t kChunk = 64 * limits::kKiB;

Reply convert(const redisReply& raw) {
  switch (raw.type) {
    case REDIS_REPLY_INTEGER: return {.type = Reply::Type::kInteger, .integer = raw.integer};
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS: return {.type = Reply::Type::kText, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ERROR: return {.type = Reply::Type::kError, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ARRAY: {
      Reply array{.type = Reply::Type::kArray};
      array.elements.reserve(raw.elements);
      for (size_t i = 0; i < raw.elements; ++i) array.elements.push_back(convert(*raw.element[i]));
      return array;
    }
    default: return {};
  }
}

}  // namespace

Status server_error(std::string_view text) {
  return error("the server replied: {}{}", printable(text, 300),
               text.starts_with("NOAUTH") ? " Give the password with -a or REDISCLI_AUTH." : "");
}

Client::Client(Transport transport) : transport_(std::move(transport)), reader_(redisReaderCreate(), redisReaderFree) {}

Result<Client> Client::connect(const Endpoint& endpoint) {
  Client client(CELLAR_TRY(Transport::connect(endpoint)));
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
  char bytes[kChunk];
  // A failure to take the bytes shows at the next redisReaderGetReply().
  redisReaderFeed(reader_.get(), bytes, CELLAR_TRY(transport_.read(bytes)));
  return {};
}

Result<Reply> Client::receive() {
  for (;;) {
    void* raw = nullptr;
    if (redisReaderGetReply(reader_.get(), &raw) != REDIS_OK) {
      return error("{} does not speak the Redis protocol: {}", transport_.name(), printable(reader_->errstr));
    }
    const std::unique_ptr<void, decltype(&freeReplyObject)> owned(raw, freeReplyObject);
    if (raw != nullptr) return convert(*static_cast<const redisReply*>(raw));
    if (unsent_.empty()) {
      transport_.wait(false);
      CELLAR_TRY(read_some());
    }
    CELLAR_TRY(flush());
  }
}

Result<Reply> Client::call(std::span<const std::string_view> words) {
  CELLAR_TRY(send(words));
  Reply reply = CELLAR_TRY(receive());
  if (reply.type == Reply::Type::kError) return server_error(reply.text);
  return reply;
}

}  // namespace cellar::tools
