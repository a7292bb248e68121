// What a team does to its sheet's pixels. Each step ends with all its threads in step.
#pragma once

#include "cuda/coverage.cuh"
#include "cuda/fit_state.hpp"
#include "cuda/thread_block.cuh"

namespace strokewise::gpu {

// Every thread has a copy of the sheet, and changes it alike. The first writes it back.
template <class Step>
struct OnSheet {
  Sheet* sheets;
  Step step;

  __device__ void operator()(const Team& team) const {
    Sheet sheet = sheets[team.number];
    team.sync();
    step(team, sheet);
    if (team.rank == 0) sheets[team.number] = sheet;
  }
};

template <class Step>
void launch_step(Sheets sheets, Step step) {
  launch(sheets.stream, sheets.count, OnSheet<Step>{sheets.data, step});
}

SW_HD inline size_t place_of(const Sheet& sheet, int x, int y) {
  return static_cast<size_t>(y) * sheet.grid.width + x;
}

// For a shape on top of all others or, in a descent, under those that have been lifted.
SW_HD inline SceneOf<float> scene_at(const Sheet& sheet, size_t at, bool descending) {
  const TargetPixel wanted(sheet.target.at(at), sheet.target.bytes);
  const Cell cell = sheet.canvas[at];
  SceneOf<float> scene =
      descending ? scene_between(sheet.remaining[at].color, sheet.remaining[at].clear, cell.color)
                 : scene_on_top<float>(wanted.color, cell.color, sheet.rules.blend == Blend::kOver);
  if (sheet.ground.transparent()) scene.take_clearness(wanted.clear, cell.clear);
  scene.take_importance(wanted.importance);
  return scene;
}

__device__ inline Moments moments_of(const Team& team, const Sheet& sheet, const Shape& shape,
                                     const Rect& area, bool descending) {
  Sums sums;
  team.for_each(area, [&](int x, int y, int) {
    const float coverage = coverage_at(shape, sheet.grid, x, y);
    if (coverage > 0) sums.add(scene_at(sheet, place_of(sheet, x, y), descending), coverage);
  });
  team.sum(sums.values);
  return sums.moments();
}

// Returns this thread's share of the pixels covered. With `under`, it keeps what the layer hides.
__device__ inline float paint(const Team& team, const Sheet& sheet, const Layer& layer,
                              Cell* under = nullptr) {
  float covered = 0;
  team.for_each(layer.area, [&](int x, int y, int i) {
    Cell& cell = sheet.canvas[place_of(sheet, x, y)];
    if (under) under[i] = cell;
    const float coverage = coverage_at(layer.command.shape, sheet.grid, x, y);
    cell.paint(coverage, layer.command.paint, sheet.rules.blend);
    covered += coverage;
  });
  team.sync();
  return covered;
}

__device__ inline void repaint(const Team& team, const Sheet& sheet, bool keeping_under = false) {
  team.for_each(sheet.grid.whole(),
                [&](int, int, int i) { sheet.canvas[i] = Cell::of(sheet.ground.paint); });
  team.sync();
  for (int k = 0; k < sheet.layer_count; ++k) {
    paint(team, sheet, sheet.layers[k],
          keeping_under ? sheet.under + sheet.layers[k].under : nullptr);
  }
}

__device__ inline double squared_error(const Team& team, const Sheet& sheet) {
  double total = 0;
  team.for_each(sheet.grid.whole(),
                [&](int, int, int i) { total += scene_at(sheet, i, false).squared_error(); });
  return team.sum(total);
}

}  // namespace strokewise::gpu
