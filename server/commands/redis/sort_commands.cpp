#include <algorithm>

#include "base/arena.h"
#include "base/number.h"
#include "engine/redis/list.h"
#include "engine/redis/set.h"
#include "engine/redis/sorted_set.h"
#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/commands/groups.h"
#include "server/commands/redis/hash_access.h"

namespace cellar {
namespace {

// The operand of BY or GET. An element takes the place of its first *, which gives the name of a string, or with
// ->field after it that of a hash. # is the element itself.
class SortPattern {
 public:
  explicit SortPattern(std::string_view text) : text_(text), star_(text.find('*')) {
    const size_t arrow = names_keys() ? text.find("->", star_) : std::string_view::npos;
    if (arrow == std::string_view::npos || arrow + 2 == text.size()) return;
    field_ = text.substr(arrow + 2);
    text_ = text.substr(0, arrow);
  }

  bool names_keys() const { return star_ != std::string_view::npos; }

  // If it names keys, the whole database must be locked. `name` is scratch space.
  std::optional<std::string_view> look_up(Session& session, std::string_view element, std::string& name) const {
    if (!names_keys()) return text_ == "#" ? std::optional(element) : std::nullopt;
    name.assign(text_.substr(0, star_)).append(element).append(text_.substr(star_ + 1));
    const OpenKey key(session, session.database(), session.database().locate(name), Key::kRead);
    if (!key.holds(field_.empty() ? Type::kString : Type::kHash)) return std::nullopt;
    if (field_.empty()) return key.string();
    return static_cast<const Hash*>(key.object())->fields().find(field_, field_time(session));
  }

 private:
  std::string_view text_;
  size_t star_;
  std::string_view field_;
};

struct SortRequest {
  static Result<SortRequest> parse(const Session& session, Arguments& args) {
    bool may_read_all = false;
    const auto pattern = [&](std::string_view option) -> Result<SortPattern> {
      const SortPattern parsed(args.next());
      const bool is_free = option == "BY" && !parsed.names_keys();
      may_read_all =
          may_read_all || (!is_free && Login::of(session).user().may_read_every_key(*session.command, args.all()));
      if (is_free || may_read_all) return parsed;
      return error("{} option of SORT denied due to insufficient ACL permissions.", option);
    };
    const auto takes = [&](std::string_view word, size_t values) {
      return args.remaining() > values && args.take(word);
    };
    SortRequest request{args.next()};
    while (!args.done()) {
      if (const bool ascends = args.take("ASC"); ascends || args.take("DESC")) {
        request.descends = !ascends;
      } else if (args.take("ALPHA")) {
        request.as_text = true;
      } else if (takes("LIMIT", 2)) {
        request.skipped = static_cast<size_t>(std::max<int64_t>(CELLAR_TRY(args.integer()), 0));
        request.most = static_cast<size_t>(CELLAR_TRY(args.integer()));  // a negative one becomes vast
      } else if (session.command->has(kWrite) && takes("STORE", 1)) {
        request.destination = args.next();
      } else if (takes("BY", 1)) {
        if (!request.weights.emplace(CELLAR_TRY(pattern("BY"))).names_keys()) request.sorts = false;
      } else if (takes("GET", 1)) {
        request.outputs.push_back(CELLAR_TRY(pattern("GET")));
      } else {
        return syntax_error();
      }
    }
    if (request.outputs.empty()) request.outputs.emplace_back("#");
    return request;
  }

  bool reads_other_keys() const {
    return (weights && sorts) ||
           std::any_of(outputs.begin(), outputs.end(), [](const SortPattern& output) { return output.names_keys(); });
  }
  // What LIMIT leaves of that many elements.
  IndexRange::Span within(size_t size) const {
    const size_t first = std::min(skipped, size);
    return {first, std::min(most, size - first)};
  }

