// How a mesh goes from one frame of a video to the next.
#include <algorithm>

#include "mesh/mesh.hpp"

namespace strokewise {

std::vector<int> Mesh::follow(Pixels target, std::span<const Point> shifts,
                              std::span<const bool> live, float step, int rounds,
                              float least_gain) {
  constexpr float kFlipMargin = 10;  // A flip is sudden, so it must gain more.
  fixed_ranks_ = ranks();
  errors_ = FacetErrors(target, static_cast<int>(size_.x), static_cast<int>(size_.y));
  float total = 1e-4f * size_.x * size_.y;
  for (const Facet& facet : facets_) total += error(facet);
  const float margin = least_gain * (usual_error_ = total / size());
  std::vector<int> reborn;
  for (int round = 0; round < rounds; ++round) {
    for (size_t k = 0; k < vertices_.size(); ++k) {
      if (live[k]) move(vertices_[k], step, round ? Point{} : shifts[k], margin);
    }
    if (round == 0) reborn = rebalance(live);
  }
  for (size_t facet = 0; facet < size(); ++facet) {
    for (int side = 0; side < 3; ++side) {
      if (live[facets_[facet][side]] && live[facets_[facet][(side + 1) % 3]])
        flip(facet, side, kFlipMargin * margin);
    }
  }
  return reborn;
}

// The neighbour that a corner could best be merged into, with what that would cost.
std::pair<float, int> Mesh::best_merge(int vertex) const {
  const auto& [at, ring] = vertices_[vertex];
  std::pair<float, int> best{INFINITY, -1};
  if (!(at.x > 0 && at.y > 0 && at.x < size_.x && at.y < size_.y)) return best;
  float before = 0;
  for (const int facet : ring) before += cost(facets_[facet]);
  for (const int facet : ring) {
    const Facet& own = facets_[facet];
    const int into = own[(std::ranges::find(own, vertex) - own.begin() + 1) % 3];
    float after = 0;
    for (const int other : ring) {
      Facet merged = facets_[other];
      if (std::ranges::count(merged, into)) continue;
      std::ranges::replace(merged, vertex, into);
      after += cost(merged);
    }
    if (after - before < best.first) best = {after - before, into};
  }
  return best;
}

// A pan would pile corners up at one side. So the least useful are merged away, and each is used
// again to split one of the worst facets. It gives the facets that were used again.
std::vector<int> Mesh::rebalance(std::span<const bool> live) {
  constexpr float kMostMoved = 0.02f;  // A share of the corners.
  constexpr float kSplitGain = 0.1f;   // Of the error of the facet that is split.
  std::vector<std::pair<float, int>> spare, needy;
  for (int k = 0; k < std::ssize(vertices_); ++k) {
    if (live[k]) spare.emplace_back(best_merge(k).first, k);
  }
  for (int k = 0; k < std::ssize(facets_); ++k) {
    if (std::ranges::all_of(facets_[k], [&](int corner) { return live[corner]; }))
      needy.emplace_back(error(facets_[k]), k);
  }
  std::ranges::sort(spare);
  std::ranges::sort(needy, std::greater());
  std::vector<int> reborn;
  const size_t most = std::min<size_t>(
      {spare.size(), needy.size(), static_cast<size_t>(1 + kMostMoved * spare.size())});
  for (size_t k = 0; k < most; ++k) {
    const int vertex = spare[k].second, facet = needy[k].second;
    const auto [loss, into] = best_merge(vertex);
    const Edge halved = longest_edge(facet);
    const auto [a, b, c, other, d] = halved;
    if (!(loss < kSplitGain * error(facets_[facet])) || other < 0 || !can_halve(halved) ||
        std::ranges::count(std::array{a, b, c, d}, vertex))
      continue;
    std::vector<int> freed;
    for (const int own : std::vector(vertices_[vertex].facets)) {
      Facet merged = facets_[own];
      if (std::ranges::count(merged, into)) freed.push_back(own);
      std::ranges::replace(merged, vertex, into);
      set(own, merged);
    }
    vertices_[vertex].at = 0.5f * (vertices_[a].at + vertices_[b].at);
    set(facet, {a, vertex, c}), set(freed.at(0), {vertex, b, c});
    set(other, {b, vertex, d}), set(freed.at(1), {vertex, a, d});
    reborn.insert(reborn.end(), freed.begin(), freed.end());
  }
  for (int& facet : reborn)
    facet =
        std::ranges::count_if(fixed_ranks_, [&](auto rank) { return rank < fixed_ranks_[facet]; });
  return reborn;
}

}  // namespace strokewise
