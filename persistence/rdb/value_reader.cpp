#include "persistence/rdb/value_reader.h"

#include <bitset>
#include <cmath>
#include <limits>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "engine/redis/hash.h"
#include "engine/redis/list.h"
#include "engine/redis/set.h"
#include "engine/redis/sorted_set.h"
#include "persistence/rdb/elements.h"
#include "persistence/rdb/stream_format.h"

namespace cellar::rdb {
namespace {

// A Bloom filter with one hash. A packed collection would otherwise be searched for each element that it is given.
class SeenNames {
 public:
  // Notes the name. The result is false for one that has come before, and for a few others.
  bool is_surely_new(std::string_view name) {
    const size_t bit = hash_key(name) % bits_.size();
    const bool is_new = !bits_[bit];
    bits_[bit] = true;
    return is_new;
  }

 private:
  std::bitset<4096> bits_;
};

// A collection that is being read. It takes nothing more once the input has failed.
template <typename Collection>
class Builder {
 public:
  explicit Builder(Input& in) : in_(in) {}

  Collection* operator->() const { return built_.get(); }
  Value finish() { return {std::move(built_)}; }

  // Runs `add`, which should add one element that has these strings.
  template <typename Add>
  void add(std::string_view first, std::string_view second, const Add& add) {
    if (std::max(first.size(), second.size()) > limits::kValue) in_.fail(too_long());
    if (!in_.ok()) return;
    const size_t before = built_->size();
    add(*built_);
    if (built_->size() == before) in_.fail(error("it has '{}' twice", printable(first)));
  }

