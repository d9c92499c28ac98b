#pragma once

#include <cstdint>
#include <memory>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/function_ref.h"

namespace cellar {

class PartialSave;
class Reclaimer;
struct SavedKey;

// The numbers are stored in files.
enum class Type : uint8_t { kString = 0, kHash = 1, kList = 2, kSet = 3, kSortedSet = 4, kStream = 5 };

// As TYPE gives it.
constexpr std::string_view name_of(Type type) {
  constexpr std::string_view kNames[] = {"string", "hash", "list", "set", "zset", "stream"};
  return kNames[static_cast<size_t>(type)];
}

// The value of a Redis key, unless that is a short string. Each type describes its changes in bytes of its own, which
// go into the log and snapshots and so can never change meaning. Every function that changes a collection takes a
// Buffer to describe the change in, or null. A change invalidates all views into the collection, and must not be given
// one. Those that can remove much at once also take a Reclaimer to free it, or null to free it on the spot.
class Object {
 public:
  virtual ~Object() = default;

  virtual Type type() const = 0;
  // All the memory that it holds, itself included, in O(1).
  virtual size_t bytes() const = 0;
  // The name of the form that Redis would keep it in, for OBJECT ENCODING.
  virtual std::string_view encoding() const = 0;
  // Whether its key should go.
  virtual bool is_spent() const = 0;
  // When the first of its parts expires. Only a hash's fields do.
  virtual Deadline first_deadline() const { return kNever; }
  // Gives the changes that would make a new object into this one, in chunks of moderate size, none of which leaves it
  // spent.
  virtual void save(FunctionRef<void(std::string_view changes)> emit) const = 0;
  // Makes the changes, reading to the end. They may be any bytes: it fails the reader on what is malformed or does not
  // fit.
  virtual void apply(ByteReader& changes, Reclaimer* reclaimer) = 0;

  // Starts loading the first of its elements into the cache.
  virtual void prefetch_contents() const {}

  // Starts saving it for a snapshot. It must be larger than PartialSave::kLargestWhole, which no packed form is.
  virtual std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) = 0;
  // The save that still needs it, if any.
  virtual PartialSave* partial_save() const = 0;
};

// A new, empty collection; null for kString or an unknown type.
std::unique_ptr<Object> make_object(Type type);

}  // namespace cellar
