#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

// Places on a sphere the size of the Earth, kept as scores of a sorted set. A score interleaves 26 bits of longitude
// with 26 of latitude, so each cell of a grid that halves both is one range of scores.
//
// Clients see every digit of the results, and the order in which cells are searched. So the arithmetic has the same
// roundings as Redis's, and rearranging it would change replies.
namespace cellar {

// In degrees.
struct GeoPoint {
  static constexpr double kMostLongitude = 180;
  static constexpr double kMostLatitude = 85.05112878;  // where a square Mercator map ends

  // The middle of the cell that any score names.
  static GeoPoint of_score(double score);

  bool is_valid() const;
  // These two need it to be valid.
  double score() const;
  // The standard geohash, whose latitudes reach the poles.
  std::array<char, 11> text() const;
  double meters_to(GeoPoint other) const;

  double longitude = 0;
  double latitude = 0;
};

// A circle or a box around a point.
class GeoArea {
 public:
  // Scores from `low` up to, but not including, `high`.
  struct Scores {
    double low;
    double high;
  };

  // Sizes are in units of `unit` meters.
  static GeoArea circle(GeoPoint centre, double radius, double unit);
  static GeoArea box(GeoPoint centre, double width, double height, double unit);

  // At most nine cells that cover it.
  std::vector<Scores> cells() const;
  // The meters from its centre, if the point is inside.
  std::optional<double> distance_if_inside(GeoPoint point) const;

 private:
  GeoArea(GeoPoint centre, bool is_box, double half_width, double half_height, double reach);

  GeoPoint centre_;
  double centre_cosine_;  // of its latitude
  bool is_box_;
  // In meters.
  double half_width_;
  double half_height_;
  double reach_;  // to its farthest point
};

}  // namespace cellar
