#include "server/pubsub/pubsub.h"

#include "base/glob.h"
#include "server/core/session.h"

namespace cellar {
namespace {

Push message_of(std::initializer_list<std::string_view> parts) {
  Reply reply;
  reply.array(parts.size());
  for (const std::string_view part : parts) reply.bulk(part);
  return {Push::kEncoded, std::make_shared<const std::string>(reply.bytes().view())};
}

size_t send_to(const std::set<Inbox*>& audience, const Push& push) {
  for (Inbox* inbox : audience) inbox->receive(push);
  return audience.size();
}

}  // namespace

size_t PubSub::publish(std::string_view channel, std::string_view message, Topic topic) {
  const bool is_sharded = topic == Topic::kShardChannel;
  size_t reached = 0;
  const ScopedLock lock(mutex_);
  if (const auto found = audiences(topic).find(channel); found != audiences(topic).end()) {
    reached += send_to(found->second, message_of({is_sharded ? "smessage" : "message", channel, message}));
  }
  if (is_sharded) return reached;
  for (const auto& [pattern, audience] : audiences(Topic::kPattern)) {
    if (glob_match(pattern, channel)) reached += send_to(audience, message_of({"pmessage", pattern, channel, message}));
  }
  return reached;
}

void PubSub::tell_monitors(std::string_view line) {
  const Push push{Push::kEncoded, std::make_shared<const std::string>(fmt::format("+{}\r\n", line))};
  const ScopedLock lock(mutex_);
  for (const auto& [name, audience] : audiences(Topic::kCommands)) send_to(audience, push);
}

std::shared_ptr<Inbox> PubSub::reach(uint64_t session_id) {
  std::shared_ptr<Inbox> inbox = open_inbox(session_id);
  // Only its own thread may give a session the Subscriber that will close the inbox.
  Worker& worker = node_.worker_of(session_id);
  worker.post([this, &worker, session_id] {
    Session* session = worker.find(session_id);
    if (session == nullptr) return close_inbox(session_id);
    const auto lock = worker.lock_sessions();
    Subscriber::of(*session);
  });
  return inbox;
}

std::shared_ptr<Inbox> PubSub::open_inbox(uint64_t session_id) {
  const ScopedLock lock(mutex_);
  std::shared_ptr<Inbox>& inbox = inboxes_[session_id];
  if (inbox == nullptr) inbox = std::make_shared<Inbox>(node_, session_id);
  return inbox;
}

void PubSub::close_inbox(uint64_t session_id) {
  const ScopedLock lock(mutex_);
  if (const auto entry = inboxes_.extract(session_id)) entry.mapped()->close();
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

Subscriber::Subscriber(Session& session)
    : session_(session), inbox_(session.service<PubSub>().open_inbox(session.id())) {
  limit_inbox();
}

Subscriber::~Subscriber() {
  leave_all();
  session_.service<PubSub>().close_inbox(session_.id());
}

void Subscriber::join(Topic topic, std::string_view name) {
  names_[static_cast<size_t>(topic)].emplace(name);
  update_class();
  PubSub& pubsub = session_.service<PubSub>();
  const ScopedLock lock(pubsub.mutex_);
  pubsub.audiences(topic)[std::string(name)].insert(inbox_.get());
  if (topic == Topic::kCommands) pubsub.has_monitors_ = true;
}

void Subscriber::leave(Topic topic, std::string_view name) {
  Names& joined = names_[static_cast<size_t>(topic)];
  const auto found = joined.find(name);
  if (found == joined.end()) return;
  unregister(topic, name);
  if (!session_.atomic) deliver();
  joined.erase(found);
  update_class();
}

void Subscriber::leave_all() {
  for (const Topic topic : kTopics) {
    for (const std::string& name : names(topic)) unregister(topic, name);
  }
  names_ = {};
  update_class();
}

size_t Subscriber::subscriptions(Topic topic) const {
  if (topic == Topic::kShardChannel) return names(topic).size();
  return names(Topic::kChannel).size() + names(Topic::kPattern).size();
}

void Subscriber::unregister(Topic topic, std::string_view name) {
  PubSub& pubsub = session_.service<PubSub>();
  const ScopedLock lock(pubsub.mutex_);
  const auto found = pubsub.audiences(topic).find(name);
  found->second.erase(inbox_.get());
  if (found->second.empty()) pubsub.audiences(topic).erase(found);
  pubsub.has_monitors_ = !pubsub.audiences(Topic::kCommands).empty();
}

void Subscriber::update_class() {
  const bool listens = subscriptions(Topic::kChannel) + subscriptions(Topic::kShardChannel) > 0;
  if (listens == (session_.output_class == OutputLimit::kPubSub)) return;
  session_.output_class = listens ? OutputLimit::kPubSub : OutputLimit::kNormal;
  std::atomic<size_t>& clients = session_.service<PubSub>().clients_;
  listens ? ++clients : --clients;
  limit_inbox();
}

void Subscriber::limit_inbox() { inbox_->set_limit(session_.config().output_limits[session_.output_class].hard); }

void Subscriber::deliver() {
  limit_inbox();
  inbox_->deliver(session_);
}

bool only_listens(const Session& session) {
  return session.output_class == OutputLimit::kPubSub && !session.reply.resp3();
}

}  // namespace cellar
