#include "base/glob.h"
#include "base/limits.h"
#include "server/commands/groups.h"
#include "server/core/session.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"

namespace cellar {
namespace {

void confirm(Session& session, Topic topic, std::optional<std::string_view> name, Reply& reply) {
  reply.push(3);
  reply.bulk(session.command->name);
  reply.bulk_or_null(name);
  reply.integer(session.state.find<Subscriber>()->subscriptions(topic));
}

template <Topic kTopic>
Status subscribe(Session& session, Arguments& args, Reply& reply) {
  if (kTopic == Topic::kShardChannel && session.atomic)
    return error("SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  const Arguments::List names = args.rest();
  for (const std::string_view name : names) {
    // Every publisher pays for matching it.
    if (kTopic == Topic::kPattern && name.size() > limits::kGlob) {
      return error("a pattern may have at most {} bytes", limits::kGlob);
    }
  }
  for (const std::string_view name : names) {
    Subscriber::of(session).join(kTopic, name);
    confirm(session, kTopic, name, reply);
  }
  return {};
}

template <Topic kTopic>
Status unsubscribe(Session& session, Arguments& args, Reply& reply) {
  Subscriber& subscriber = Subscriber::of(session);
  const Arguments::List given = args.rest();
  std::vector<std::string> names(given.begin(), given.end());
  if (names.empty()) names.assign(subscriber.names(kTopic).begin(), subscriber.names(kTopic).end());
  if (names.empty()) confirm(session, kTopic, std::nullopt, reply);
  for (const std::string& name : names) {
    subscriber.leave(kTopic, name);
    confirm(session, kTopic, name, reply);
  }
  return {};
}

template <Topic kTopic>
Status publish(Session& session, Arguments& args, Reply& reply) {
  const std::string_view channel = args.next();
  const std::string_view message = args.next();
  if (Routing* routing = session.node().routing()) {
    routing->publish(session, kTopic == Topic::kShardChannel, channel, message);
  } else {
    session.service<Replication>().relay(session, kTopic, channel, message);
  }
  reply.integer(session.service<PubSub>().publish(channel, message, kTopic));
  return {};
}

template <Topic kTopic>
Status channels(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 1) return wrong_subcommand_arity(args.all());
  const size_t opened = reply.open();
  size_t count = 0;
  session.service<PubSub>().for_each_name(kTopic, [&](std::string_view channel) {
    if (!args.done() && !glob_match(args.peek(), channel)) return;
    reply.bulk(channel);
    ++count;
  });
  reply.close_array(opened, count);
  return {};
}

template <Topic kTopic>
Status numsub(Session& session, Arguments& args, Reply& reply) {
  reply.array(2 * args.remaining());
  for (const std::string_view channel : args.rest()) {
    reply.bulk(channel);
    reply.integer(session.service<PubSub>().subscribers(kTopic, channel));
  }
  return {};
}

Status numpat(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.integer(session.service<PubSub>().names(Topic::kPattern));
  return {};
}

constexpr uint32_t kSubscription = kPubSub | kLoading | kStale;
constexpr uint32_t kSubscribes = kSubscription | kNoScript | kWhileListening;
constexpr uint32_t kPublishes = kSubscription | kFast | kNamesChannel | kMayWrite;

constexpr CommandSpec kPubsubCommands[] = {
    {"subscribe", -2, kSubscribes | kNamesChannels, 0, kNoKeys, subscribe<Topic::kChannel>, "channel...",
     "Listens to channels."},
    {"psubscribe", -2, kSubscribes | kNamesPatterns, 0, kNoKeys, subscribe<Topic::kPattern>, "pattern...",
     "Listens to the channels that match globs."},
    {"unsubscribe", -1, kSubscribes, 0, kNoKeys, unsubscribe<Topic::kChannel>, "[channel]...",
     "Stops listening to these channels, or to all."},
    {"punsubscribe", -1, kSubscribes, 0, kNoKeys, unsubscribe<Topic::kPattern>, "[pattern]...",
     "Stops listening to these patterns, or to all."},
    {"publish", 3, kPublishes, 0, kNoKeys, publish<Topic::kChannel>, "channel message",
     "Sends a message, and returns how many subscriptions it reached."},
    {"pubsub|channels", -2, kSubscription, 0, kNoKeys, channels<Topic::kChannel>, "[pattern]",
     "Lists the channels that have subscribers."},
    {"pubsub|numsub", -2, kSubscription, 0, kNoKeys, numsub<Topic::kChannel>, "[channel]...",
     "Counts the subscribers of channels."},
    {"pubsub|numpat", 2, kSubscription, 0, kNoKeys, numpat, "", "Counts the patterns that have subscribers."},
    {"ssubscribe", -2, kSubscribes | kNamesChannels, 0, kNoKeys, subscribe<Topic::kShardChannel>, "shardchannel...",
     "Listens to shard channels."},
    {"sunsubscribe", -1, kSubscribes, 0, kNoKeys, unsubscribe<Topic::kShardChannel>, "[shardchannel]...",
     "Stops listening to these shard channels, or to all."},
    {"spublish", 3, kPublishes, 0, kNoKeys, publish<Topic::kShardChannel>, "shardchannel message",
     "Sends a message to a shard channel, and returns how many clients it reached."},
    {"pubsub|shardchannels", -2, kSubscription, 0, kNoKeys, channels<Topic::kShardChannel>, "[pattern]",
     "Lists the shard channels that have subscribers."},
    {"pubsub|shardnumsub", -2, kSubscription, 0, kNoKeys, numsub<Topic::kShardChannel>, "[shardchannel]...",
     "Counts the subscribers of shard channels."},
};

}  // namespace

CommandSpecs pubsub_commands() { return kPubsubCommands; }

}  // namespace cellar
