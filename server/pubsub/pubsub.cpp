#include "server/pubsub/pubsub.h"

#include "base/glob.h"
#include "base/text.h"
#include "server/core/session.h"

namespace cellar {
namespace {

std::shared_ptr<const std::string> encode(std::initializer_list<std::string_view> parts) {
  Reply reply;
  reply.array(parts.size());
  for (const std::string_view part : parts) reply.bulk(part);
  return std::make_shared<const std::string>(reply.bytes().view());
}

// Waiting for the global lock keeps a transaction's messages behind its record in the log.
void deliver_when_woken(Session& session) {
  if (session.state.find<Subscriber>() == nullptr || session.atomic) return;
  session.context().hold(GlobalLock::kShared, true);
  session.state.find<Subscriber>()->deliver();
  session.context().release();
}

}  // namespace

size_t PubSub::publish(std::string_view channel, std::string_view message) {
  size_t reached = 0;
  const auto send = [&](const std::set<Subscriber*>& audience, const Subscriber::Message& encoded) {
    for (Subscriber* subscriber : audience) subscriber->receive(encoded);
    reached += audience.size();
  };
  const ScopedLock lock(mutex_);
  const Audiences& channels = audiences(Topic::kChannel);
  if (const auto found = channels.find(channel); found != channels.end()) {
    send(found->second, encode({"message", channel, message}));
  }
  for (const auto& [pattern, audience] : audiences(Topic::kPattern)) {
    if (glob_match(pattern, channel)) send(audience, encode({"pmessage", pattern, channel, message}));
  }
  return reached;
}

void PubSub::tell_monitors(std::string_view line) {
  const auto encoded = std::make_shared<const std::string>(fmt::format("+{}\r\n", line));
  const ScopedLock lock(mutex_);
  for (const auto& [name, audience] : audiences(Topic::kCommands)) {
    for (Subscriber* subscriber : audience) subscriber->receive(encoded);
  }
}

size_t PubSub::names(Topic topic) const {
  const ScopedLock lock(mutex_);
  return audiences(topic).size();
}

void PubSub::for_each_name(Topic topic, FunctionRef<void(std::string_view)> visit) const {
  const ScopedLock lock(mutex_);
  for (const auto& [name, audience] : audiences(topic)) visit(name);
}

size_t PubSub::subscribers(Topic topic, std::string_view name) const {
  const ScopedLock lock(mutex_);
  const auto found = audiences(topic).find(name);
  return found == audiences(topic).end() ? 0 : found->second.size();
}

Subscriber& Subscriber::of(Session& session) {
  if (session.state.find<Subscriber>() == nullptr) session.state.emplace<Subscriber>(session);
  return *session.state.find<Subscriber>();
}

Subscriber::~Subscriber() { leave_all(); }

void Subscriber::join(Topic topic, std::string_view name) {
  names_[static_cast<size_t>(topic)].emplace(name);
  update_class();
  PubSub& pubsub = session_.service<PubSub>();
  const ScopedLock lock(pubsub.mutex_);
  pubsub.audiences(topic)[std::string(name)].insert(this);
  if (topic == Topic::kCommands) pubsub.has_monitors_ = true;
}

void Subscriber::leave(Topic topic, std::string_view name) {
  Names& joined = names_[static_cast<size_t>(topic)];
  const auto found = joined.find(name);
  if (found == joined.end()) return;
  unregister(topic, name);
  joined.erase(found);
  update_class();
  if (!session_.atomic) deliver();
}

void Subscriber::leave_all() {
  for (const Topic topic : {Topic::kChannel, Topic::kPattern, Topic::kCommands}) {
    for (const std::string& name : names(topic)) unregister(topic, name);
  }
  names_ = {};
  update_class();
}

void Subscriber::unregister(Topic topic, std::string_view name) {
  PubSub& pubsub = session_.service<PubSub>();
  const ScopedLock lock(pubsub.mutex_);
  const auto found = pubsub.audiences(topic).find(name);
  found->second.erase(this);
  if (found->second.empty()) pubsub.audiences(topic).erase(found);
  pubsub.has_monitors_ = !pubsub.audiences(Topic::kCommands).empty();
}

void Subscriber::update_class() {
  const OutputLimit::Class now = subscriptions() > 0 ? OutputLimit::kPubSub : OutputLimit::kNormal;
  if (std::exchange(session_.output_class, now) != now) {
    std::atomic<size_t>& clients = session_.service<PubSub>().clients_;
    now == OutputLimit::kPubSub ? ++clients : --clients;
  }
  inbox_limit_ = session_.config().output_limits[now].hard;
}

void Subscriber::receive(const Message& message) {
  const ScopedLock lock(inbox_mutex_);
  if (overflowed_) return;
  if (inbox_.empty()) session_.node().post(session_.id(), deliver_when_woken);
  inbox_.push_back(message);
  inbox_bytes_ += message->size();
  overflowed_ = inbox_limit_ > 0 && inbox_bytes_ > inbox_limit_;
  if (overflowed_) inbox_.clear();
}

void Subscriber::deliver() {
  inbox_limit_ = session_.config().output_limits[session_.output_class].hard;
  std::vector<Message> messages;
  bool overflowed = false;
  {
    const ScopedLock lock(inbox_mutex_);
    messages.swap(inbox_);
    inbox_bytes_ = 0;
    overflowed = overflowed_;
  }
  if (overflowed && std::exchange(session_.ending, Session::kAtOnce) != Session::kAtOnce) {
    log(LogLevel::kWarning, "closed client {}: its messages passed client-output-buffer-limit",
        printable(session_.transport().peer_address));
  }
  if (session_.ending != Session::kOpen) return;
  Buffer& output = session_.reply.bytes();
  for (const Message& message : messages) {
    const size_t start = output.size();
    output.append(*message);
    if (session_.reply.resp3() && message->front() == '*') output.data()[start] = '>';
  }
}

bool only_listens(const Session& session) {
  return session.output_class == OutputLimit::kPubSub && !session.reply.resp3();
}

}  // namespace cellar
