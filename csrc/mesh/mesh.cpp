#include "mesh/mesh.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace strokewise {

Mesh::Mesh(Pixels target, int width, int height, Extent extent, uint64_t seed)
    : errors_(target, width, height),
      size_{1.f * width, 1.f * height},
      extent_(extent),
      random_(seed),
      vertices_{{{0, 0}}, {{size_.x, 0}}, {size_}, {{0, size_.y}}} {
  set(0, {0, 1, 2});
  set(1, {0, 2, 3});
}

Mesh::Corners Mesh::corners(const Facet& facet) const {
  return {vertices_[facet[0]].at, vertices_[facet[1]].at, vertices_[facet[2]].at};
}

Mesh::Edge Mesh::edge(int facet, int side) const {
  const Facet& own = facets_[facet];
  Edge edge{own[side], own[(side + 1) % 3], own[(side + 2) % 3]};
  for (const int other : vertices_[edge.a].facets) {
    const Facet& its = facets_[other];
    if (other != facet && std::ranges::count(its, edge.b))
      edge.other = other, edge.d = its[0] + its[1] + its[2] - edge.a - edge.b;
  }
  return edge;
}

float Mesh::error(const Facet& facet) const {
  const auto [a, b, c] = corners(facet);
  return errors_.of(a, b, c);
}

// Slivers would follow edges best, but do not look like facets.
float Mesh::cost(const Facet& facet) const {
  constexpr float kShapeWorth = 0.02f, kExtentWorth = 1000;  // In usual errors.
  const auto [a, b, c] = corners(facet);
  const float twice_area = cross(b - a, c - a),
              squares[] = {dot(b - a, b - a), dot(c - b, c - b), dot(a - c, a - c)};
  if (!(twice_area > 1e-3f)) return INFINITY;
  const float thinness =
      (squares[0] + squares[1] + squares[2]) / (2 * sqrt(3.f) * twice_area);  // From 1 up.
  const float misfit = std::abs(extent_.scale_for(sqrt(std::ranges::max(squares))) - 1);
  return error(facet) + usual_error_ * (kShapeWorth * thinness * thinness +
                                        (misfit > 0) * kExtentWorth * (0.1f + misfit));
}

void Mesh::set(size_t place, const Facet& facet) {
  if (place == size()) {
    facets_.emplace_back();
  } else {
    for (const int vertex : facets_[place]) std::erase(vertices_[vertex].facets, place);
  }
  for (const int vertex : facets_[place] = facet) vertices_[vertex].facets.push_back(place);
}

float Mesh::span(const Edge& edge) const {
  return length(vertices_[edge.a].at - vertices_[edge.b].at);
}

Mesh::Edge Mesh::longest_edge(int facet) const {
  return std::ranges::max({edge(facet, 0), edge(facet, 1), edge(facet, 2)}, {},
                          [&](const Edge& each) { return span(each); });
}

bool Mesh::can_halve(const Edge& edge) const {
  constexpr float kShortestEdge = 2;
  const auto [a, b, c, other, d] = edge;
  const Point middle = 0.5f * (vertices_[a].at + vertices_[b].at);
  const auto is_large_enough = [&](int end, int third) {
    return third < 0 ||
           diameter(Corners{middle, vertices_[end].at, vertices_[third].at}) >= extent_.least;
  };
  return span(edge) >= kShortestEdge && is_large_enough(a, c) && is_large_enough(b, c) &&
         is_large_enough(a, d) && is_large_enough(b, d);
}

void Mesh::split(size_t count) {
  constexpr float kAreaWorth = 0.15f;  // So that a clear sky has facets too.
  std::vector<float> errors;
  for (const Facet& facet : facets_) errors.push_back(error(facet));
  const float total = std::reduce(errors.begin(), errors.end());
  usual_error_ = (total + 1e-4f * size_.x * size_.y) / count;
  std::vector<std::pair<float, int>> ranks;
  for (size_t k = 0; k < size(); ++k) {
    const auto [a, b, c] = corners(facets_[k]);
    const float share = cross(b - a, c - a) / (2 * size_.x * size_.y);
    const bool is_too_long = diameter(corners(facets_[k])) > extent_.most;
    if (is_too_long || total > 0.01f)
      ranks.emplace_back(errors[k] + total * (kAreaWorth * share + is_too_long) + is_too_long, k);
  }
  std::ranges::sort(ranks, std::greater());
  std::vector<bool> is_split(size());
  for (const auto& [_, facet] : ranks) {
    const auto [a, b, c, other, d] = longest_edge(facet);
    if (is_split[facet] || size() + 1 + (other >= 0) > count || !can_halve({a, b, c, other, d}))
      continue;
    const Point middle = 0.5f * (vertices_[a].at + vertices_[b].at);
    const int m = vertices_.size();
    vertices_.push_back({middle});
    set(facet, {a, m, c}), set(size(), {m, b, c});
    if (other < 0) continue;
    set(other, {b, m, d}), set(size(), {m, a, d});
    if (other < std::ssize(is_split)) is_split[other] = true;
  }
}

