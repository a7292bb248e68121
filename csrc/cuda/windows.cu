// The pyramid of errors, the choice of windows, and what the controller sees of them.
#include "cuda/table.cuh"
#include "propose/features.hpp"

namespace strokewise::gpu {
namespace {

__device__ void build_view(const Team& team, const Sheet& sheet, const Table& table) {
  double excess = 0;
  if (sheet.ground.transparent()) {
    team.for_each(table.room,
                  [&](int, int, int i) { excess += scene_at(sheet, i, false).white_excess(); });
    excess = team.sum(excess);
  }
  const float matte = excess < 0 ? -kHalf : kHalf;
  table.update(team, table.room,
               [&](size_t at) { return scene_at(sheet, at, false).over_matte(matte); });
}

__device__ void measure_error(const Team& team, const Table& table, const Level& level,
                              float scale) {
  const int side = kPatchCells / 2 << level.number;
  team.for_each({0, 0, level.across, level.down}, [&](int x, int y, int) {
    float error = 0;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const int left = (2 * x + quarter % 2) * side, top = (2 * y + quarter / 2) * side;
      const Rect part = overlap({left, top, left + side, top + side}, table.room);
      Channels<float> sum{};
      for (int row = part.y0; !part.empty() && row < part.y1; ++row) {
        for (int c = 0; c < kChannels; ++c)
          sum[c] += table.at(part.x1, row).values[c] - table.at(part.x0, row).values[c];
      }
      error += dot(sum, sum);
    }
    level.set_error(x, y, scale * error);
  });
  team.sync();
}

struct Pick {
  __device__ void operator()(const Team& team, Sheet& sheet) const {
    sheet.window_count = 0;
    if (sheet.goal == 0) return;
    const Table table{sheet.table, sheet.grid, sheet.grid.whole()};
    build_view(team, sheet, table);
    int count = 0;
    float scale = 1;
    for (int number = 0; number < sheet.level_count; ++number, scale *= kCoarserWorth / 4) {
      const Level level = sheet.levels[number];
      measure_error(team, table, level, scale);
      const Box near = level.near(sheet.core, sheet.grid);
      const Level::Places places = level.places(sheet.random);
      team.for_each({0, 0, places.columns, places.rows}, [&](int column, int row, int i) {
        const int x = places.x + column * places.stride, y = places.y + row * places.stride;
        sheet.choices[count + i] = {near.holds(Point{1.f * x, 1.f * y}) ? level.priority(x, y) : 0,
                                    number, x, y};
      });
      count += places.columns * places.rows;
    }
    team.sync();

    for (Choice last{0, -1, 0, 0}; sheet.window_count < sheet.goal; ++sheet.window_count) {
      Best mine;
      team.for_each(count, [&](int i) {
        Choice& choice = sheet.choices[i];
        const int apart = std::max(std::abs(choice.x - last.x), std::abs(choice.y - last.y));
        if (choice.level == last.level && apart < kWindowPatches && choice.priority > 0) {
          choice.priority = apart ? sheet.levels[last.level].priority(choice.x, choice.y) : 0;
        }
        mine.offer(choice.priority, i);
      });
      const Best best = team.best(mine);
      if (!(best.value > 0)) break;
      last = sheet.choices[best.index];
      const Window window = sheet.levels[last.level].window(last.x, last.y, sheet.random);
      if (team.rank == 0) {
        sheet.levels[last.level].mark_seen(last.x, last.y);
        sheet.windows[sheet.window_count] = window;
      }
      team.sync();
    }
  }
};

struct Features {
  float *moments, *features;

  __device__ void operator()(const Team& team, Sheet& sheet) const {
    const Table table{sheet.table, sheet.grid, sheet.grid.whole()};
    const auto planes = [&](float* all, int count, int window) {
      return all + (sheet.first_window + window) * count * kWindowSize;
    };
    team.for_each({0, 0, kWindowSize, sheet.window_count}, [&](int cell, int number, int) {
      const Window window = sheet.windows[number];
      const CellRows rows(window, cell / kWindowCells, sheet.grid);
      const auto column = [&](int i) {
        return std::min(std::max(window.x + i * window.cell, 0), sheet.grid.width);
      };
      Sums mean;
      for (int y = rows.first; y < rows.end; y += rows.step) {
        Sums row = table.at(column(cell % kWindowCells + 1), y);
        row.add(table.at(column(cell % kWindowCells), y), -1);
        mean.add(row, rows.per_sample);
      }
      for (int k = 0; k < kMomentPlanes; ++k)
        planes(moments, kMomentPlanes, number)[k * kWindowSize + cell] = mean.values[k];
    });
    team.sync();
    team.for_each(sheet.window_count, [&](int number) {
      window_features<float>(planes(moments, kMomentPlanes, number),
                             planes(features, kFeaturePlanes, number));
    });
  }
};

}  // namespace

void pick_windows(Sheets sheets) { launch_step(sheets, Pick{}); }

void read_features(Sheets sheets, float* moments, float* features) {
  launch_step(sheets, Features{moments, features});
}

}  // namespace strokewise::gpu
