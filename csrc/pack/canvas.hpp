// The image that blobs are fitted to, seen from one depth in their stack.
//
// A walk down the stack notes what each blob hides. On the way back up, each is lifted out, tried
// in other forms, and painted again. A trial then costs only its own area, and is exact.
#pragma once

#include "core/image.hpp"
#include "pack/packed.hpp"
#include "shapes/soft_ellipse.hpp"

namespace strokewise::packing {

inline float radius_of(int index) { return kRadius[index] * (1.f / 16); }  // In cells.

class Canvas {
 public:
  // With about `per_cell` pixels along a cell, or the image's own.
  void resample(Pixels pixels, int width, int height, const Packed& picture, float per_cell) {
    const int columns = picture.columns(), rows = picture.rows();
    width_ = std::clamp<int>(std::lround(columns * per_cell), 1, width);
    height_ = std::clamp<int>(std::lround(rows * per_cell), 1, height);
    scale_ = {1.f * width_ / columns, 1.f * height_ / rows};
    across_ = (width_ + kColumns - 1) / kColumns;
    down_ = (height_ + kRows - 1) / kRows;
    transparent_ = picture.transparent;
    Buffer<uint8_t> small(size_t{1} * width_ * height_ * pixels.bytes);
    shrink(pixels, width, height, small.data(), width_, height_);
    scenes_.resize(across_ * down_);
    targets_.resize(scenes_.size());
    for (int at = 0; at < std::ssize(targets_); ++at) {
      float planes[kChannels + 2][Wide::kSize] = {};
      for (int lane = 0; lane < Wide::kSize; ++lane) {
        const int x = at % across_ * kColumns + lane % kColumns,
                  y = at / across_ * kRows + lane / kColumns;
        if (x >= width_ || y >= height_) continue;
        const uint8_t* bytes = &small[(y * width_ + x) * pixels.bytes];
        const TargetPixel pixel(bytes, pixels.bytes);
        // Not a fit's importance, whose dread of spills would shrink every soft shape.
        const float weight = pixels.bytes > kWeightByte ? sqrt(bytes[kWeightByte] / 255.f) : 1;
        for (int c = 0; c < kChannels; ++c) planes[c][lane] = weight * pixel.color[c];
        planes[kChannels][lane] = weight * pixel.transmittance;
        planes[kChannels + 1][lane] = weight;
      }
      Scene& target = targets_[at] = {{}, {{0.f, 0.f, 0.f}}, Wide::load(planes[kChannels + 1])};
      for (int c = 0; c < kChannels; ++c) target.residual[c] = Wide::load(planes[c]);
      target.transmittance_residual = Wide::load(planes[kChannels]);
    }
  }

  // Errors times this are in cells, whatever the resolution.
  float pixel_area() const { return 1 / (scale_.x * scale_.y); }

  // Goes under all the blobs, and gives the moments of a background. `paint_of` takes a blob.
  template <class PaintOf>
  Moments descend(std::span<const Blob> blobs, PaintOf paint_of) {
    scenes_ = targets_;
    hidden_.clear();
    counts_.clear();
    for (size_t k = blobs.size(); k--;) {
      const Paint paint = paint_of(blobs[k]);
      const size_t first = hidden_.size();
      cover(blobs[k], [&](int at, const Wide& coverage) {
        Scene& scene = scenes_[at];
        hidden_.push_back({at, coverage, scene.weight});
        pass_under(scene.residual, scene.weight, coverage, paint);
      });
      counts_.push_back(hidden_.size() - first);
    }
    return sums([&](auto add) {
      for (int at = 0; at < std::ssize(scenes_); ++at) add(at, 1.f);
    });
  }

  // After descend(). It gives the squared error of the whole picture.
  float lay_background(const Paint& paint) {
    double error = 0;
    for (Scene& scene : scenes_) {
      for (int c = 0; c < kChannels; ++c) {
        scene.canvas[c] = paint.color[c];
        scene.residual[c] -= scene.weight * paint.color[c];
      }
      if (transparent_) scene.take_transmittance(scene.transmittance_residual, 1.f);
      error += sum(scene.squared_error());
    }
    return error * pixel_area();
  }

  // Takes out the lowest blob that is still above. It has that paint.
  SW_HOT void lift(const Paint& paint) {
    for (size_t count = counts_.back(); count--; hidden_.pop_back()) {
      Scene& scene = scenes_[hidden_.back().at];
      scene.weight = hidden_.back().weight;
      const Wide shown = scene.weight * hidden_.back().coverage * paint.alpha;
      for (int c = 0; c < kChannels; ++c)
        scene.residual[c] += shown * (paint.color[c] - scene.canvas[c]);
      if (transparent_) scene.transmittance_residual -= shown * scene.transmittance;
    }
    counts_.pop_back();
  }

  SW_HOT void paint(const Blob& blob, const Paint& paint) {
    cover(blob, [&](int at, const Wide& coverage) {
      Scene& scene = scenes_[at];
      const Wide opacity = coverage * paint.alpha;
      for (int c = 0; c < kChannels; ++c) {
        const Wide change = opacity * (paint.color[c] - scene.canvas[c]);
        scene.canvas[c] += change;
        scene.residual[c] -= change * scene.weight;
      }
      if (!transparent_) return;
      scene.transmittance_residual += opacity * scene.transmittance * scene.weight;
      scene.transmittance = let_through(scene.transmittance, coverage, paint);
    });
  }

  SW_HOT Moments moments(const Blob& blob) const {
    return sums([&](auto add) { cover(blob, add); });
  }

