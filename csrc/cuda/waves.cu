// A wide fit places its commands in waves. Many blocks each polish a good candidate at once, and
// those that no better one overlaps are painted together.
#include "cuda/polish.cuh"

namespace strokewise::gpu {
namespace {

// It is fixed, so that the host need not wait to ask. A later pass makes up for what is missing.
constexpr int kWaves = 24;

// Each block has its own share of the candidates, and polishes the best of them.
struct Nominate {
  Polish polish;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    constexpr int kFloats = 8192;  // Most shapes' maps fit whole, and three blocks fit a processor.
    __shared__ float map[kFloats];
    if (part >= fit.finalist_count || !fit.is_placing()) return;
    const int layers = fit.progress->layer_count, stride = fit.finalist_count;
    Finalist finalist{};
    for (bool is_polished = false; !is_polished;) {
      Best mine;
      block.for_each((fit.candidate_count - part + stride - 1) / stride, [&](int i) {
        mine.offer(fit.candidates[part + i * stride].solution.gain, part + i * stride);
      });
      const Best best = block.best(mine);
      if (!(best.value > 0)) break;
      Candidate candidate = fit.candidates[best.index];
      // Gains mostly fall as the canvas fills, so only the top one needs scoring again.
      if (candidate.scored_at == layers) {
        polish_new(block, fit, {map, kFloats}, candidate, polish, layers);
        finalist = {best.index, candidate.solution.gain, candidate.area, false};
        is_polished = true;
      } else {
        rescore(block, fit, candidate, layers);
      }
      if (block.rank == 0) fit.candidates[best.index] = candidate;
      block.sync();
    }
    if (block.rank == 0) fit.finalists[part] = finalist;
  }
};

__device__ bool is_better(const Fit& fit, int one, int other) {
  const float a = fit.finalists[one].gain, b = fit.finalists[other].gain;
  return a > b || (a == b && one < other);
}

struct Judge {
  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    // Of its pixels. Where two share more, the paint that each was given alone is too far out.
    constexpr float kMostShared = 0.15f;
    if (part >= fit.finalist_count || !fit.is_placing()) return;
    const Rect area = fit.finalists[part].area;
    if (!(fit.finalists[part].gain > 0)) return;
    const Candidate& own = fit.candidates[fit.finalists[part].candidate];
    const float most = kMostShared * own.covered;
    float shared = 0;
    const auto is_rival = [&](int k) {
      return is_better(fit, k, part) && !overlap(fit.finalists[k].area, area).empty();
    };
    block.for_each_passing(fit.finalist_count, is_rival, [&](int k) {
      if (shared > most) return;
      const Candidate& rival = fit.candidates[fit.finalists[k].candidate];
      const Rect both = overlap(rival.area, area);
      float mine = 0;
      for_each_run(block, both, [&](int x, int y) {
        const Run a = cover(own.shape, both, fit.grid, x, y),
                  b = cover(rival.shape, both, fit.grid, x, y);
        for (int i = 0; i < kRunPixels; ++i) mine += min(a.coverage[i], b.coverage[i]);
      });
      shared += block.sum(mine);
    });
    if (block.rank == 0) fit.finalists[part].is_clear = shared <= most;
  }
};

// The best that are clear become layers, in the order of their gains.
struct Append {
  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    // The weaker finalists are the best of a poor share, and better candidates are still to come.
    constexpr float kEligibleShare = 0.5f;
    const int layers = fit.progress->layer_count, wanted = fit.goal - fit.count();
    int added = 0;
    block.for_each(fit.is_placing() ? fit.finalist_count : 0, [&](int k) {
      if (!fit.finalists[k].is_clear) return;
      int rank = 0, place = 0;
      for (int other = 0; other < fit.finalist_count; ++other) {
        const bool is_ahead = is_better(fit, other, k);
        rank += is_ahead;
        place += is_ahead && fit.finalists[other].is_clear;
      }
      if (place >= wanted || rank >= kEligibleShare * fit.finalist_count) return;
      Candidate& candidate = fit.candidates[fit.finalists[k].candidate];
      fit.layers[layers + place] = layer_of(candidate);
      candidate.solution = {};
      ++added;
    });
    added = block.sum(added);
    if (block.rank > 0) return;
    fit.progress->painted_from = layers;
    fit.progress->layer_count = layers + added;
  }
};

}  // namespace

void place_in_waves(const Fits& fits, const Polish& polish) {
  for (int wave = 0; wave < kWaves; ++wave) {
    launch_step(fits, fits.finalists, Nominate{polish});
    launch_step(fits, fits.finalists, Judge{});
    launch_step(fits, 1, Append{});
    paint_tiles(fits, Painted::kLastWave);
  }
}

}  // namespace strokewise::gpu
