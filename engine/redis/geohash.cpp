#include "engine/redis/geohash.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cellar {
namespace {

constexpr int kFinestGrid = 26;
constexpr double kEarthRadius = 6372797.560856;
constexpr double kHalfMercatorWidth = 20037726.37;
constexpr double kRadiansInDegree = std::numbers::pi / 180;

// Moves bit n to bit 2n, and back.
constexpr uint64_t kSpreadMasks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                     0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};
uint64_t spread_bits(uint64_t bits) {
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & kSpreadMasks[i];
  return bits;
}
uint32_t gather_bits(uint64_t bits) {
  bits &= kSpreadMasks[0];
  for (int i = 0; i <= 4; ++i) bits = (bits | bits >> (1 << i)) & kSpreadMasks[i + 1];
  return static_cast<uint32_t>(bits);
}

// A square of the grid that has 2^level of them each way.
struct GeoCell {
  static GeoCell around(GeoPoint point, int level, double most_latitude = GeoPoint::kMostLatitude) {
    const auto place = [&](double degrees, double most) {
      return static_cast<uint32_t>((degrees + most) / (2 * most) * (1 << level));
    };
    return {place(point.longitude, GeoPoint::kMostLongitude), place(point.latitude, most_latitude), level};
  }

  uint64_t bits() const { return spread_bits(x) << 1 | spread_bits(y); }
  // The grid wraps around in both directions.
  GeoCell moved(int east, int north) const {
    const auto step = [&](uint32_t from, int by) { return by == 0 ? from : (from + by) & ((1U << level) - 1); };
    return {step(x, east), step(y, north), level};
  }
  // The south-west corner with 0, and the north-east one with 1.
  GeoPoint corner(int which) const {
    const auto edge = [&](double place, double most) { return -most + (place + which) / (1 << level) * (2 * most); };
    return {edge(x, GeoPoint::kMostLongitude), edge(y, GeoPoint::kMostLatitude)};
  }

  uint32_t x;
  uint32_t y;
  int level;
};

double meters_between_latitudes(double from, double to) {
  return kEarthRadius * std::abs(to * kRadiansInDegree - from * kRadiansInDegree);
}

// The haversine formula. `from_cosine` is that of the first point's latitude.
double meters_between(GeoPoint from, double from_cosine, GeoPoint to) {
  const double across = std::sin((to.longitude * kRadiansInDegree - from.longitude * kRadiansInDegree) / 2);
  if (across == 0) return meters_between_latitudes(from.latitude, to.latitude);
  const double along = std::sin((to.latitude * kRadiansInDegree - from.latitude * kRadiansInDegree) / 2);
  const double haversine = along * along + from_cosine * std::cos(to.latitude * kRadiansInDegree) * across * across;
  return 2 * kEarthRadius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

// The finest grid in which a cell and its neighbours are likely to cover that many meters.
int grid_level_for(double reach, double latitude) {
  if (reach == 0) return kFinestGrid;
  int level = -1;
  for (; reach < kHalfMercatorWidth; reach *= 2) ++level;
  // Cells are narrower near the poles.
  level -= (std::abs(latitude) > 66 ? 1 : 0) + (std::abs(latitude) > 80 ? 1 : 0);
  return std::clamp(level, 1, kFinestGrid);
}

}  // namespace

GeoPoint GeoPoint::of_score(double score) {
  // ZADD can give a member any score.
  const uint64_t bits = score >= 0x1p64   ? 0
                        : score >= 0      ? static_cast<uint64_t>(score)
                        : score > -0x1p63 ? static_cast<uint64_t>(static_cast<int64_t>(score))
                                          : uint64_t{1} << 63;
  const GeoCell cell{gather_bits(bits >> 1), gather_bits(bits), kFinestGrid};
  const GeoPoint low = cell.corner(0);
  const GeoPoint high = cell.corner(1);
  return {std::min((low.longitude + high.longitude) / 2, kMostLongitude),
          std::min((low.latitude + high.latitude) / 2, kMostLatitude)};
}

bool GeoPoint::is_valid() const { return std::abs(longitude) <= kMostLongitude && std::abs(latitude) <= kMostLatitude; }

