#include "engine/redis/set.h"

#include <algorithm>

#include "base/number.h"
#include "engine/redis/changes.h"
#include "engine/redis/object_save.h"

namespace cellar {
namespace {

size_t most_integers() {
  return std::min(encoding_limits.integers.load(), EncodingLimits::kPackedBytes / sizeof(int64_t));
}

// A stored format.
enum SetChange : uint8_t {
  kAddMember = 1,      // member
  kEraseMember = 2,    // member
  kUnpackMembers = 3,  // becomes a hash table
  kLeaveIntegers = 4,  // keeps the order of insertion from now on
};

}  // namespace

bool Set::contains(std::string_view member) const {
  if (!only_integers_) return members_.find(member).has_value();
  const std::optional<int64_t> integer = parse_integer(member);
  return integer && integers_.contains(*integer);
}

void Set::for_each(Visit visit) const {
  for (size_t rank = 0; rank < integers_.size(); ++rank) visit(IntegerText(integers_.at(rank)));
  members_.for_each([&](std::string_view member, std::string_view) { visit(member); });
}

uint64_t Set::scan(uint64_t cursor, size_t count, Visit visit) const {
  if (!only_integers_) return members_.scan(cursor, count, [&](std::string_view at, std::string_view) { visit(at); });
  for_each(visit);
  return 0;
}

void Set::sample(Sample sample, Visit visit) const {
  if (only_integers_) {
    sample.pick(size(), [&](size_t rank) { visit(IntegerText(integers_.at(rank))); });
  } else {
    members_.sample(sample, [&](std::string_view member, std::string_view) { visit(member); });
  }
}

void Set::expect(size_t count, Buffer* changes) {
  if (count <= (only_integers_ ? most_integers() : encoding_limits.set.entries.load()) || !members_.is_packed()) return;
  // A new set, which has had at most its first member, need not go straight to a hash table.
  const bool stays_packed = size() <= 1 && count <= encoding_limits.set.entries;
  describe(changes, stays_packed ? kLeaveIntegers : kUnpackMembers);
  if (!stays_packed) members_.unpack();
  leave_integers();
}

bool Set::add(std::string_view member, Buffer* changes) {
  if (!insert(member)) return false;
  describe(changes, kAddMember, member);
  return true;
}

void Set::add_new(std::string_view member) {
  only_integers_ ? void(insert(member)) : members_.add_new(member, {}, encoding_limits.set);
}

bool Set::insert(std::string_view member) {
  if (only_integers_) {
    const std::optional<int64_t> integer = parse_integer(member);
    if (integer && (size() < most_integers() || integers_.contains(*integer))) return integers_.add(*integer);
    if (integer) members_.unpack();
    leave_integers();
  }
  return members_.set(member, {}, encoding_limits.set);
}

bool Set::erase(std::string_view member, Buffer* changes) {
  const std::optional<int64_t> integer = only_integers_ ? parse_integer(member) : std::nullopt;
  if (integer ? !integers_.erase(*integer) : !members_.erase(member)) return false;
  describe(changes, kEraseMember, member);
  return true;
}

void Set::leave_integers() {
  if (integers_.size() >= encoding_limits.set.entries) members_.unpack();
  for (size_t rank = 0; rank < integers_.size(); ++rank)
    members_.set(IntegerText(integers_.at(rank)), {}, encoding_limits.set);
  integers_ = IntegerSet();
  only_integers_ = false;
}

std::string_view Set::encoding() const {
  return only_integers_ ? "intset" : members_.is_packed() ? "listpack" : "hashtable";
}

void Set::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  if (!only_integers_) saver.next().put_byte(members_.is_packed() ? kLeaveIntegers : kUnpackMembers);
  for_each([&](std::string_view member) { describe(&saver.next(), kAddMember, member); });
}

std::unique_ptr<PartialSave> Set::start_partial_save(const SavedKey& key) {
  return members_.start_partial_save(key, kUnpackMembers,
                                     [](Buffer& out, std::string_view member, std::string_view, Deadline /*deadline*/) {
                                       describe(&out, kAddMember, member);
                                     });
}

void Set::apply(ByteReader& changes, Reclaimer* /*reclaimer*/) {
  while (!changes.done()) {
    switch (const uint8_t change = changes.byte()) {
      case kAddMember:
      case kEraseMember: {
        const std::string_view member = take_element(changes);
        if (!changes.ok() || !(change == kAddMember ? insert(member) : erase(member, nullptr))) changes.fail();
        break;
      }
      case kUnpackMembers: members_.unpack(); [[fallthrough]];
      case kLeaveIntegers: leave_integers(); break;
      default: changes.fail();
    }
  }
}

}  // namespace cellar
