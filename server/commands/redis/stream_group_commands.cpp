#include <algorithm>

#include "server/commands/groups.h"
#include "server/commands/redis/stream_arguments.h"

// The commands that manage and describe streams and their consumer groups.
namespace cellar {
namespace {

Status xgroup_needs_key() {
  return error(
      "The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM option "
      "to create an empty stream automatically.");
}

// The group that an XGROUP subcommand names.
Result<const ConsumerGroup*> existing_group(const OpenKey& key, std::string_view name) {
  const ConsumerGroup* group = CELLAR_TRY(key.as<Stream>())->groups().find(name);
  if (group != nullptr) return group;
  return key.exists() ? no_such_group(key, name) : xgroup_needs_key();
}

// The options of XGROUP CREATE and SETID.
struct PositionOptions {
  static Result<PositionOptions> parse(Arguments& args, bool creates) {
    PositionOptions options;
    while (!args.done()) {
      if (creates && args.take("MKSTREAM")) {
        options.makes_stream = true;
      } else if (args.remaining() > 1 && args.take("ENTRIESREAD")) {
        options.entries_read = CELLAR_TRY(args.integer());
        if (options.entries_read < -1) return error("value for ENTRIESREAD must be positive or -1");
      } else {
        return wrong_subcommand_arity(args.all());
      }
    }
    return options;
  }

  GroupPosition position_in(const Stream& stream, StreamId id) const {
    if (entries_read < 0) return {id};
    return {id, static_cast<int64_t>(std::min(static_cast<uint64_t>(entries_read), stream.history().entries_added))};
  }

