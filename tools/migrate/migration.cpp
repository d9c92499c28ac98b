#include "tools/migrate/migration.h"

#include <chrono>
#include <random>

#include "base/glob.h"
#include "base/text.h"
#include "engine/keys/slot.h"
#include "tools/cli/progress.h"
#include "tools/client/pipeline.h"
#include "tools/migrate/source.h"
#include "tools/migrate/value_copier.h"
#include "tools/tables/key_counter.h"

namespace cellar::tools {
namespace {

using Clock = std::chrono::steady_clock;

struct Key {
  enum class State : uint8_t { kCopying, kFailed, kGone, kRepeated };

  std::string name;
  std::string type;
  KeyDeadline deadline;
  bool as_row = false;
  // A key is built under another name and renamed, so that no client sees half of it.
  std::string draft;
  Reply first_part;
  Reply first_lives;
  bool is_begun = false;
  State state = State::kCopying;
};

Status send(Client& client, const Words& words) {
  return client.send(std::vector<std::string_view>(words.begin(), words.end()));
}

// A hash tag with the key's slot, since a cluster renames only within one.
uint32_t tag_beside(std::string_view key) {
  static const std::vector<uint32_t> kTags = [] {
    std::vector<uint32_t> tags(kHashSlots);
    for (uint32_t tag = 1, missing = kHashSlots; missing > 0; ++tag) {
      missing -= std::exchange(tags[slot_of(std::to_string(tag))], tag) == 0 ? 1 : 0;
    }
    return tags;
  }();
  return kTags[slot_of(key)];
}

// Works on one page of SCAN at a time, in steps that each take one round trip for all its keys.
class Migration {
 public:
  Migration(Client& source, Client& target, const MigrateRequest& request, int64_t database, MigrateCounts& counts)
      : source_(source),
        target_(target),
        request_(request),
        database_(database),
        counts_(counts),
        writes_(target,
                [this](Pipeline::Tag tag, const Reply& reply) { return check_write(keys_[tag.origin], reply); }) {}

  Status run() {
    Progress progress(fmt::format("keys of database {}", database_),
                      static_cast<uint64_t>(CELLAR_TRY(source_.call({"DBSIZE"})).integer));
    has_field_expiry_ = CELLAR_TRY(may_have_field_expiry());
    std::string cursor = "0";
    do {
      Reply page = CELLAR_TRY(source_.call({"SCAN", cursor, "COUNT", "256"}));
      cursor = page.elements.at(0).text;
      keys_.clear();
      for (Reply& name : page.elements.at(1).elements) keys_.push_back({std::move(name.text)});
      CELLAR_TRY(inspect());
      CELLAR_TRY(check_target());
      CELLAR_TRY(copy_values());
      CELLAR_TRY(publish());
      count();
      progress.update(seen_.distinct());
    } while (cursor != "0");
    return {};
  }

 private:
  // Any other refusal than "unknown command" leaves it possible, and so does INFO if the command has been renamed.
  Result<bool> may_have_field_expiry() {
    if (!is_unknown_command(CELLAR_TRY(reply_to(source_, {"HPTTL", draft_prefix_, "FIELDS", "1", "field"}))))
      return true;
    return CELLAR_TRY(info_total(source_, "keyspace", "subexpiry=")).value_or(0) > 0 ||
           CELLAR_TRY(info_total(source_, "keyspace", "keys_with_volatile_items=")).value_or(0) > 0;
  }

  Status for_each_copying(FunctionRef<Status(Key&)> step) {
    for (Key& key : keys_) {
      if (key.state == Key::State::kCopying) CELLAR_TRY(step(key));
    }
    return {};
  }

  void fail(Key& key, std::string_view why) const {
    if (std::exchange(key.state, Key::State::kFailed) == Key::State::kFailed) return;
    ++counts_.failed;
    fmt::print(stderr, "not copied: '{}' in database {}: {}\n", printable(key.name), database_, why);
  }

  Status check_write(Key& key, const Reply& reply) const {
    if (reply.type != Reply::Type::kError) return {};
    if (!concerns_one_command(reply)) return server_error(reply.text);
    if (reply.text == "ERR no such key" && key.state == Key::State::kCopying) {
      key.state = Key::State::kGone;  // its draft has expired
    } else {
      fail(key, server_error(reply.text).message());
    }
    return {};
  }

  Status write(const Key& key, const Words& command) {
    return writes_.send(std::vector<std::string_view>(command.begin(), command.end()),
                        {static_cast<uint64_t>(&key - keys_.data())});
  }

