#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "engine/redis/geohash.h"
#include "engine/redis/sorted_set.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"

// Sorted sets whose scores are places.
namespace cellar {
namespace {

Result<GeoPoint> parse_point(Arguments& args) {
  const std::optional<double> longitude = parse_double(args.next());
  const std::optional<double> latitude = parse_double(args.next());
  if (!longitude || !latitude) return not_a_float();
  const GeoPoint point{*longitude, *latitude};
  if (!point.is_valid()) return error("invalid longitude,latitude pair {:f},{:f}", *longitude, *latitude);
  return point;
}

// In meters.
Result<double> parse_distance_unit(Arguments& args) {
  constexpr std::pair<std::string_view, double> kUnits[] = {{"M", 1}, {"KM", 1000}, {"FT", 0.3048}, {"MI", 1609.34}};
  for (const auto& [name, meters] : kUnits) {
    if (args.take(name)) return meters;
  }
  return error("unsupported unit provided. please use M, KM, FT, MI");
}

// With four decimals.
void write_distance(Reply& reply, double distance) {
  constexpr int64_t kScale = 10'000;
  const int64_t scaled = std::llrint(distance * kScale);
  char text[32];
  char* point = copy_bytes(text, IntegerText(scaled / kScale));
  char* end = copy_bytes(point, IntegerText(kScale + scaled % kScale));
  *point = '.';
  reply.bulk({text, end});
}

void write_point(Reply& reply, GeoPoint point) {
  reply.array(2);
  reply.real(point.longitude);
  reply.real(point.latitude);
}

Status geoadd(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  bool if_missing = false;
  bool if_present = false;
  bool counts_changed = false;
  while (bool* flag = args.take("NX")   ? &if_missing
                      : args.take("XX") ? &if_present
                      : args.take("CH") ? &counts_changed
                                        : nullptr) {
    *flag = true;
  }
  if (args.done() || args.remaining() % 3 != 0 || (if_missing && if_present)) return syntax_error();
  std::vector<std::pair<double, std::string_view>> places;
  places.reserve(args.remaining() / 3);
  while (!args.done()) {
    const double score = CELLAR_TRY(parse_point(args)).score();
    places.emplace_back(score, args.next());
  }
  LockedKey key(session, name, Key::kWrite);
  return key.edit<SortedSet>("zadd", [&](SortedSet& set, Buffer* changes) {
    set.expect(places.size(), changes);
    size_t counted = 0;
    for (const auto& [score, member] : places) {
      const std::optional<double> old = set.score(member);
      if ((old ? if_missing : if_present) || old == score) continue;
      set.set(member, score, changes);
      if (!old || counts_changed) ++counted;
    }
    reply.integer(counted);
  });
}

template <bool kAsText>
Status geopos(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const SortedSet& set = *CELLAR_TRY(key.as<SortedSet>());
  reply.array(args.remaining());
  for (const std::string_view member : args.rest()) {
    const std::optional<double> score = set.score(member);
    if (!score) {
      kAsText ? reply.null() : reply.null_array();
    } else if (kAsText) {
      const auto text = GeoPoint::of_score(*score).text();
      reply.bulk({text.data(), text.size()});
    } else {
      write_point(reply, GeoPoint::of_score(*score));
    }
  }
  return {};
}

Status geodist(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const Arguments::List members = args.next(2);
  if (args.remaining() > 1) return syntax_error();
  const double unit = args.done() ? 1 : CELLAR_TRY(parse_distance_unit(args));
  const LockedKey key(session, name, Key::kRead);
  const SortedSet& set = *CELLAR_TRY(key.as<SortedSet>());
  const std::optional<double> from = set.score(members[0]);
  const std::optional<double> to = set.score(members[1]);
  from&& to ? write_distance(reply, GeoPoint::of_score(*from).meters_to(GeoPoint::of_score(*to)) / unit) : reply.null();
  return {};
}

// How a searching command takes its area, and its destination.
enum class GeoSyntax : uint8_t { kRadius, kRadiusByMember, kSearch, kSearchStore };

class GeoSearch {
 public:
  struct Found {
    std::string_view member;
    double score;
    double meters;
  };

