#include "shapes/user_basis.hpp"

namespace strokewise {

Variant::Variant(const uint8_t* mask, int width, int height) {
  const float longest = std::max(width, height);
  // Interpolation carries a mask half a texel past its edge.
  half_ = {(width + 1) / (2 * longest), (height + 1) / (2 * longest)};
  std::vector<uint8_t> texels(mask, mask + static_cast<size_t>(width) * height);
  std::vector<Point> rim;
  for (int y = 0; y < height; ++y) {
    const auto shows = [](uint8_t level) { return level > 3; };
    const std::span row(mask + static_cast<size_t>(y) * width, width);
    const float left = std::ranges::find_if(row, shows) - row.begin(),
                right = row.rend() - std::find_if(row.rbegin(), row.rend(), shows);
    if (left < right)
      rim.insert(rim.end(), {{left, 1.f * y}, {left, y + 1.f}, {right, 1.f * y}, {right, y + 1.f}});
  }
  if (!rim.empty()) diameter_ = strokewise::diameter(rim) / longest;
  for (;; width = (width + 1) / 2, height = (height + 1) / 2) {
    const auto square = [&](int x, int y, auto take) {
      for (int i = 0; i < 4; ++i) {
        const int u = x + i % 2, v = y + i / 2;
        take(i, u < 0 || v < 0 || u >= width || v >= height
                    ? 0u
                    : texels[static_cast<size_t>(v) * width + u]);
      }
    };
    Level& level = levels_.emplace_back(Level{width, height, {}});
    for (int y = -1; y <= height; ++y) {
      for (int x = -1; x <= width; ++x) {
        uint32_t& quad = level.quads.emplace_back(0);
        square(x, y, [&](int i, uint32_t texel) { quad |= texel << 8 * i; });
      }
    }
    if (width == 1 && height == 1) break;
    std::vector<uint8_t> halved;
    for (int y = 0; y < height; y += 2) {
      for (int x = 0; x < width; x += 2) {
        uint32_t total = 2;
        square(x, y, [&](int, uint32_t texel) { total += texel; });
        halved.push_back(total / 4);
      }
    }
    texels = std::move(halved);
  }
}

Variant::View::View(const Variant& variant, const float* p, const Grid& grid,
                    float most_texels_a_pixel) {
  const Level& finest = variant.levels_[0];
  const float pixels = p[2] * min(grid.scale_x, grid.scale_y);
  // By default a pixel has about 1.7 texels, where interpolation blurs as much as a pixel's own
  // area does.
  float texels = std::max(finest.width, finest.height), shrink = 1;
  const Level* level = &finest;
  for (; texels * shrink > most_texels_a_pixel * pixels && level != &variant.levels_.back();
       ++level)
    shrink /= 2;
  quads_ = level->quads.data();
  stride_ = level->width + 2;
  limit_ = {level->width + 1.f, level->height + 1.f};
  strength_ = min(pixels * pixels, 1) / 255;

  const Turn turn(p[3]);
  const float scale = texels * shrink / p[2], cos = scale * turn.cos, sin = scale * turn.sin;
  across_ = {cos / grid.scale_x, sin / grid.scale_y};
  down_ = {-sin / grid.scale_x, cos / grid.scale_y};
  origin_ = {0.5f * (finest.width * shrink + 1) - (cos * p[0] + sin * p[1]),
             0.5f * (finest.height * shrink + 1) - (cos * p[1] - sin * p[0])};
}

const Variant& UserBasis::variant(int index) const {
  if (const Variant* found = ready_[index]) return *found;
  const std::lock_guard lock(drawing_);
  if (!variants_[index]) {
    const int side = compiled_.side;
    std::vector<float> mask(side * side);
    const double* row = compiled_.params.data() + index * (compiled_.params.size() / size());
    if (compiled_.draw(row, mask.data(), side, side) != 1) throw DrawFailure(index);
    std::vector<uint8_t> levels;
    for (const float value : mask) {
      if (!(value > -0.01f && value < 1.01f)) throw DrawFailure(index);
      levels.push_back(static_cast<uint8_t>(clamp(value, 0, 1) * 255 + 0.5f));
    }
    if (std::ranges::max(levels) == 0) throw DrawFailure(index);
    variants_[index] = std::make_shared<Variant>(levels.data(), side, side);
    ready_[index] = variants_[index].get();
  }
  return *variants_[index];
}

}  // namespace strokewise