  Status inspect() {
    for (const Key& key : keys_) {
      CELLAR_TRY(send(source_, {"TYPE", key.name}));
      CELLAR_TRY(send(source_, {"PTTL", key.name}));
    }
    for (Key& key : keys_) {
      const Reply type = CELLAR_TRY(source_.receive());
      const Reply life = CELLAR_TRY(source_.receive());
      key.type = type.text;
      key.as_row = key.type == "hash" && !request_.into.empty() && glob_match(request_.hashes, key.name);
      key.draft =
          key.as_row ? key.name : fmt::format("{}{{{}}}{}", draft_prefix_, tag_beside(key.name), &key - keys_.data());
      if (life.integer >= 0) key.deadline = Clock::now() + std::chrono::milliseconds(life.integer);
      // SCAN may give a key twice.
      if (seen_.add(key.name) > 1) {
        key.state = Key::State::kRepeated;
      } else if (type.type == Reply::Type::kError || life.type == Reply::Type::kError) {
        fail(key, "the source replied: " + printable(life.text.empty() ? type.text : life.text, 300));
      } else if (key.type == "none" || life.integer == -2) {
        key.state = Key::State::kGone;
      } else if (first_read(key.type, key.name).empty()) {
        fail(key, fmt::format("Cellar has no type '{}'", printable(key.type)));
      }
    }
    return {};
  }

  Status check_target() {
    if (request_.replace) return {};
    CELLAR_TRY(for_each_copying([&](const Key& key) {
      return send(target_, key.as_row
                               ? Words{"CGET", request_.into, key.name, "FAMILY", request_.family, "COLLIMIT", "1"}
                               : Words{"EXISTS", key.name});
    }));
    return for_each_copying([&](Key& key) -> Status {
      const Reply found = CELLAR_TRY(target_.receive());
      if (found.integer != 0 || !found.elements.empty()) fail(key, "it is already there; --replace overwrites it");
      return check_write(key, found);
    });
  }

  Status copy_values() {
    CELLAR_TRY(for_each_copying([&](const Key& key) { return send(source_, first_read(key.type, key.name)); }));
    CELLAR_TRY(for_each_copying([&](Key& key) -> Status {
      key.first_part = CELLAR_TRY(source_.receive());
      return {};
    }));
    if (has_field_expiry_) CELLAR_TRY(read_first_lives());
    CELLAR_TRY(for_each_copying([&](Key& key) { return copy_one(key); }));
    return writes_.drain();
  }

  Status read_first_lives() {
    std::vector<Key*> asked;
    CELLAR_TRY(for_each_copying([&](Key& key) {
      const Words command = key.type == "hash" ? lives_read(key.name, key.first_part) : Words();
      if (command.empty()) return Status();
      asked.push_back(&key);
      return send(source_, command);
    }));
    for (Key* key : asked) key->first_lives = CELLAR_TRY(source_.receive());
    return {};
  }

  Status copy_one(Key& key) {
    const auto write_part = [&](const Words& command) -> Status {
      const bool is_first = !std::exchange(key.is_begun, true);
      if (!is_first || !key.as_row) return write(key, command);
      Words replacing = command;
      replacing.insert(replacing.end(), {"DEL", "FAMILY", request_.family});
      return write(key, replacing);
    };
    const std::string_view table = key.as_row ? std::string_view(request_.into) : std::string_view();
    Status copied = copy_value(
        {source_, key.name, key.type, key.draft, table, request_.family, key.deadline, has_field_expiry_, write_part},
        std::move(key.first_part), std::move(key.first_lives));
    if (copied && !key.is_begun) key.state = Key::State::kGone;
    if (copied.code() != kKeyFailure) return copied;
    fail(key, copied.message());
    return {};
  }

  Status publish() {
    for (Key& key : keys_) {
      if (!key.is_begun || key.as_row) continue;
      if (key.state == Key::State::kFailed) {
        CELLAR_TRY(write(key, {"DEL", key.draft}));
        continue;
      }
      if (key.deadline)
        CELLAR_TRY(write(key, {"PEXPIRE", key.draft, std::to_string(milliseconds_until(*key.deadline))}));
      CELLAR_TRY(write(key, {"RENAME", key.draft, key.name}));
    }
    return writes_.drain();
  }

  void count() {
    for (const Key& key : keys_) {
      if (key.state == Key::State::kCopying) ++(key.as_row ? counts_.rows : counts_.keys_by_type[key.type]);
      counts_.gone += key.state == Key::State::kGone ? 1 : 0;
    }
  }

  Client& source_;
  Client& target_;
  const MigrateRequest& request_;
  int64_t database_;
  MigrateCounts& counts_;
  Pipeline writes_;  // tagged with places in keys_
  std::string draft_prefix_ = fmt::format("cellar-migrate:{:08x}:", std::random_device()());
  bool has_field_expiry_ = false;
  KeyCounter seen_;
  std::vector<Key> keys_;
};

}  // namespace

Status migrate_database(Client& source, Client& target, const MigrateRequest& request, int64_t database,
                        MigrateCounts& counts) {
  return Migration(source, target, request, database, counts).run();
}

}  // namespace cellar::tools