  // For each block, the sum up to it of the error that a flat colour there could remove.
  void sum_needs(std::vector<float>& sums) const {
    sums.clear();
    float total = 0;
    for (const Scene& scene : scenes_) {
      const auto need = [&](const Wide& residual) {
        const float pull = sum(residual * scene.weight);
        return pull * pull;
      };
      for (int c = 0; c < kChannels; ++c) total += need(scene.residual[c]);
      sums.push_back(total += transparent_ ? need(scene.transmittance_residual) : 0);
    }
  }

  // A pixel of a block, by a share from 0 to 1: its corner in cells, and the colour under it.
  std::pair<Point, Channels<float>> look(int at, float share) const {
    const int lane = static_cast<int>(share * Wide::kSize);
    const Block& under = scenes_[at].canvas;
    return {{(at % across_ * kColumns + lane % kColumns) / scale_.x,
             (at / across_ * kRows + lane / kColumns) / scale_.y},
            {{under[0][lane], under[1][lane], under[2][lane]}}};
  }
  Point pixel_size() const { return {1 / scale_.x, 1 / scale_.y}; }

 private:
  // Blocks are nearly square, since most blobs are only a few pixels across.
  static constexpr int kColumns = 4, kRows = Wide::kSize / kColumns;
  // In pixels. Shrinking the image has widened its edges by about this, so blobs' are widened too.
  static constexpr float kBlur = 1.4f;

  struct Hidden {
    int at;
    Wide coverage, weight;
  };

  // Calls action(the place of a block, its coverage).
  template <class Action>
  void cover(const Blob& blob, Action action) const {
    const float softness = kSoftnesses[blob.softness] / 100.f, blur = kBlur / scale_.x;
    const auto rim = [&](float radius) {
      const float width = radius * softness / (1 - softness / 2);
      return sqrt(width * width + blur * blur);
    };
    const float major = radius_of(blob.major), minor = radius_of(blob.minor), side_rim = rim(minor);
    const float b = minor + side_rim / 2, steepness = b / side_rim;
    // Its tips fade as its sides do, so this is between what suits each of them.
    const float a = (major + rim(major) / 2 + major * b / minor) / 2;
    const float cos = blob.cos() * (1.f / 256), sin = blob.sin() * (1.f / 256);
    const Point centre{(blob.x + 0.5f) * scale_.x, (blob.y + 0.5f) * scale_.y};
    const Point along{cos / (a * scale_.x), sin / (a * scale_.y)},
        aside{-sin / (b * scale_.x), cos / (b * scale_.y)};
    const float wide = length({a * cos, b * sin}), tall = length({a * sin, b * cos});
    const float lean = (a * a - b * b) * cos * sin * scale_.x / (tall * tall * scale_.y);
    const float chord = a * b / tall * scale_.x + std::abs(lean) * (kRows - 1) / 2 - 0.5f;
    const float left = max(centre.x - wide * scale_.x + 0.5f, 0),
                right = min(centre.x + wide * scale_.x - 0.5f, width_ - 1);
    const int top = static_cast<int>(max(centre.y - tall * scale_.y + 0.5f, 0)) / kRows,
              bottom =
                  static_cast<int>(min(centre.y + tall * scale_.y - 0.5f, height_ - 1)) / kRows;

    const Wide y = truncate(Wide::iota() * (1.f / kColumns)), x = Wide::iota() - kColumns * y;
    const Wide u_in_block = (x + 0.5f) * along.x + (y + 0.5f) * along.y,
               v_in_block = (x + 0.5f) * aside.x + (y + 0.5f) * aside.y;
    for (int row = top; row <= bottom; ++row) {
      const float dy = row * kRows - centre.y, middle = centre.x + lean * (dy + kRows / 2.f);
      const int first = static_cast<int>(max(middle - chord, left)) / kColumns,
                last =
                    static_cast<int>(min(middle + chord, right)) >> std::countr_zero(1u * kColumns);
      const Point corner{first * kColumns - centre.x, dy};
      Wide u = u_in_block + dot(corner, along), v = v_in_block + dot(corner, aside);
      for (int column = first; column <= last; ++column) {
        action(row * across_ + column, fade(steepness - steepness * sqrt(u * u + v * v)));
        u += kColumns * along.x;
        v += kColumns * aside.x;
      }
    }
  }

  template <class Walk>
  Moments sums(Walk walk) const {
    Wide totals[kMomentTerms], area = 0.f;
    std::ranges::fill(totals, 0.f);
    // The same terms as moment_terms() gives, in fewer operations.
    const auto add = [&](int at, const Wide& coverage) {
      const Scene& scene = scenes_[at];
      const Wide shown = coverage * scene.weight;
      area += shown * shown;
      for (int c = 0; c < kChannels; ++c) {
        const Wide under = shown * scene.canvas[c];
        totals[c] += shown * scene.residual[c];
        totals[3] += under * scene.residual[c];
        totals[4 + c] += shown * under;
        totals[7] += under * under;
      }
      return shown;
    };
    if (!transparent_) {
      walk(add);
    } else {
      walk([&](int at, const Wide& coverage) {
        const Wide under = add(at, coverage) * scenes_[at].transmittance;
        totals[3] += kTransmittanceWorth * under * scenes_[at].transmittance_residual;
        totals[7] += kTransmittanceWorth * under * under;
      });
    }
    float flat[kMomentTerms];
    for (int i = 0; i < kMomentTerms; ++i) flat[i] = sum(totals[i]);
    return to_moments(flat, sum(area));
  }

  int width_ = 0, height_ = 0, across_ = 0, down_ = 0;
  Point scale_{};  // Pixels for each cell.
  bool transparent_ = false;
  Buffer<Scene> targets_, scenes_;  // The first are under no blob, and over nothing.
  Buffer<Hidden> hidden_;
  std::vector<size_t> counts_;  // Of each blob's entries in hidden_.
};

}  // namespace strokewise::packing
