#include "engine/redis/hash.h"

#include <vector>

#include "engine/redis/changes.h"
#include "engine/redis/object_save.h"

namespace cellar {
namespace {

// A stored format.
enum HashChange : uint8_t {
  kSetField = 1,          // name, value
  kEraseField = 2,        // name
  kUnpackFields = 3,      // becomes a hash table
  kSetTimedField = 4,     // name, value, deadline
  kSetFieldValue = 5,     // name, value: keeps the deadline, which kSetField removes
  kSetFieldDeadline = 6,  // name, deadline
  kAllowDeadlines = 7,    // see Hash::allow_deadlines()
};

void describe_set(Buffer& out, std::string_view name, std::string_view value, Deadline deadline) {
  describe(&out, deadline == kNever ? kSetField : kSetTimedField, name);
  out.put_string(value);
  if (deadline != kNever) put_deadline(out, deadline);
}

}  // namespace

void Hash::expect(size_t count, Buffer* changes) {
  if (count <= encoding_limits.hash.entries || !fields_.is_packed()) return;
  describe(changes, kUnpackFields);
  fields_.unpack();
}

bool Hash::set(std::string_view name, std::string_view value, std::optional<Deadline> deadline, Buffer* changes) {
  if (changes != nullptr && deadline) {
    describe_set(*changes, name, value, *deadline);
  } else if (changes != nullptr) {
    describe(changes, kSetFieldValue, name);
    changes->put_string(value);
  }
  return fields_.set(name, value, encoding_limits.hash, deadline);
}

void Hash::add_new(std::string_view name, std::string_view value) {
  fields_.add_new(name, value, encoding_limits.hash);
}

bool Hash::set_deadline(std::string_view name, Deadline deadline, Buffer* changes) {
  allow_deadlines(changes);
  if (!fields_.set_deadline(name, deadline)) return false;
  describe(changes, kSetFieldDeadline, name);
  if (changes != nullptr) put_deadline(*changes, deadline);
  return true;
}

size_t Hash::erase_expired(Timestamp now, size_t most, Buffer* changes) {
  size_t count = 0;
  for (; count < most && has_passed(first_deadline(), now); ++count) {
    const std::string_view name = fields_.first_to_expire();
    describe(changes, kEraseField, name);
    fields_.erase(name);
  }
  return count;
}

void Hash::allow_deadlines(Buffer* changes) {
  if (!fields_.is_packed() || fields_.is_timed()) return;
  describe(changes, kAllowDeadlines);
  fields_.allow_deadlines();
}

std::string_view Hash::encoding() const {
  return fields_.is_timed() ? "listpackex" : fields_.is_packed() ? "listpack" : "hashtable";
}

bool Hash::erase(std::string_view name, Buffer* changes) {
  if (!fields_.erase(name)) return false;
  describe(changes, kEraseField, name);
  return true;
}

void Hash::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  if (!fields_.is_packed()) saver.next().put_byte(kUnpackFields);
  if (fields_.is_timed()) saver.next().put_byte(kAllowDeadlines);
  // A packed field goes before those with the same deadline, so their order is kept by saving them backward.
  std::vector<std::pair<std::string_view, FieldMap::Stored>> timed;
  fields_.for_each_stored([&](std::string_view name, std::string_view value, Deadline deadline) {
    if (fields_.is_timed() && deadline != kNever) return timed.push_back({name, {value, deadline}});
    describe_set(saver.next(), name, value, deadline);
  });
  for (auto at = timed.rbegin(); at != timed.rend(); ++at) {
    describe_set(saver.next(), at->first, at->second.value, at->second.deadline);
  }
}

std::unique_ptr<PartialSave> Hash::start_partial_save(const SavedKey& key) {
  return fields_.start_partial_save(key, kUnpackFields, describe_set);
}

void Hash::apply(ByteReader& changes, Reclaimer* /*reclaimer*/) {
  while (!changes.done()) {
    switch (const uint8_t change = changes.byte()) {
      case kSetField:
      case kSetTimedField:
      case kSetFieldValue: {
        const std::string_view name = take_element(changes);
        const std::string_view value = take_element(changes);
        const Deadline deadline = change == kSetTimedField ? take_deadline(changes) : kNever;
        if (changes.ok()) set(name, value, change == kSetFieldValue ? std::nullopt : std::optional(deadline), nullptr);
        break;
      }
      case kSetFieldDeadline: {
        const std::string_view name = take_element(changes);
        const Deadline deadline = take_deadline(changes);
        if (!changes.ok() || !set_deadline(name, deadline, nullptr)) changes.fail();
        break;
      }
      case kAllowDeadlines: fields_.allow_deadlines(); break;
      case kEraseField: {
        const std::string_view name = take_element(changes);
        if (!changes.ok() || !erase(name, nullptr)) changes.fail();
        break;
      }
      case kUnpackFields: fields_.unpack(); break;
      default: changes.fail();
    }
  }
}

}  // namespace cellar
