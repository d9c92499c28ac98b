#include <algorithm>
#include <cmath>
#include <deque>
#include <random>
#include <set>

#include "base/double_text.h"
#include "base/number.h"
#include "engine/redis/hash.h"
#include "engine/redis/list.h"
#include "engine/redis/set.h"
#include "engine/redis/sorted_set.h"
#include "engine/redis/stream.h"
#include "tests/support/test.h"

namespace cellar {
namespace {

using namespace std::string_view_literals;
using Strings = std::vector<std::string>;

template <typename Collection>
std::unique_ptr<Collection> from_changes(std::string_view changes) {
  auto collection = std::make_unique<Collection>();
  ByteReader in(changes);
  collection->apply(in, nullptr);
  REQUIRE(in.ok());
  return collection;
}

std::string saved(const Object& object) {
  std::string all;
  object.save([&](std::string_view changes) { all += changes; });
  return all;
}

Strings elements_of(const List& list, List::End from = List::kFront) {
  Strings elements;
  list.walk_from(from, [&](std::string_view element) {
    elements.emplace_back(element);
    return true;
  });
  if (from == List::kBack) std::reverse(elements.begin(), elements.end());
  return elements;
}

// Changes as the file format gives them, with every kind of change that each type has.
constexpr auto kHashChanges = "\1\1a\1x\1\1b\1y\2\1a\3"sv;
constexpr auto kTimedHashChanges = "\7\1\1a\1x\4\1b\1y\11\4\1c\1z\10\5\1b\1w\6\1a\7\6\1c\0"sv;
constexpr auto kListChanges = "\2\1a\2\1b\2\1a\2\1c\2\1a\1\1d\1\1e\3\1\4\1\5\1f\1\6\1g\3\7\1a\1\10\1c\1"sv;
constexpr auto kSetChanges = "\1\0017\1\0013\4\1\0015\1\1a\2\1a"sv;
constexpr auto kSortedSetChanges =
    "\1\1a\0\0\0\0\0\0\xf0\x3f\1\1b\0\0\0\0\0\0\0\xc0\1\1c\0\0\0\0\0\0\0\0\3\2\1c\4\1\1"sv;
constexpr auto kStreamChanges = "\1\1\0\1\1f\1u\1\2\0\1\1f\1v\1\2\1\1\1g\1w\2\2\0\3\1\4\7\1"sv;
constexpr auto kGroupChanges =
    "\6\1\0\1\1f\1u\5\2\0\1\1f\1v\7\1\0\3\0\3\x40\10\4\0\5\3\0"
    "\11\1g\12\2\0\3\14\1a\15\7\0\16\1\0\7\1\16\2\0\7\1\14\1b\16\2\0\10\2\16\3\0\10\1\20\3\0\14\1a\17\11\1h\13"sv;

TEST_CASE("the stored changes of a stream's groups keep their meaning") {
  const auto stream = from_changes<Stream>(kGroupChanges);
  CHECK(stream->size() == 2);
  CHECK(stream->last_id() == StreamId{4, 0});
  CHECK(stream->history().entries_added == 5);
  CHECK(stream->history().highest_deleted == StreamId{3, 0});
  REQUIRE(stream->groups().all().size() == 1);
  const ConsumerGroup& group = *stream->groups().find("g");
  CHECK(group.position.last_delivered == StreamId{2, 0});
  CHECK(group.position.entries_read == 2);
  CHECK(group.consumers.size() == 1);
  REQUIRE(group.pending.size() == 1);
  const PendingEntry& entry = *group.pending.with_id({2, 0});
  CHECK(entry.consumer->name == "b");
  CHECK(entry.delivered_at == 8);
  CHECK(entry.deliveries == 2);
}

TEST_CASE("the stored changes of each collection keep their meaning") {
  const auto hash = from_changes<Hash>(kHashChanges);
  CHECK(hash->size() == 1);
  CHECK(hash->fields().find("b") == "y");
  CHECK(hash->encoding() == "hashtable");

  Strings timed;
  const auto note = [&](std::string_view name, std::string_view value, Deadline deadline) {
    timed.push_back(fmt::format("{}={} {}", name, value, deadline == kNever ? 0 : deadline));
  };
  from_changes<Hash>(kTimedHashChanges)->fields().for_each_stored(note);
  CHECK(timed == Strings{"a=x 7", "b=w 9", "c=z 0"});

  CHECK(elements_of(*from_changes<List>(kListChanges)) == Strings{"d", "f", "g", "a"});

  Strings seen;
  from_changes<Set>(kSetChanges)->for_each([&](std::string_view member) { seen.emplace_back(member); });
  CHECK(seen == Strings{"3", "7", "5"});

  const auto sorted = from_changes<SortedSet>(kSortedSetChanges);
  CHECK(sorted->size() == 1);
  CHECK(sorted->score("b") == -2.0);

  const auto stream = from_changes<Stream>(kStreamChanges);
  CHECK(stream->last_id() == StreamId{7, 1});
  CHECK(stream->for_each({}, StreamId::highest(), false, 9, [&](StreamId id, Stream::Fields fields) {
    CHECK(id == StreamId{2, 1});
    CHECK(Strings(fields.begin(), fields.end()) == Strings{"g", "w"});
  }) == 1);
}

TEST_CASE("a collection that was given damaged changes can still be saved and loaded") {
  const uint64_t seed = test::seed(1);
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  const std::pair<Type, std::string_view> samples[] = {
      {Type::kHash, kHashChanges},   {Type::kHash, kTimedHashChanges},      {Type::kList, kListChanges},
      {Type::kSet, kSetChanges},     {Type::kSortedSet, kSortedSetChanges}, {Type::kStream, kStreamChanges},
      {Type::kStream, kGroupChanges}};
  for (const auto& [type, sample] : samples) {
    size_t refused = 0;
    for (int round = 0; round < 3000; ++round) {
      std::string damaged(sample.substr(0, sample.size() - random() % 3));
      for (size_t i = 0; i <= random() % 3; ++i) {
        damaged[random() % damaged.size()] = static_cast<char>(random() % 2 == 0 ? random() % 17 : random());
      }
      const auto object = make_object(type);
      ByteReader in(damaged);
      object->apply(in, nullptr);
      refused += in.ok() ? 0 : 1;

      const std::string image = saved(*object);
      const auto copy = make_object(type);
      ByteReader again(image);
      copy->apply(again, nullptr);
      REQUIRE((again.ok() && saved(*copy).size() == image.size()));
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("a list of elements of any size behaves as a deque, and its changes repeat it") {
  const uint64_t seed = test::seed(2);
  CAPTURE(seed);
  std::mt19937_64 random(seed);
  List list;
  std::deque<std::string> model;
  Buffer changes;
  for (int step = 0; step < 20000; ++step) {
    constexpr size_t kSizes[] = {0, 1, 1, 30, 30, 30, 127, 128, 128, 700, 4090, 17000};
    const std::string element(kSizes[random() % (step % 4000 < 2000 ? 9 : 12)], static_cast<char>(0x7f + random() % 2));
    const List::End end = random() % 2 == 0 ? List::kFront : List::kBack;
    const size_t index = random() % (model.size() + 1);
    const size_t count = random() % 300 == 0 ? index : std::min<size_t>(random() % 3, model.size());
    if (end == List::kBack) std::reverse(model.begin(), model.end());
    const auto place = [&](size_t width) { return end == List::kFront ? index : list.size() - width - index; };
    if (const uint64_t choice = random() % 8; choice < 3) {
      list.push(end, element, &changes);
      model.push_front(element);
    } else if (choice < 5) {
      list.insert(place(0), element, &changes);
      model.insert(model.begin() + index, element);
    } else if (choice == 5 && index < model.size()) {
      REQUIRE((list.at(place(1)) == model[index]));
      list.replace(place(1), element, &changes);
      model[index] = element;
    } else if (choice == 6) {
      list.pop(end, count, &changes, nullptr);
      model.erase(model.begin(), model.begin() + count);
    } else {
      size_t left = count;
      const size_t removed = std::erase_if(model, [&](const auto& at) { return left > 0 && at == element && left--; });
      REQUIRE(list.remove(end, count, element, &changes) == removed);
    }
    if (end == List::kBack) std::reverse(model.begin(), model.end());
    if (step % 50 == 0) REQUIRE((elements_of(list, end) == Strings(model.begin(), model.end())));
  }
  CHECK((elements_of(*from_changes<List>(changes.view())) == Strings(model.begin(), model.end())));
  list.pop(List::kFront, list.size(), nullptr, nullptr);
  CHECK(list.bytes() == List().bytes());
}

TEST_CASE("a sample has the size asked for, repeats only if allowed, and can reach every member") {
  for (const std::string prefix : {"", "m"}) {
    for (const size_t size : {1, 20, 600}) {
      Set set;
      for (size_t i = 0; i < size; ++i) set.add(prefix + std::to_string(i), nullptr);
      for (const Sample sample : {Sample{1}, Sample{5}, Sample{15}, Sample{400}, Sample{700}, Sample{30, true}}) {
        std::set<std::string> reached;
        for (size_t round = 0; round < 1 + 100 * size / sample.count && reached.size() < size; ++round) {
          Strings drawn;
          set.sample(sample, [&](std::string_view member) { drawn.emplace_back(member); });
          REQUIRE(drawn.size() == (sample.repeats ? sample.count : std::min(sample.count, size)));
          REQUIRE((sample.repeats || std::set(drawn.begin(), drawn.end()).size() == drawn.size()));
          reached.insert(drawn.begin(), drawn.end());
        }
        CHECK(reached.size() == size);
      }
    }
  }
}

TEST_CASE("doubles are printed as Redis 8 prints them, and read back the same") {
  for (const std::string_view text : {"0", "-0", "3", "-1.5", "0.1", "0.000001", "1e-7", "4611686018427387904", "1e+19",
                                      "1.0284696906865328e+5", "5e-324", "1.7976931348623157e+308", "inf", "-inf"}) {
    CHECK(std::string_view(DoubleText(parse_double(text).value())) == text);
  }
  std::mt19937_64 random(test::seed(3));
  for (int i = 0; i < 20000; ++i) {
    const auto value = std::bit_cast<double>(random());
    if (!std::isnan(value)) REQUIRE(parse_double(DoubleText(value)) == value);
  }
  for (const std::string_view text : {"", " 1", "1 ", "nan", "1e999", "1e-999", "1x"}) CHECK(!parse_double(text));
}

}  // namespace
}  // namespace cellar
