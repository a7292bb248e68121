// Fills a sheet with lines that follow a flow, and bend towards where ink gains the most.
#pragma once

#include "core/random.hpp"
#include "plot/flow.hpp"

namespace strokewise::plotting {

class Hatcher {
 public:
  Hatcher(Sheet sheet, Flow flow, uint64_t seed)
      : sheet_(std::move(sheet)), flow_(std::move(flow)), random_(seed) {}

  // Starts a line wherever one pays, leaving `reserve` of the tone.
  void add_lines(float reserve);
  // Takes up each line, and keeps the best of it, a shifted copy, a new one and none.
  void revise();
  // In an order for little travel, joined where that pays, and without needless points.
  std::vector<Line> finish();

 private:
  Line grown(Line line, float reserve) const;
  float extend(Line& line, Point heading, float reserve) const;
  Line shifted(const Line& line) const;
  bool keep_if_better(const Line& line, float least_gain);

  Sheet sheet_;
  const Flow flow_;
  Random random_;
  std::vector<Line> lines_;
};

}  // namespace strokewise::plotting