 private:
  Input& in_;
  std::unique_ptr<Collection> built_ = std::make_unique<Collection>();
};

void push(Builder<List>& list, std::string_view element) {
  list.add(element, {}, [&](List& to) { to.push(List::kBack, element, nullptr); });
}

void push_all(Builder<List>& list, Input& in, Elements::Form form) {
  for (Elements elements(in, form); !elements.done();) push(list, elements.string());
}

Value read_list(Input& in, Tag tag) {
  // What a node of Redis's list holds.
  constexpr uint64_t kOneElement = 1;
  constexpr uint64_t kManyElements = 2;
  Builder<List> list(in);
  for (uint64_t left = tag == Tag::kListZiplist ? 1 : in.count(); left > 0 && in.ok(); --left) {
    const uint64_t node = tag == Tag::kListOfListpacks ? in.length() : tag == Tag::kList ? kOneElement : kManyElements;
    if (node == kOneElement) {
      push(list, in.string());
    } else if (node == kManyElements) {
      push_all(list, in, tag == Tag::kListOfListpacks ? Elements::kListpack : Elements::kZiplist);
    } else {
      in.fail("a list's node is malformed");
    }
  }
  return list.finish();
}

Value read_set(Input& in, Tag tag) {
  Builder<Set> set(in);
  SeenNames seen;
  const auto add = [&](std::string_view member) {
    set.add(member, {},
            [&](Set& to) { seen.is_surely_new(member) ? to.add_new(member) : void(to.add(member, nullptr)); });
  };
  if (tag == Tag::kSet) {
    uint64_t left = in.count();
    for (set->expect(left, nullptr); left > 0 && in.ok(); --left) add(in.string());
  } else {
    if (tag == Tag::kSetListpack) set->leave_integers();
    for (Elements members(in, tag == Tag::kSetListpack ? Elements::kListpack : Elements::kIntset); !members.done();) {
      add(members.string());
    }
  }
  return set.finish();
}

double read_text_score(Input& in) {
  constexpr uint8_t kNotANumber = 253;
  constexpr uint8_t kPlusInfinity = 254;
  const uint8_t size = in.byte();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (size > kNotANumber) return size == kPlusInfinity ? kInfinity : -kInfinity;
  return parse_double(size < kNotANumber ? in.bytes(size) : "").value_or(std::nan(""));
}

Value read_sorted_set(Input& in, Tag tag) {
  Builder<SortedSet> set(in);
  const auto add = [&](std::string_view member, double score, bool is_last = false) {
    if (std::isnan(score)) in.fail("a score is not a number");
    set.add(member, {}, [&](SortedSet& to) { is_last ? to.add_last(member, score) : to.set(member, score, nullptr); });
  };
  if (tag == Tag::kSortedSet || tag == Tag::kSortedSetOfText) {
    uint64_t left = in.count();
    set->expect(left, nullptr);
    for (std::string member; left > 0 && in.ok(); --left) {
      member = in.string();
      add(member, tag == Tag::kSortedSet ? in.fixed<double>() : read_text_score(in));
    }
  } else {
    SeenNames seen;
    std::pair<double, std::string> highest(-std::numeric_limits<double>::infinity(), "");
    for (Elements pairs(in, tag == Tag::kSortedSetZiplist ? Elements::kZiplist : Elements::kListpack); !pairs.done();) {
      const std::string_view member = pairs.string();
      const double score = pairs.score();
      const bool is_highest = score > highest.first || (score == highest.first && member > highest.second);
      if (is_highest) {
        highest.first = score;
        highest.second = member;
      }
      add(member, score, seen.is_surely_new(member) && is_highest);
    }
  }
  return set.finish();
}

// `deadline` is 0 for none.
void set_field(Builder<Hash>& hash, Input& in, std::string_view name, std::string_view value, uint64_t deadline) {
  if (deadline >= kNever) in.fail("a field's deadline is out of range");
  hash.add(name, value,
           [&](Hash& to) { to.set(name, value, deadline == 0 ? kNever : static_cast<Deadline>(deadline), nullptr); });
}

// Where a hash that is not compact has its fields' deadlines.
enum class FieldDeadlines : uint8_t {
  kNone,
  kBefore,          // as lengths
  kBeforeRelative,  // the same, but less the hash's earliest and plus 1
  kAfter,           // 8 bytes each, and -1 for none
};

Value read_hash(Input& in, FieldDeadlines deadlines) {
  Builder<Hash> hash(in);
  const uint64_t base = deadlines == FieldDeadlines::kBeforeRelative ? in.fixed<uint64_t>() - 1 : 0;
  uint64_t left = in.count();
  hash->expect(left, nullptr);
  for (std::string name, value; left > 0 && in.ok(); --left) {
    const bool is_before = deadlines == FieldDeadlines::kBefore || deadlines == FieldDeadlines::kBeforeRelative;
    const uint64_t before = is_before ? in.length() : 0;
    name = in.string();
    if (deadlines == FieldDeadlines::kAfter) {
      value = in.string();
      const auto after = in.fixed<int64_t>();
      set_field(hash, in, name, value, after == -1 ? 0 : std::clamp<int64_t>(after, 1, kNever - 1));
    } else {
      set_field(hash, in, name, in.string(), before == 0 ? 0 : base + before);
    }
  }
  return hash.finish();
}

Value read_compact_hash(Input& in, Elements::Form form) {
  Builder<Hash> hash(in);
  SeenNames seen;
  for (Elements fields(in, form); !fields.done();) {
    const std::string_view name = fields.string();
    const std::string_view value = fields.string();
    hash.add(name, value, [&](Hash& to) {
      seen.is_surely_new(name) ? to.add_new(name, value) : void(to.set(name, value, nullptr));
    });
  }
  return hash.finish();
}

// The fields that expire come first, soonest first.
Value read_compact_expiring_hash(Input& in) {
  struct Expiring {
    std::string name;
    std::string value;
    uint64_t deadline;
  };
  Builder<Hash> hash(in);
  hash->allow_deadlines(nullptr);
  std::vector<Expiring> expiring;
  for (Elements fields(in, Elements::kListpack); !fields.done();) {
    const std::string_view name = fields.string();
    const std::string_view value = fields.string();
    if (const auto deadline = static_cast<uint64_t>(fields.integer()); deadline != 0) {
      expiring.push_back({std::string(name), std::string(value), deadline});
    } else {
      set_field(hash, in, name, value, 0);
    }
  }
  // A field goes before those that have the same deadline, so this keeps their order.
  for (; !expiring.empty(); expiring.pop_back()) {
    set_field(hash, in, expiring.back().name, expiring.back().value, expiring.back().deadline);
  }
  return hash.finish();
}

Value refuse(Input& in, std::string_view what) {
  in.fail(Status(kUnsupported, fmt::format("it is {}, which Cellar lacks", what)));
  return {};
}

}  // namespace

Value Value::read(Input& in, Tag tag, Version version) {
  if (version == kValkey9 && tag == Tag::kValkeyExpiringHash) return read_hash(in, FieldDeadlines::kAfter);
  switch (tag) {
    case Tag::kString: {
      const std::string_view text = in.string();
      if (text.size() > limits::kValue) in.fail(too_long());
      return {nullptr, text};
    }
    case Tag::kList:
    case Tag::kListZiplist:
    case Tag::kListOfZiplists:
    case Tag::kListOfListpacks: return read_list(in, tag);
    case Tag::kSet:
    case Tag::kSetIntset:
    case Tag::kSetListpack: return read_set(in, tag);
    case Tag::kSortedSetOfText:
    case Tag::kSortedSet:
    case Tag::kSortedSetZiplist:
    case Tag::kSortedSetListpack: return read_sorted_set(in, tag);
    case Tag::kHash: return read_hash(in, FieldDeadlines::kNone);
    case Tag::kDraftExpiringHash: return read_hash(in, FieldDeadlines::kBefore);
    case Tag::kExpiringHash: return read_hash(in, FieldDeadlines::kBeforeRelative);
    case Tag::kHashZipmap: return read_compact_hash(in, Elements::kZipmap);
    case Tag::kHashZiplist: return read_compact_hash(in, Elements::kZiplist);
    case Tag::kHashListpack: return read_compact_hash(in, Elements::kListpack);
    case Tag::kExpiringHashListpack: in.fixed<uint64_t>(); [[fallthrough]];  // the earliest deadline
    case Tag::kDraftExpiringHashListpack: return read_compact_expiring_hash(in);
    case Tag::kStream:
    case Tag::kStreamWithCounters:
    case Tag::kStreamWithActivity:
    case Tag::kStreamWithProducers:
    case Tag::kStreamWithReleases: return {read_stream(in, tag)};
    case Tag::kDraftModule:
    case Tag::kModule: return refuse(in, fmt::format("of the module type {}", module_name(in.length())));
    case Tag::kArray: return refuse(in, "an array");
  }
  in.fail(error("{} is not the number of a type", static_cast<int>(tag)));
  return {};
}

bool Value::copy_if_simple(Input& in, Tag tag, Buffer& out) {
  const bool is_one_string = tag == Tag::kString || tag == Tag::kHashListpack || tag == Tag::kSetListpack ||
                             tag == Tag::kSortedSetListpack || (tag >= Tag::kHashZipmap && tag <= Tag::kHashZiplist);
  const bool is_counted = tag == Tag::kList || tag == Tag::kSet || tag == Tag::kHash || tag == Tag::kSortedSet ||
                          tag == Tag::kListOfZiplists || tag == Tag::kListOfListpacks;
  // A count of 14 bits at most.
  if (!is_one_string && !(is_counted && in.peek() < kLength32)) return false;
  for (uint64_t left = is_one_string ? 1 : in.copy_length(out); left > 0 && in.ok(); --left) {
    if (tag == Tag::kListOfListpacks) in.copy_length(out);
    in.copy_string(out);
    if (tag == Tag::kHash) in.copy_string(out);
    if (tag == Tag::kSortedSet) out.append(in.bytes(sizeof(double)));
  }
  return true;
}

void Value::move_to(Key& key, Deadline deadline) {
  if (object == nullptr) return key.set_string(string, deadline);
  key.set_object(std::move(object));
  if (deadline != kNever) key.set_deadline(deadline);
}

std::string module_name(uint64_t id) {
  // Nine letters of six bits each, above ten bits of version.
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kLetters[id >> shift & 0x3f];
  return name;
}

}  // namespace cellar::rdb