void Mesh::flip(int facet, int side, float margin) {
  const auto [a, b, c, other, d] = edge(facet, side);
  if (other < facet) return;
  const Facet first{a, d, c}, second{d, b, c};
  const float after = cost(first) + cost(second);
  if (after < INFINITY && after + margin < cost(facets_[facet]) + cost(facets_[other]))
    set(facet, first), set(other, second);
}

// The first try is by `shift`, if that is anything.
void Mesh::move(Vertex& vertex, float step, Point shift, float margin) {
  constexpr int kTries = 5;
  const auto ring_cost = [&] {
    float total = 0;
    for (const int facet : vertex.facets) total += cost(facets_[facet]);
    return total;
  };
  // One on the border only slides along it.
  const auto is_inside = [](float place, float size) -> float { return place > 0 && place < size; };
  const Point freedom{is_inside(vertex.at.x, size_.x), is_inside(vertex.at.y, size_.y)};
  const float reach = step * diameter(corners(facets_[vertex.facets[0]]));
  float best = ring_cost();
  shift = {shift.x * freedom.x, shift.y * freedom.y};
  for (int tries = 0; tries < kTries; ++tries) {
    // After a failure it tries the opposite way, and after that a new one.
    const float size = reach * random_.between(0.1f, 1);
    if (shift == Point{})
      shift = {size * freedom.x * random_.between(-1, 1),
               size * freedom.y * random_.between(-1, 1)};
    const Point before = std::exchange(vertex.at, vertex.at + shift);
    const bool stays_inside =
        Point{is_inside(vertex.at.x, size_.x), is_inside(vertex.at.y, size_.y)} == freedom;
    if (const float now = stays_inside ? ring_cost() : INFINITY; now + margin < best) {
      best = now;
    } else {
      vertex.at = before;
      shift = tries % 2 ? Point{} : -1 * shift;
    }
  }
}

void Mesh::relax(float step) {
  for (size_t facet = 0; facet < size(); ++facet) {
    for (int side = 0; side < 3; ++side) flip(facet, side);
  }
  for (Vertex& vertex : vertices_) move(vertex, step);
}

std::vector<Point> Mesh::places() const {
  std::vector<Point> places;
  for (const Vertex& vertex : vertices_) places.push_back(vertex.at);
  return places;
}

// They are painted in a sweep, so that later ones also cover the corners that stick out.
std::vector<std::pair<float, int>> Mesh::ranks() const {
  std::vector<std::pair<float, int>> ranks = fixed_ranks_;
  for (size_t facet = ranks.size(); facet < size(); ++facet) {
    const auto [a, b, c] = corners(facets_[facet]);
    ranks.emplace_back(dot(a + b + c, {0.4f, 1}), facet);
  }
  return ranks;
}

std::vector<Mesh::Corners> Mesh::result(float overlap) const {
  constexpr float kLongestMitre = 4;  // In overlaps.
  const auto rank = [all = ranks()](int facet) { return all[facet]; };
  std::vector<int> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, std::cref(rank));
  std::vector<Corners> all;
  for (const int facet : order) {
    const Corners exact = corners(facets_[facet]);
    Corners grown = exact;
    for (int side = 0; side < 3; ++side) {
      if (const int other = edge(facet, side).other; other < 0 || rank(other) < rank(facet))
        continue;
      // Its ends slide along the other two edges.
      const Point a = exact[side], b = exact[(side + 1) % 3], c = exact[(side + 2) % 3];
      const float share = overlap * min(length(b - a) / cross(b - a, c - a),
                                        kLongestMitre / max(length(a - c), length(b - c)));
      grown[side] = grown[side] + share * (a - c);
      grown[(side + 1) % 3] = grown[(side + 1) % 3] + share * (b - c);
    }
    all.push_back(grown);
  }
  return all;
}

}  // namespace strokewise
