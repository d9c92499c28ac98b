#include <algorithm>
#include <charconv>
#include <set>

#include "tools/migrate/value_copier.h"

namespace cellar::tools {
namespace {

struct EntryId {
  static EntryId of(std::string_view text) {
    EntryId id;
    const char* const hyphen = std::from_chars(text.begin(), text.end(), id.time).ptr;
    if (hyphen != text.end()) std::from_chars(hyphen + 1, text.end(), id.sequence);
    return id;
  }

  // Redis 5 has no exclusive ranges.
  EntryId next() const { return {time + (sequence == UINT64_MAX ? 1 : 0), sequence + 1}; }
  std::string text() const { return fmt::format("{}-{}", time, sequence); }
  auto operator<=>(const EntryId&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0

  uint64_t time = 0;
  uint64_t sequence = 0;
};

constexpr EntryId kHighestEntryId = {UINT64_MAX, UINT64_MAX};

// An entry can be pending after it has left the stream, but can be claimed only while it is there. So a placeholder
// stands in for it until the groups have been made.
class StreamCopier {
 public:
  explicit StreamCopier(const ValueCopy& copy) : copy_(copy) {}

  Status run(const Reply& groups) {
    for (const Reply& group : groups.elements) CELLAR_TRY(read_group(field_of(group, "name").text));
    // Entries that are added after this are left, so that the copy ends.
    const Reply info = CELLAR_TRY(copy_.read({"XINFO", "STREAM", copy_.key}));
    const std::string& last_id = field_of(info, "last-generated-id").text;

    // This makes even an empty stream.
    CELLAR_TRY(copy_.write({"XGROUP", "CREATE", copy_.target, "", "0", "MKSTREAM"}));
    CELLAR_TRY(copy_.write({"XGROUP", "DESTROY", copy_.target, ""}));
    CELLAR_TRY(copy_entries(EntryId::of(last_id)));
    for (const Words& command : making_groups_) CELLAR_TRY(copy_.write(command));
    CELLAR_TRY(remove_placeholders());

    const int64_t added = std::max(field_of(info, "entries-added").integer, copied_);
    Words set_id = {"XSETID", copy_.target, last_id, "ENTRIESADDED", std::to_string(added)};
    if (const std::string& deleted = field_of(info, "max-deleted-entry-id").text; !deleted.empty()) {
      set_id.insert(set_id.end(), {"MAXDELETEDID", deleted});
    }
    CELLAR_TRY(copy_.write(set_id));
    for (const Reply& group : groups.elements) {
      const Reply& read = field_of(group, "entries-read");
      CELLAR_TRY(copy_.write({"XGROUP", "SETID", copy_.target, field_of(group, "name").text,
                              field_of(group, "last-delivered-id").text, "ENTRIESREAD",
                              std::to_string(read.type == Reply::Type::kInteger ? read.integer : -1)}));
    }
    return {};
  }

 private:
  Status read_group(const std::string& group) {
    making_groups_.push_back({"XGROUP", "CREATE", copy_.target, group, "0"});
    for (const Reply& consumer : CELLAR_TRY(copy_.read({"XINFO", "CONSUMERS", copy_.key, group})).elements) {
      making_groups_.push_back({"XGROUP", "CREATECONSUMER", copy_.target, group, field_of(consumer, "name").text});
    }
    for (EntryId last;; last = last.next()) {
      const Reply part =
          CELLAR_TRY(copy_.read({"XPENDING", copy_.key, group, last.text(), "+", std::to_string(kMigratedPart)}));
      for (const Reply& entry : part.elements) {
        const std::vector<Reply>& parts = entry.elements;  // id, consumer, idle time and deliveries
        pending_.insert(last = EntryId::of(parts.at(0).text));
        // An entry that XNACK has released has no idle time, and may be claimed at once.
        const bool is_released = parts.at(2).integer < 0;
        making_groups_.push_back({"XCLAIM", copy_.target, group, parts[1].text, "0", parts[0].text,
                                  is_released ? "TIME" : "IDLE", std::to_string(is_released ? 0 : parts[2].integer),
                                  "RETRYCOUNT", std::to_string(parts.at(3).integer), "FORCE", "JUSTID"});
      }
      if (part.elements.size() < kMigratedPart || last == kHighestEntryId) return {};
    }
  }

  Status copy_entries(EntryId last_id) {
    for (EntryId at;; at = at.next()) {
      Reply part = CELLAR_TRY(
          copy_.read({"XRANGE", copy_.key, at.text(), last_id.text(), "COUNT", std::to_string(kMigratedPart)}));
      for (Reply& entry : part.elements) {
        at = EntryId::of(entry.elements.at(0).text);
        pending_.erase(at);
        CELLAR_TRY(add_placeholders_up_to(at));
        Words command = {"XADD", copy_.target, at.text()};
        for (Reply& item : entry.elements.at(1).elements) command.push_back(std::move(item.text));
        CELLAR_TRY(copy_.write(command));
        if (copied_++ == 0) first_ = at;
      }
      if (part.elements.size() < kMigratedPart || at == last_id) return add_placeholders_up_to(last_id);
    }
  }

  Status add_placeholders_up_to(EntryId id) {
    for (; !pending_.empty() && *pending_.begin() <= id; pending_.erase(pending_.begin())) {
      CELLAR_TRY(copy_.write({"XADD", copy_.target, pending_.begin()->text(), "", ""}));
      placeholders_.push_back(*pending_.begin());
    }
    return {};
  }

  // Those at the start are trimmed, which unlike XDEL does not mark the stream as having gaps.
  Status remove_placeholders() const {
    if (placeholders_.empty()) return {};
    if (copied_ == 0) return copy_.write({"XTRIM", copy_.target, "MAXLEN", "0"});
    for (const EntryId id : placeholders_) {
      if (id > first_) CELLAR_TRY(copy_.write({"XDEL", copy_.target, id.text()}));
    }
    return copy_.write({"XTRIM", copy_.target, "MINID", first_.text()});
  }

  const ValueCopy& copy_;
  std::vector<Words> making_groups_;
  std::set<EntryId> pending_;  // that have yet to be reached
  std::vector<EntryId> placeholders_;
  int64_t copied_ = 0;
  EntryId first_;
};

}  // namespace

Status copy_stream(const ValueCopy& copy, const Reply& groups) { return StreamCopier(copy).run(groups); }

}  // namespace cellar::tools