  std::string_view source;
  std::optional<std::string_view> destination;
  std::optional<SortPattern> weights;
  std::vector<SortPattern> outputs;
  bool sorts = true;
  bool descends = false;
  bool as_text = false;
  size_t skipped = 0;
  size_t most = SIZE_MAX;
};

// A missing weight is 0. Older versions of Redis also take an empty one, and blanks before the number.
std::optional<double> parse_sort_weight(const Session& session, std::optional<std::string_view> text) {
  if (!text) return 0;
  if (const std::optional<double> weight = parse_double(*text); weight || !repeats_redis(session)) return weight;
  return parse_double(text->substr(std::min(text->find_first_not_of(" \t\n\v\f\r"), text->size()))).value_or(0);
}

// Views into the source, or into the arena.
class SortedElements {
 public:
  Status read(Session& session, const OpenKey& source, SortRequest& request) {
    if (source.holds(Type::kSet) && !request.sorts && (request.destination || session.in_script)) {
      // What is stored, or what a script sees, must not depend on chance.
      request.sorts = request.as_text = true;
      request.weights.reset();
    }
    CELLAR_TRY(collect(source, request));
    if (!request.sorts) return {};
    return request.as_text ? sort_as_text(session, request) : sort_as_numbers(session, request);
  }

  std::span<const std::string_view> all() const { return elements_; }

 private:
  // Without sorting, it takes only what the request wants, in the order wanted.
  Status collect(const OpenKey& source, const SortRequest& request) {
    const auto wanted = [&](size_t size) {
      const IndexRange::Span span = request.sorts ? IndexRange::Span{0, size} : request.within(size);
      elements_.reserve(span.count);
      return span;
    };
    const bool backward = request.descends && !request.sorts;
    if (source.holds(Type::kList)) {
      const auto& list = static_cast<const List&>(*source.object());
      const IndexRange::Span span = wanted(list.size());
      if (span.count == 0) return {};
      list.walk(backward ? list.size() - 1 - span.first : span.first, backward ? List::kFront : List::kBack,
                [&](std::string_view element) {
                  elements_.push_back(element);
                  return elements_.size() < span.count;
                });
    } else if (source.holds(Type::kSortedSet)) {
      const auto& set = static_cast<const SortedSet&>(*source.object());
      const auto [first, count] = wanted(set.size());
      set.for_each({backward ? set.size() - first - count : first, count}, backward,
                   [&](std::string_view member, double) { elements_.push_back(member); });
    } else {
      const Set& set = *CELLAR_TRY(source.as<Set>());
      IndexRange::Span span = wanted(set.size());
      set.for_each([&](std::string_view member) {
        if (span.first > 0) {
          --span.first;
        } else if (elements_.size() < span.count) {
          elements_.push_back(arena_.copy(member));
        }
      });
    }
    return {};
  }

  std::optional<std::string_view> weight_of(Session& session, const SortRequest& request, std::string_view element) {
    return request.weights ? request.weights->look_up(session, element, name_) : element;
  }

  Status sort_as_numbers(Session& session, const SortRequest& request) {
    std::vector<std::pair<double, size_t>> items;
    items.reserve(elements_.size());
    for (const std::string_view element : elements_) {
      const std::optional<double> weight = parse_sort_weight(session, weight_of(session, request, element));
      if (!weight) return error("One or more scores can't be converted into double");
      items.emplace_back(request.descends ? -*weight : *weight, items.size());
    }
    arrange(items, request, [&](const auto& a, const auto& b) {
      if (a.first != b.first) return a.first < b.first;
      return request.descends ? elements_[b.second] < elements_[a.second] : elements_[a.second] < elements_[b.second];
    });
    return {};
  }

  Status sort_as_text(Session& session, const SortRequest& request) {
    std::vector<std::pair<std::optional<std::string_view>, size_t>> items;
    items.reserve(elements_.size());
    for (const std::string_view element : elements_)
      items.emplace_back(weight_of(session, request, element), items.size());
    arrange(items, request, [&](const auto& a, const auto& b) {
      const int order =
          a.first && b.first ? compare_bytes(*a.first, *b.first) : int{a.first.has_value()} - int{b.first.has_value()};
      return order != 0 ? (order < 0) != request.descends : a.second < b.second;
    });
    return {};
  }

