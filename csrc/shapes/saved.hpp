// Step 4: commands as a file holds them.
#pragma once

#include "shapes/command.hpp"
#include "shapes/rounding.hpp"

namespace strokewise {

struct Precision {
  double per_unit;   // The steps in a unit of length,
  double per_alpha;  // and in an alpha of 1.
  double alpha;      // Above zero, the only alpha.
};

struct SavedPaint {
  uint8_t color[kChannels];
  double alpha;
};

SW_HD inline SavedPaint saved_paint(Channels<float> levels, double alpha, Blend blend,
                                    double per_alpha) {
  if (blend == Blend::kAdd) {
    // The strongest channel goes to full range, so that alphas can be compared.
    const float zero = zero_level(blend);
    float strength = 1e-6f;
    for (int c = 0; c < kChannels; ++c) strength = max(std::abs(levels[c] - zero), strength);
    strength /= 255 - zero;
    for (int c = 0; c < kChannels; ++c) levels[c] = zero + (levels[c] - zero) / strength;
    alpha *= strength;
  }
  SavedPaint paint{{}, std::rint(alpha * per_alpha) / per_alpha};
  for (int c = 0; c < kChannels; ++c)
    paint.color[c] = static_cast<uint8_t>(std::rint(clamp(levels[c], 0, 255)));
  return paint;
}

// Its alpha is 0 or 1.
SW_HD inline SavedPaint saved_background(const Paint& paint) {
  return paint.alpha > 0 ? saved_paint(levels_of(paint), 1, Blend::kOver, 1) : SavedPaint{};
}

// Of a built-in basis.
struct SavedCommand {
  int basis;
  double numbers[most_params(Bases{})];
  SavedPaint paint;

  SW_HD static SavedCommand of(const Command& command, Blend blend, const Precision& precision) {
    const auto& [shape, paint] = command;
    SavedCommand saved{
        shape.basis,
        {},
        saved_paint(levels_of(paint, blend), paint.alpha, blend, precision.per_alpha)};
    if (precision.alpha > 0) saved.paint.alpha = precision.alpha;
    for (int k = 0; k < most_params(Bases{}); ++k) saved.numbers[k] = shape.params[k];
    Bases::visit(shape.basis, [&](auto basis) {
      round_as_saved<decltype(basis)>(saved.numbers, precision.per_unit, 0);
    });
    return saved;
  }

  // As it is loaded again.
  SW_HD Command command(Blend blend) const {
    Command out{{basis}, to_paint(paint.color, static_cast<float>(paint.alpha), blend)};
    for (int k = 0; k < most_params(Bases{}); ++k)
      out.shape.params[k] = static_cast<float>(numbers[k]);
    return out;
  }
};

// The drawings of a batch, with their commands end to end.
struct SavedDrawings {
  std::vector<SavedCommand> commands;
  std::vector<int64_t> counts;
  std::vector<SavedPaint> backgrounds;
  Blend blend = Blend::kOver;
};

}  // namespace strokewise
