#include "plot/route.hpp"

#include <algorithm>

namespace strokewise::plotting {
namespace {

// End 2k is the start of line k, and 2k + 1 its other end. They are kept in square cells.
class Ends {
 public:
  explicit Ends(const std::vector<Line>& lines) {
    Box box{0, 0, 1, 1};
    for (const Line& line : lines)
      box.include(points.emplace_back(line[0])), box.include(points.emplace_back(line.back()));
    cell_ = 2 * sqrt(box.x1 * box.y1 / (points.size() + 1));
    columns_ = cell_of(box.x1) + 1, rows_ = cell_of(box.y1) + 1;
    cells_.resize(static_cast<size_t>(columns_) * rows_);
    for (size_t end = 0; end < points.size(); ++end) around(points[end]).push_back(end);
  }

  // Calls action(end) for those in the cells that are `ring` from that of `p`.
  template <class Action>
  void for_each_in_ring(Point p, int ring, Action action) const {
    const int column = cell_of(p.x), row = cell_of(p.y);
    for (int y = std::max(row - ring, 0); y <= std::min(row + ring, rows_ - 1); ++y) {
      for (int x = column - ring; x <= column + ring;
           x += std::abs(y - row) == ring ? 1 : 2 * ring) {
        if (x >= 0 && x < columns_) std::ranges::for_each(cells_[y * columns_ + x], action);
      }
    }
  }

  // Removes both ends of the nearest line, and gives the nearer.
  int take_nearest(Point p) {
    std::pair<float, int> best{INFINITY, 0};
    for (int ring = 0; (ring - 1) * cell_ < best.first; ++ring)
      for_each_in_ring(p, ring,
                       [&](int end) { best = std::min(best, {length(points[end] - p), end}); });
    for (const int end : {best.second, best.second ^ 1}) std::erase(around(points[end]), end);
    return best.second;
  }

  std::vector<Point> points;

 private:
  int cell_of(float place) const { return static_cast<int>(place / cell_); }
  std::vector<int>& around(Point p) { return cells_[cell_of(p.y) * columns_ + cell_of(p.x)]; }

  float cell_;
  int columns_, rows_;
  std::vector<std::vector<int>> cells_;
};

// 2-opt: two gaps swap their ends, and all between them is drawn backwards.
void uncross(std::vector<int>& tour, const Ends& ends) {
  constexpr int kRounds = 6, kLongestReversal = 20'000;  // The second keeps the time linear.
  const int count = tour.size();
  std::vector<int> places(count);
  for (int k = 0; k < count; ++k) places[tour[k]] = k;
  const auto apart = [&](int a, int b) {
    return length(ends.points[tour[a]] - ends.points[tour[b]]);
  };
  for (int round = 0; round < kRounds; ++round) {
    for (int k = 1; k + 1 < count; ++k) {
      const int side = k % 2 ? 1 : -1;  // Where its gap is.
      std::pair<float, int> best{1e-3f, -1};
      for (const int ring : {0, 1}) {
        ends.for_each_in_ring(ends.points[tour[k]], ring, [&](int end) {
          const int j = places[end];
          if (j == k || j % 2 != k % 2 || j == 0 || j + 1 == count ||
              std::abs(j - k) > kLongestReversal)
            return;
          best = std::max(best, {apart(k, k + side) + apart(j, j + side) - apart(k, j) -
                                     apart(k + side, j + side),
                                 j});
        });
      }
      if (best.second < 0) continue;
      const int first = std::min(k, best.second) + k % 2, end = std::max(k, best.second) + k % 2;
      std::reverse(tour.begin() + first, tour.begin() + end);
      for (int i = first; i < end; ++i) places[tour[i]] = i;
    }
  }
}

}  // namespace

void route(std::vector<Line>& lines) {
  const Ends ends(lines);
  std::vector<int> tour;  // Both ends of each line, as the pen meets them.
  for (Ends left = ends; tour.size() < ends.points.size();) {
    tour.push_back(left.take_nearest(tour.empty() ? Point{} : ends.points[tour.back()]));
    tour.push_back(tour.back() ^ 1);
  }
  uncross(tour, ends);
  std::vector<Line> ordered;
  for (size_t k = 0; k < tour.size(); k += 2) {
    Line& line = ordered.emplace_back(std::move(lines[tour[k] / 2]));
    if (tour[k] % 2) std::ranges::reverse(line);
  }
  lines = std::move(ordered);
}

}  // namespace strokewise::plotting