  // Each item is a weight and an element's place. Only what LIMIT leaves is sorted.
  template <typename Item, typename Less>
  void arrange(std::vector<Item>& items, const SortRequest& request, const Less& less) {
    const IndexRange::Span span = request.within(items.size());
    const auto first = items.begin() + static_cast<ptrdiff_t>(span.first);
    const auto last = first + static_cast<ptrdiff_t>(span.count);
    std::nth_element(items.begin(), last, items.end(), less);
    if (span.first > 0) std::nth_element(items.begin(), first, last, less);
    std::sort(first, last, less);
    std::vector<std::string_view> arranged;
    arranged.reserve(span.count);
    for (auto at = first; at != last; ++at) arranged.push_back(elements_[at->second]);
    elements_ = std::move(arranged);
  }

  std::vector<std::string_view> elements_;
  Arena arena_;
  std::string name_;
};

// Calls `emit`, which returns a Status, with what each GET gives for each element.
template <typename Emit>
Status emit_sorted(Session& session, const SortRequest& request, const SortedElements& elements, const Emit& emit) {
  std::string name;
  for (const std::string_view element : elements.all()) {
    for (const SortPattern& output : request.outputs) CELLAR_TRY(emit(output.look_up(session, element, name)));
  }
  return {};
}

Status sort_elements(Session& session, Arguments& args, Reply& reply) {
  SortRequest request = CELLAR_TRY(SortRequest::parse(session, args));
  const std::string_view names[] = {request.destination.value_or(request.source), request.source};
  const KeyLock keys =
      request.reads_other_keys() ? KeyLock(session, names, KeyLock::kWholeDatabase) : KeyLock(session, names);
  SortedElements elements;
  CELLAR_TRY(elements.read(session, keys.open(1, Key::kRead), request));
  if (!request.destination) {
    reply.array(elements.all().size() * request.outputs.size());
    return emit_sorted(session, request, elements, [&](std::optional<std::string_view> value) {
      reply.bulk_or_null(value);
      return session.check_reply_size(reply);
    });
  }
  auto result = std::make_unique<List>();
  const OpenKey destination = keys.open(0, Key::kPeek);
  size_t admitted = limits::kMiB;
  CELLAR_TRY(emit_sorted(session, request, elements, [&](std::optional<std::string_view> value) {
    result->push(List::kBack, value.value_or(""), nullptr);
    // GET can make it far larger than all of the data, so it is checked as it grows.
    if (result->bytes() <= admitted) return Status();
    admitted = result->bytes() + limits::kMiB;
    return admit_result(session, destination, result->bytes());
  }));
  return store_result(keys, std::move(result), reply, "sortstore");
}

// The key after the last STORE.
void find_sort_destination(Arguments::List all, std::vector<std::string_view>& keys) {
  std::optional<std::string_view> destination;
  for (Arguments args(all, 2); args.remaining() > 1;) {
    if (args.take("STORE")) {
      destination = args.next();
    } else {
      const size_t operands = args.take("LIMIT") ? 2 : 1;
      if (operands == 1 && !args.take("BY")) args.take("GET");
      args.next(std::min(operands, args.remaining()));
    }
  }
  if (destination) keys.push_back(*destination);
}

// Which keys BY and GET read cannot be told from the request.
void find_no_sort_keys(Arguments::List /*all*/, std::vector<std::string_view>& /*keys*/) {}

constexpr uint32_t kSortCategories = acl::kSet | acl::kSortedSet | acl::kList | acl::kDangerous;
constexpr KeyPositions kSortKeys = {
    .first = 1, .last = 1, .step = 1, .find = find_sort_destination, .access = kCopying};
constexpr KeyPositions kReadOnlySortKeys = {.first = 1, .last = 1, .step = 1, .find = find_no_sort_keys};

constexpr CommandSpec kSortCommands[] = {
    {"sort", -2, kGrows | kReachesFurther, kSortCategories, kSortKeys, sort_elements,
     "key [BY pattern] [LIMIT (offset count)] [GET pattern]... [ASC|DESC] [ALPHA] [STORE destination]",
     "Sorts a list, a set or a sorted set, and returns or stores the result."},
    {"sort_ro", -2, kReadOnly | kReachesFurther, kSortCategories, kReadOnlySortKeys, sort_elements,
     "key [BY pattern] [LIMIT (offset count)] [GET pattern]... [ASC|DESC] [ALPHA]",
     "Returns a list, a set or a sorted set, sorted."},
};

}  // namespace

CommandSpecs sort_commands() { return kSortCommands; }

}  // namespace cellar
