// A closed chain of lines and cubics, with the points that each should pass through.
#pragma once

#include <functional>
#include <span>
#include <utility>

#include "shapes/path.hpp"

namespace strokewise::tracing {

struct Sample {
  Point at;
  float length = 1;  // Of the outline that it stands for.
  float trust = 1;   // What a squared pixel of distance from it costs, for each pixel of that.
  bool is_hidden = false;
  float t = 0;  // Of the nearest point of its piece.

  float weight() const { return length * trust; }
};

struct Piece {
  Segment curve;
  std::vector<Sample> samples;
  bool is_smooth = false;  // The join at its start.
  float error = 0;
  bool is_settled = false;  // No change of it has paid since it or a neighbour last changed.
};
using Spline = std::vector<Piece>;

struct Prices {
  float line;  // The squared error that one more line must remove.
  // 0 where a hidden edge is well hidden, and 1 where it shows.
  std::function<float(Point)> exposure = [](Point) { return 0.f; };
};

inline Point first_heading(const Segment& curve) { return unit(curve.p[1] - curve.p[0]); }
inline Point last_heading(const Segment& curve) {
  return unit(curve.end() - curve.p[curve.degree - 1]);
}

// A first guess of that degree between two points. It sets the samples' `t`, and may pool some.
Piece piece_through(Point from, Point to, int degree, std::vector<Sample> samples);

// The fewest lines and arcs that follow the samples, end to end.
void add_arcs(std::span<const Sample> samples, float price, Spline& spline);

// Fits a few consecutive pieces by Gauss-Newton steps, and sets their errors. Their outer ends
// stay, and so do the headings there that are not zero. It gives up where the error will not come
// under `hope`. With none, it only measures them.
void fit_pieces(std::span<Piece> pieces, Point before, Point after, const Prices& prices,
                float hope);

// Fits all of it to its samples.
void polish(Spline& spline, const Prices& prices);
// Merges, splits, straightens and smooths wherever that pays.
void simplify(Spline& spline, const Prices& prices);

}  // namespace strokewise::tracing