  bool makes_stream = false;
  int64_t entries_read = -1;
};

Status xgroup_create(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::string_view name = args.next();
  const std::string_view start = args.next();
  const PositionOptions options = CELLAR_TRY(PositionOptions::parse(args, true));
  const Stream& stream = *CELLAR_TRY(key.as<Stream>());
  if (!key.exists() && !options.makes_stream) return xgroup_needs_key();
  if (args.all().size() > 8) return wrong_subcommand_arity(args.all());
  const StreamId id = start == "$" ? stream.last_id() : CELLAR_TRY(parse_stream_id(start));
  if (stream.groups().find(name) != nullptr) return {"BUSYGROUP", "Consumer Group name already exists"};
  const GroupPosition position = options.position_in(stream, id);
  if (!key.exists()) key.set_object(std::make_unique<Stream>());
  edit_group(key, name, [&](StreamGroups::Editor& editor) { editor.set_position(position); });
  key.notify(KeyEvent::kStream, "xgroup-create");
  reply.ok();
  return {};
}

Status xgroup_setid(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::string_view name = args.next();
  const std::string_view start = args.next();
  const PositionOptions options = CELLAR_TRY(PositionOptions::parse(args, false));
  CELLAR_TRY(existing_group(key, name));
  if (args.all().size() > 7) return wrong_subcommand_arity(args.all());
  const auto& stream = static_cast<const Stream&>(*key.object());
  const StreamId id = start == "$" ? stream.last_id() : CELLAR_TRY(parse_stream_id_or_end(start));
  edit_group(key, name, [&](StreamGroups::Editor& editor) { editor.set_position(options.position_in(stream, id)); });
  key.notify(KeyEvent::kStream, "xgroup-setid");
  reply.ok();
  return {};
}

Status xgroup_destroy(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const std::string_view name = args.next();
  const bool exists = CELLAR_TRY(key.as<Stream>())->groups().find(name) != nullptr;
  if (!key.exists()) return xgroup_needs_key();
  reply.integer(exists);
  if (!exists) return {};
  edit_group(key, name, [&](StreamGroups::Editor& editor) { editor.erase_group(key.reclaimer()); });
  key.notify(KeyEvent::kStream, "xgroup-destroy");
  key.offer();  // so that its blocked consumers are told
  return {};
}

Status xgroup_createconsumer(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const ConsumerGroup& group = *CELLAR_TRY(existing_group(key, args.next()));
  bool is_new = false;
  edit_group(key, group.name,
             [&](StreamGroups::Editor& editor) { is_new = editor.use_consumer(args.next(), now_in_millis(session)); });
  if (is_new) key.notify(KeyEvent::kStream, "xgroup-createconsumer");
  reply.integer(is_new);
  return {};
}

Status xgroup_delconsumer(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const ConsumerGroup& group = *CELLAR_TRY(existing_group(key, args.next()));
  const Consumer* consumer = group.find_consumer(args.peek());
  reply.integer(consumer != nullptr ? consumer->pending.size() : 0);
  if (consumer == nullptr) return {};
  edit_group(key, group.name, [&](StreamGroups::Editor& editor) {
    editor.use_consumer(args.peek(), 0);
    editor.erase_consumer();
  });
  key.notify(KeyEvent::kStream, "xgroup-delconsumer");
  return {};
}

Result<const Stream*> existing_stream(const OpenKey& key) {
  if (!key.exists()) return error("no such key");
  return key.as<Stream>();
}

Status xsetid(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  const StreamId id = CELLAR_TRY(parse_stream_id(args.next()));
  std::optional<uint64_t> entries_added;
  StreamId highest_deleted;
  while (!args.done()) {
    if (args.take("ENTRIESADDED")) {
      const int64_t count = CELLAR_TRY(args.integer());
      if (count < 0) return error("entries_added must be positive");
      entries_added = count;
    } else if (args.take("MAXDELETEDID")) {
      highest_deleted = CELLAR_TRY(parse_stream_id(CELLAR_TRY(args.value())));
      if (id < highest_deleted) {
        return error("The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
      }
    } else {
      return syntax_error();
    }
  }
  const Stream& old = *CELLAR_TRY(existing_stream(key));
  if (id < old.history().highest_deleted) {
    return error("The ID specified in XSETID is smaller than current max_deleted_entry_id");
  }
  if (id < old.highest_id()) return error("The ID specified in XSETID is smaller than the target stream top item");
  if (entries_added && *entries_added < old.size()) {
    return error("The entries_added specified in XSETID is smaller than the target stream length");
  }
  const Stream::History history{id, entries_added.value_or(old.history().entries_added),
                                highest_deleted != StreamId() ? highest_deleted : old.history().highest_deleted};
  key.change<Stream>([&](Stream& stream, Buffer* changes) { stream.set_history(history, changes); }, Key::kUnheard);
  key.notify(KeyEvent::kStream, "xsetid");
  reply.ok();
  return {};
}

// Writes a name in one of XINFO's maps, whose value comes next.
Reply& info_field(Reply& reply, std::string_view name) {
  reply.bulk(name);
  return reply;
}

void write_position(Reply& reply, const Stream& stream, const GroupPosition& position) {
  const auto write_if_known = [&](std::string_view name, std::optional<int64_t> number) {
    number ? info_field(reply, name).integer(*number) : info_field(reply, name).null();
  };
  write_stream_id(info_field(reply, "last-delivered-id"), position.last_delivered);
  write_if_known("entries-read", position.entries_read);
  write_if_known("lag", stream.lag_of(position));
}

Status xinfo_groups(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const Stream& stream = *CELLAR_TRY(existing_stream(key));
  reply.array(stream.groups().all().size());
  for (const auto& [name, group] : stream.groups().all()) {
    reply.map(6);
    info_field(reply, "name").bulk(name);
    info_field(reply, "consumers").integer(group->consumers.size());
    info_field(reply, "pending").integer(group->pending.size());
    write_position(reply, stream, group->position);
  }
  return {};
}

Status xinfo_consumers(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  CELLAR_TRY(existing_stream(key));
  const ConsumerGroup& group = *CELLAR_TRY(existing_group(key, args.next()));
  const auto since = [&](int64_t time) { return std::max<int64_t>(now_in_millis(session) - time, 0); };
  reply.array(group.consumers.size());
  for (const auto& [name, consumer] : group.consumers) {
    reply.map(4);
    info_field(reply, "name").bulk(name);
    info_field(reply, "pending").integer(consumer.pending.size());
    info_field(reply, "idle").integer(since(consumer.seen_at));
    info_field(reply, "inactive").integer(consumer.active_at ? since(*consumer.active_at) : -1);
  }
  return {};
}

Status write_pending_in_full(const Session& session, const PendingList& pending, size_t most, bool with_consumers,
                             Reply& reply) {
  info_field(reply, "pel-count").integer(pending.size());
  info_field(reply, "pending").array(std::min(most, pending.size()));
  for (auto at = pending.first(); at && most > 0; at.next(), --most) {
    CELLAR_TRY(session.check_reply_size(reply));
    reply.array(with_consumers ? 4 : 3);
    write_stream_id(reply, at->id());
    if (with_consumers) reply.bulk(at->consumer->name);
    reply.integer(at->delivered_at);
    reply.integer(at->deliveries);
  }
  return {};
}

Status write_groups_in_full(const Session& session, const Stream& stream, size_t most, Reply& reply) {
  reply.array(stream.groups().all().size());
  for (const auto& [name, group] : stream.groups().all()) {
    reply.map(7);
    info_field(reply, "name").bulk(name);
    write_position(reply, stream, group->position);
    CELLAR_TRY(write_pending_in_full(session, group->pending, most, true, reply));
    info_field(reply, "consumers").array(group->consumers.size());
    for (const auto& [consumer_name, consumer] : group->consumers) {
      reply.map(5);
      info_field(reply, "name").bulk(consumer_name);
      info_field(reply, "seen-time").integer(consumer.seen_at);
      info_field(reply, "active-time").integer(consumer.active_at.value_or(-1));
      CELLAR_TRY(write_pending_in_full(session, consumer.pending, most, false, reply));
    }
  }
  return {};
}

// How many entries XINFO STREAM ... FULL shows in each list; nothing without FULL.
Result<std::optional<size_t>> parse_full(Arguments& args) {
  constexpr size_t kUsual = 10;
  if (args.done()) return std::optional<size_t>();
  if (!args.take("FULL") || (!args.done() && (args.remaining() != 2 || !args.take("COUNT")))) {
    return wrong_subcommand_arity(args.all());
  }
  const int64_t count = args.done() ? -1 : CELLAR_TRY(args.integer());
  return std::optional(count < 0 ? kUsual : count == 0 ? SIZE_MAX : static_cast<size_t>(count));
}

Status xinfo_stream(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const Stream& stream = *CELLAR_TRY(existing_stream(key));
  const std::optional<size_t> full = CELLAR_TRY(parse_full(args));
  reply.map(full ? 9 : 10);
  info_field(reply, "length").integer(stream.size());
  info_field(reply, "radix-tree-keys").integer(stream.node_count());
  info_field(reply, "radix-tree-nodes").integer(stream.node_count() + 1);  // the fewest that such a tree could have
  write_stream_id(info_field(reply, "last-generated-id"), stream.last_id());
  write_stream_id(info_field(reply, "max-deleted-entry-id"), stream.history().highest_deleted);
  info_field(reply, "entries-added").integer(stream.history().entries_added);
  write_stream_id(info_field(reply, "recorded-first-entry-id"), stream.lowest_id());
  if (full) {
    write_stream_entries(info_field(reply, "entries"), stream, {}, StreamId::highest(), false, *full);
    return write_groups_in_full(session, stream, *full, info_field(reply, "groups"));
  }
  info_field(reply, "groups").integer(stream.groups().all().size());
  const auto write = [&](StreamId id, Stream::Fields fields) { write_stream_entry(reply, id, fields); };
  for (const bool last : {false, true}) {
    info_field(reply, last ? "last-entry" : "first-entry");
    if (stream.for_each({}, StreamId::highest(), last, 1, write) == 0) reply.null();
  }
  return {};
}

constexpr KeyPositions kStreamAfterSubcommand = {2, 2, 1};

constexpr CommandSpec kStreamGroupCommands[] = {
    {"xgroup|create", -5, kGrows, acl::kStream, kStreamAfterSubcommand, xgroup_create,
     "key group (id|$) [MKSTREAM] [ENTRIESREAD entries-read]", "Creates a consumer group."},
    {"xgroup|setid", -5, kWrite, acl::kStream, kStreamAfterSubcommand, xgroup_setid,
     "key group (id|$) [ENTRIESREAD entries-read]", "Sets the id after which a group goes on reading."},
    {"xgroup|destroy", 4, kWrite, acl::kStream, kStreamAfterSubcommand, xgroup_destroy, "key group",
     "Deletes a consumer group."},
    {"xgroup|createconsumer", 5, kGrows, acl::kStream, kStreamAfterSubcommand, xgroup_createconsumer,
     "key group consumer", "Adds a consumer to a group."},
    {"xgroup|delconsumer", 5, kWrite, acl::kStream, kStreamAfterSubcommand, xgroup_delconsumer, "key group consumer",
     "Deletes a consumer and its pending entries, and counts those."},
    {"xsetid", -3, kGrows | kFast, acl::kStream, kFirstKey, xsetid,
     "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     "Sets a stream's last id and its counters."},
    {"xinfo|stream", -3, kReadOnly, acl::kStream, kStreamAfterSubcommand, xinfo_stream, "key [FULL [COUNT count]]",
     "Describes a stream."},
    {"xinfo|groups", 3, kReadOnly, acl::kStream, kStreamAfterSubcommand, xinfo_groups, "key",
     "Describes a stream's consumer groups."},
    {"xinfo|consumers", 4, kReadOnly, acl::kStream, kStreamAfterSubcommand, xinfo_consumers, "key group",
     "Describes a group's consumers."},
};

}  // namespace

CommandSpecs stream_group_commands() { return kStreamGroupCommands; }

}  // namespace cellar
