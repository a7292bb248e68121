// Triangles that tile an image, whose corners and edges move to where flat colours leave the least
// error. Everything is in the pixels of the target.
#pragma once

#include <array>
#include <span>

#include "core/random.hpp"
#include "mesh/facet_errors.hpp"
#include "shapes/extent.hpp"

namespace strokewise {

class Mesh {
 public:
  using Corners = std::array<Point, 3>;

  Mesh(Pixels target, int width, int height, Extent extent, uint64_t seed);

  Point area() const { return size_; }
  size_t size() const { return facets_.size(); }
  // Halves the worst facets' longest edges, until there are about `count`.
  void split(size_t count);
  // Flips each edge and moves each corner, where that helps. `step` is a share of the edges there.
  void relax(float step);
  // For a video: the same on its next frame, of the same size. Only corners that are `live` move,
  // first by their `shifts`. A change must gain `least_gain` of a usual facet's error. Facets keep
  // their order from now on. It gives the places in that of those that were used again elsewhere.
  std::vector<int> follow(Pixels target, std::span<const Point> shifts, std::span<const bool> live,
                          float step, int rounds, float least_gain);
  std::vector<Point> places() const;
  // In the order of painting. Each runs so far under the later ones, so that no seam shows.
  std::vector<Corners> result(float overlap) const;

 private:
  using Facet = std::array<int, 3>;  // Clockwise.
  struct Vertex {
    Point at;
    std::vector<int> facets{};
  };
  // Of a facet: it runs from a to b. `other` lies across it, with the third corner d, or is -1.
  struct Edge {
    int a, b, c, other = -1, d = -1;
  };

  Corners corners(const Facet& facet) const;
  Edge edge(int facet, int side) const;
  float span(const Edge& edge) const;
  Edge longest_edge(int facet) const;
  bool can_halve(const Edge& edge) const;
  std::pair<float, int> best_merge(int vertex) const;
  std::vector<int> rebalance(std::span<const bool> live);
  float error(const Facet& facet) const;
  float cost(const Facet& facet) const;
  void set(size_t place, const Facet& facet);
  std::vector<std::pair<float, int>> ranks() const;
  void flip(int facet, int side, float margin = 0);
  void move(Vertex& vertex, float step, Point shift = {}, float margin = 0);

  FacetErrors errors_;
  const Point size_;
  const Extent extent_;
  Random random_;
  std::vector<Vertex> vertices_;
  std::vector<Facet> facets_;
  std::vector<std::pair<float, int>> fixed_ranks_;
  float usual_error_ = 0;  // Of a facet.
};

}  // namespace strokewise