  GeoSearch(const Session& session, GeoSyntax syntax, const SortedSet& set)
      : syntax_(syntax), may_store_(session.command->has(kWrite)), set_(set) {}

  // From after the keys.
  Status parse(Arguments& args) {
    if (syntax_ == GeoSyntax::kRadiusByMember && set_.size() == 0) {
      args.next(3);  // Redis does not read them
    } else if (!has_named_area()) {
      CELLAR_TRY(syntax_ == GeoSyntax::kRadius ? take_point(args) : take_member(args));
      CELLAR_TRY(take_radius(args));
    }
    while (!args.done()) CELLAR_TRY(take_option(args));
    if ((destination || syntax_ == GeoSyntax::kSearchStore) && extras() > 0) {
      return error("{} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                   destination ? "STORE option in GEORADIUS" : "GEOSEARCHSTORE");
    }
    if (has_named_area() && !from_member_ && !from_point_) {
      return error("exactly one of FROMMEMBER or FROMLONLAT can be specified for {}", args.all()[0]);
    }
    if (has_named_area() && !radius_ && !box_) {
      return error("exactly one of BYRADIUS and BYBOX can be specified for {}", args.all()[0]);
    }
    return takes_any_ && most_ == SIZE_MAX ? error("the ANY argument requires COUNT argument") : Status();
  }

  // The members are views into the set.
  std::vector<Found> run() const {
    std::vector<Found> found = collect();
    if (order_ != 0 || (most_ != SIZE_MAX && !takes_any_)) {
      // Members at one distance stay in the order in which they were found.
      std::stable_sort(found.begin(), found.end(), [&](const Found& a, const Found& b) {
        return order_ < 0 ? a.meters > b.meters : a.meters < b.meters;
      });
    }
    found.resize(std::min(found.size(), most_));
    return found;
  }

  void write(const std::vector<Found>& found, Reply& reply) const {
    reply.array(found.size());
    for (const auto& [member, score, meters] : found) {
      if (extras() > 0) reply.array(1 + extras());
      reply.bulk(member);
      if (with_distance_) write_distance(reply, meters / unit_);
      if (with_score_) reply.integer(score);
      if (with_point_) write_point(reply, GeoPoint::of_score(score));
    }
  }

  std::unique_ptr<SortedSet> as_set(const std::vector<Found>& found) const {
    auto result = std::make_unique<SortedSet>();
    result->expect(found.size(), nullptr);
    for (const auto& [member, score, meters] : found)
      result->set(member, stores_distance_ ? meters / unit_ : score, nullptr);
    return result;
  }

  std::optional<std::string_view> destination;  // from STORE or STOREDIST

 private:
  bool has_named_area() const { return syntax_ >= GeoSyntax::kSearch; }
  size_t extras() const { return size_t{with_distance_} + size_t{with_score_} + size_t{with_point_}; }

  Status take_option(Arguments& args) {
    static constexpr std::pair<std::string_view, bool GeoSearch::*> kFlags[] = {
        {"WITHDIST", &GeoSearch::with_distance_},
        {"WITHHASH", &GeoSearch::with_score_},
        {"WITHCOORD", &GeoSearch::with_point_},
        {"ANY", &GeoSearch::takes_any_}};
    for (const auto& [word, flag] : kFlags) {
      if (!args.take(word)) continue;
      this->*flag = true;
      return {};
    }
    const auto takes = [&](std::string_view word, size_t values) {
      return args.remaining() > values && args.take(word);
    };
    if (const bool ascends = args.take("ASC"); ascends || args.take("DESC")) {
      order_ = ascends ? 1 : -1;
    } else if (takes("COUNT", 1)) {
      const int64_t count = CELLAR_TRY(args.integer());
      if (count <= 0) return error("COUNT must be > 0");
      most_ = static_cast<size_t>(count);
    } else if (!has_named_area()) {
      stores_distance_ = takes("STOREDIST", 1);
      if (!may_store_ || !(stores_distance_ || takes("STORE", 1))) return syntax_error();
      destination = args.next();
    } else if (may_store_ && args.take("STOREDIST")) {
      stores_distance_ = true;
    } else {
      return !from_point_ && takes("FROMMEMBER", 1)    ? take_member(args)
             : !from_member_ && takes("FROMLONLAT", 2) ? take_point(args)
             : !box_ && takes("BYRADIUS", 2)           ? take_radius(args)
             : !radius_ && takes("BYBOX", 3)           ? take_box(args)
                                                       : syntax_error();
    }
    return {};
  }

  Status take_point(Arguments& args) {
    from_point_ = true;
    centre_ = CELLAR_TRY(parse_point(args));
    return {};
  }

  Status take_member(Arguments& args) {
    from_member_ = true;
    const std::optional<double> score = set_.score(args.next());
    if (score) centre_ = GeoPoint::of_score(*score);
    return score || set_.size() == 0 ? Status() : error("could not decode requested zset member");
  }

  Status take_radius(Arguments& args) {
    radius_ = parse_double(args.next());
    if (!radius_) return error("need numeric radius");
    if (*radius_ < 0) return error("radius cannot be negative");
    unit_ = CELLAR_TRY(parse_distance_unit(args));
    return {};
  }

  Status take_box(Arguments& args) {
    const std::optional<double> width = parse_double(args.next());
    const std::optional<double> height = parse_double(args.next());
    if (!width || !height) return error("need numeric {}", width ? "height" : "width");
    if (*width < 0 || *height < 0) return error("height or width cannot be negative");
    box_ = {*width, *height};
    unit_ = CELLAR_TRY(parse_distance_unit(args));
    return {};
  }

  std::vector<Found> collect() const {
    std::vector<Found> found;
    if (set_.size() == 0) return found;
    const GeoArea area = box_ ? GeoArea::box(centre_, box_->first, box_->second, unit_)
                              : GeoArea::circle(centre_, radius_.value_or(0), unit_);
    const size_t enough = takes_any_ ? most_ : SIZE_MAX;
    const auto consider = [&](std::string_view member, double score) {
      const std::optional<double> meters = area.distance_if_inside(GeoPoint::of_score(score));
      if (meters && found.size() < enough) found.push_back({member, score, *meters});
    };
    for (const auto& [low, high] : area.cells()) {
      constexpr size_t kAtOnce = 128;
      const size_t end = set_.count_below(high, false);
      for (size_t rank = set_.count_below(low, false); rank < end && found.size() < enough; rank += kAtOnce) {
        set_.for_each({rank, std::min(end - rank, kAtOnce)}, false, consider);
      }
    }
    return found;
  }

  GeoSyntax syntax_;
  bool may_store_;
  const SortedSet& set_;

  GeoPoint centre_;
  bool from_point_ = false;
  bool from_member_ = false;
  std::optional<double> radius_;
  std::optional<std::pair<double, double>> box_;  // width and height
  double unit_ = 1;

  int order_ = 0;  // 1 is nearest first, and -1 farthest
  size_t most_ = SIZE_MAX;
  bool takes_any_ = false;
  bool with_distance_ = false;
  bool with_score_ = false;
  bool with_point_ = false;
  bool stores_distance_ = false;
};

// The keys after STORE and STOREDIST, which come from this position on.
template <size_t kFrom>
void find_geo_destinations(Arguments::List all, std::vector<std::string_view>& keys) {
  for (size_t i = kFrom; i + 1 < all.size(); ++i) {
    if (same_word(all[i], "STORE") || same_word(all[i], "STOREDIST")) keys.push_back(all[++i]);
  }
}

template <GeoSyntax kSyntax>
Status geosearch(Session& session, Arguments& args, Reply& reply) {
  // The options cannot be read without the source, and the destination must be locked with it.
  std::vector<std::string_view> names = session.command->keys_in(args.all());
  args.next(kSyntax == GeoSyntax::kSearchStore ? 2 : 1);
  if (kSyntax != GeoSyntax::kSearchStore && names.size() > 1) names = {names.back(), names.front()};
  const KeyLock keys(session, names);
  GeoSearch search(session, kSyntax, *CELLAR_TRY(keys.open(names.size() - 1, Key::kRead).as<SortedSet>()));
  CELLAR_TRY(search.parse(args));
  if (kSyntax == GeoSyntax::kSearchStore) return store_result(keys, search.as_set(search.run()), reply);
  if (search.destination) return store_result(keys, search.as_set(search.run()), reply, "georadiusstore");
  search.write(search.run(), reply);
  return {};
}

template <size_t kFrom>
constexpr KeyPositions kGeoKeys = {
    .first = 1, .last = 1, .step = 1, .find = find_geo_destinations<kFrom>, .access = kCopying};

constexpr CommandSpec kGeoCommands[] = {
    {"geoadd", -5, kGrows, acl::kGeo, kFirstKey, geoadd, "key [NX|XX] [CH] (longitude latitude member)...",
     "Adds places to a sorted set."},
    {"geopos", -2, kReadOnly, acl::kGeo, kFirstKey, geopos<false>, "key [member...]",
     "Returns members' longitudes and latitudes."},
    {"geohash", -2, kReadOnly, acl::kGeo, kFirstKey, geopos<true>, "key [member...]",
     "Returns members' places as geohashes."},
    {"geodist", -4, kReadOnly, acl::kGeo, kFirstKey, geodist, "key member1 member2 [M|KM|FT|MI]",
     "Returns the distance between two members."},
    {"geosearch", -7, kReadOnly, acl::kGeo, kFirstKey, geosearch<GeoSyntax::kSearch>,
     "key (FROMMEMBER member|FROMLONLAT (longitude latitude)) (BYRADIUS radius|BYBOX (width height)) (M|KM|FT|MI) "
     "[ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
     "Finds the members in a circle or a box."},
    {"geosearchstore", -8, kGrows, acl::kGeo, kTwoKeys.with(kStoring), geosearch<GeoSyntax::kSearchStore>,
     "destination source (FROMMEMBER member|FROMLONLAT (longitude latitude)) (BYRADIUS radius|BYBOX (width height)) "
     "(M|KM|FT|MI) [ASC|DESC] [COUNT count [ANY]] [STOREDIST]",
     "Stores the members in a circle or a box."},
    {"georadius", -6, kGrows, acl::kGeo, kGeoKeys<6>, geosearch<GeoSyntax::kRadius>,
     "key longitude latitude radius (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] "
     "[STORE key|STOREDIST key]",
     "Finds or stores the members near a point."},
    {"georadius_ro", -6, kReadOnly, acl::kGeo, kFirstKey, geosearch<GeoSyntax::kRadius>,
     "key longitude latitude radius (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]",
     "Finds the members near a point."},
    {"georadiusbymember", -5, kGrows, acl::kGeo, kGeoKeys<5>, geosearch<GeoSyntax::kRadiusByMember>,
     "key member radius (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE "
     "key|STOREDIST key]",
     "Finds or stores the members near another."},
    {"georadiusbymember_ro", -5, kReadOnly, acl::kGeo, kFirstKey, geosearch<GeoSyntax::kRadiusByMember>,
     "key member radius (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]",
     "Finds the members near another."},
};

}  // namespace

CommandSpecs geo_commands() { return kGeoCommands; }

}  // namespace cellar