double GeoPoint::score() const { return static_cast<double>(GeoCell::around(*this, kFinestGrid).bits()); }

std::array<char, 11> GeoPoint::text() const {
  constexpr char kDigits[] = "0123456789bcdefghjkmnpqrstuvwxyz";
  const uint64_t bits = GeoCell::around(*this, kFinestGrid, 90).bits();
  std::array<char, 11> digits;
  for (int i = 0; i < 10; ++i) digits[i] = kDigits[bits >> (2 * kFinestGrid - 5 * (i + 1)) & 31];
  digits.back() = '0';  // there are too few bits for it
  return digits;
}

double GeoPoint::meters_to(GeoPoint other) const {
  return meters_between(*this, std::cos(latitude * kRadiansInDegree), other);
}

GeoArea::GeoArea(GeoPoint centre, bool is_box, double half_width, double half_height, double reach)
    : centre_(centre),
      centre_cosine_(std::cos(centre.latitude * kRadiansInDegree)),
      is_box_(is_box),
      half_width_(half_width),
      half_height_(half_height),
      reach_(reach) {}

GeoArea GeoArea::circle(GeoPoint centre, double radius, double unit) {
  return {centre, false, radius * unit, radius * unit, radius * unit};
}

GeoArea GeoArea::box(GeoPoint centre, double width, double height, double unit) {
  const double diagonal = std::sqrt(width / 2 * (width / 2) + height / 2 * (height / 2));
  return {centre, true, width / 2 * unit, height / 2 * unit, diagonal * unit};
}

std::vector<GeoArea::Scores> GeoArea::cells() const {
  // The area's bounds, with the width that it has on the side nearer to a pole.
  const double rise = half_height_ / kEarthRadius / kRadiansInDegree;
  const double polar_side = centre_.latitude < 0 ? centre_.latitude - rise : centre_.latitude + rise;
  const double run = half_width_ / kEarthRadius / std::cos(polar_side * kRadiansInDegree) / kRadiansInDegree;
  const GeoPoint low{centre_.longitude - run, centre_.latitude - rise};
  const GeoPoint high{centre_.longitude + run, centre_.latitude + rise};

  GeoCell middle = GeoCell::around(centre_, grid_level_for(reach_, centre_.latitude));
  const bool falls_short = middle.moved(0, 1).corner(1).latitude < high.latitude ||
                           middle.moved(0, -1).corner(0).latitude > low.latitude ||
                           middle.moved(1, 0).corner(1).longitude < high.longitude ||
                           middle.moved(-1, 0).corner(0).longitude > low.longitude;
  if (falls_short && middle.level > 1) middle = GeoCell::around(centre_, middle.level - 1);

  const GeoPoint from = middle.corner(0);
  const GeoPoint to = middle.corner(1);
  constexpr std::pair<int, int> kSteps[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                                            {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
  std::vector<Scores> found;
  found.reserve(std::size(kSteps));
  for (const auto& [east, north] : kSteps) {
    const bool is_beyond = (north < 0 && from.latitude < low.latitude) || (north > 0 && to.latitude > high.latitude) ||
                           (east < 0 && from.longitude < low.longitude) || (east > 0 && to.longitude > high.longitude);
    if (is_beyond && middle.level > 1) continue;
    const uint64_t bits = middle.moved(east, north).bits();
    const int finer = 2 * (kFinestGrid - middle.level);
    const Scores scores{static_cast<double>(bits << finer), static_cast<double>((bits + 1) << finer)};
    // In the coarsest grid, opposite neighbours are one cell.
    if (found.size() < 2 || found.back().low != scores.low) found.push_back(scores);
  }
  return found;
}

std::optional<double> GeoArea::distance_if_inside(GeoPoint point) const {
  const double rise = meters_between_latitudes(point.latitude, centre_.latitude);
  if (is_box_) {
    if (rise > half_height_ || point.meters_to({centre_.longitude, point.latitude}) > half_width_) return std::nullopt;
    return meters_between(centre_, centre_cosine_, point);
  }
  if (rise > reach_ + 1) return std::nullopt;  // which spares the trigonometry
  const double distance = meters_between(centre_, centre_cosine_, point);
  return distance <= reach_ ? std::optional(distance) : std::nullopt;
}

}  // namespace cellar
