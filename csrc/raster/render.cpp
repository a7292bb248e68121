#include "raster/render.hpp"

#include <utility>

#include "raster/bands.hpp"
#include "raster/edges.hpp"

namespace strokewise {
namespace {

// A tile stays in the second-level cache.
constexpr int kTileWidth = 512, kTileHeight = 64;

// Values run from 0 to 255. With four channels, the colours are premultiplied by the last.
template <int kCount, Blend kBlend>
class Tile {
 public:
  explicit Tile(const Grid& grid)
      : across_(std::min(kTileWidth / kLanes, grid.blocks_across())),
        squares_(across_ * kTileHeight / kLanes),
        pixels_(squares_.size()) {
    for (size_t i = 0; i < squares_.size(); ++i) squares_[i].columns = pixels_[i].columns;
  }

  void clear(const Rect& area, const Paint& background) {
    area_ = area;
    for (Square& square : squares_) {
      square.kept = 0.f;
      for (int c = 0; c < kCount; ++c)
        square.added[c] = kCount == kChannels ? to_level(background.color[c % kChannels]) : 0;
      square.waiting = true;
    }
  }

  // `reach` holds the command's pixels.
  void paint(const Command& command, const Grid& grid, const Rect& reach) {
    const Rect area{std::max(reach.x0, area_.x0), std::max(reach.y0 / kLanes * kLanes, area_.y0),
                    std::min(reach.x1, area_.x1), std::min(reach.y1, area_.y1)};
    if (area.empty()) return;
    edges_.trace(command.shape, grid, area);
    const F8 alpha = command.paint.alpha;
    F8 color[kCount];
    for (int c = 0; c < kCount; ++c) {
      const float value = c < kChannels ? command.paint.color[c % kChannels] : kHalf;
      color[c] = kBlend == Blend::kAdd ? 255 * value : to_level(value);
    }
    const auto apply = [&](F8& value, int c, const F8& weight) {
      value += weight * (kBlend == Blend::kAdd ? color[c] : color[c] - value);
    };

    Square* row =
        &squares_[(area.y0 - area_.y0) / kLanes * across_ + (area.x0 - area_.x0) / kLanes];
    const int strips = static_cast<int>(edges_.strips().size());
    for (int number = 0; number < strips; ++number, row += across_) {
      F8 running = 0.f;
      const int end = edges_.strips()[number].end;
      for (int x = edges_.strips()[number].first; x < end; ++x) {
        Square& square = row[x];
        if (edges_.marked(number, x)) {
          settle(square);
          edges_.take(number, x, running, [&](int column, const F8& coverage) {
            for (int c = 0; c < kCount; ++c) apply(square.columns[column][c], c, coverage * alpha);
          });
        } else {
          const F8 weight = clamp(running, 0.f, 1.f) * alpha;
          // Zero, not ever smaller, under many layers: subnormal numbers are slow.
          if (kBlend == Blend::kOver) square.kept = max(square.kept * (1.f - weight) - 1e-9f, 0.f);
          for (int c = 0; c < kCount; ++c) apply(square.added[c], c, weight);
          square.waiting = true;
        }
      }
    }
  }

  // `out` is the whole raster.
  void write(uint32_t* out, int width) {
    for (int y = area_.y0; y < area_.y1; y += kLanes) {
      Square* square = &squares_[(y - area_.y0) / kLanes * across_];
      for (int x = area_.x0; x < area_.x1; x += kLanes, ++square) {
        settle(*square);
        F8 pixels[kLanes];
        for (int column = 0; column < kLanes; ++column)
          pixels[column] = pack(square->columns[column]);
        transpose(pixels);
        const int columns = std::min(kLanes, area_.x1 - x);
        for (int row = 0; row < std::min(kLanes, area_.y1 - y); ++row) {
          uint32_t* to = out + static_cast<size_t>(y + row) * width + x;
          if (columns == kLanes) {
            std::memcpy(to, &pixels[row], sizeof(F8));
          } else {
            std::memcpy(to, &pixels[row], columns * sizeof *to);
          }
        }
      }
    }
  }

 private:
  // A shape with no edge in a square changes all its columns alike: value * kept + added. Such
  // changes wait, merged, until an edge passes. So a shape costs its perimeter, not its area.
  struct Square {
    F8 kept, added[kCount];
    bool waiting;
    F8 (*columns)[kCount];
  };

  static void settle(Square& square) {
    if (!square.waiting) return;
    const F8 kept = std::exchange(square.kept, 1.f);
    for (int c = 0; c < kCount; ++c) {
      const F8 added = std::exchange(square.added[c], 0.f);
      for (int column = 0; column < kLanes; ++column) {
        square.columns[column][c] = square.columns[column][c] * kept + added;
      }
    }
    square.waiting = false;
  }

  static F8 pack(const F8 (&values)[kCount]) {
    F8 levels[kChannels + 1];
    levels[kChannels] = kCount > kChannels ? values[kCount - 1] : 255.f;
    for (int c = 0; c < kChannels; ++c) {
      levels[c] =
          kCount > kChannels ? values[c] * 255.f / max(levels[kChannels], 1e-3f) : values[c];
    }
    return pack_bytes(levels);
  }

  struct Columns {
    F8 columns[kLanes][kCount];
  };

  const int across_;
  Rect area_{};
  std::vector<Square> squares_;
  std::vector<Columns> pixels_;  // Apart, so that what waits is dense in the cache.
  Edges edges_;
};

template <class Tile>
void render_tiles(const DisplayList& drawing, int part, int part_count, uint32_t* out) {
  const Grid& grid = drawing.grid;
  Tile tile(grid);
  for_each_band(drawing, kTileHeight, [&](int top, int bottom, std::span<const Reach> present) {
    if (top / kTileHeight % part_count != part) return;
    for (int left = 0; left < grid.width; left += kTileWidth) {
      const int right = std::min(left + kTileWidth, grid.width);
      tile.clear({left, top, right, bottom}, drawing.background);
      for (const auto& [k, area] : present) {
        if (area.x0 < right && area.x1 > left) tile.paint(drawing.commands[k], grid, area);
      }
      tile.write(out, grid.width);
    }
  });
}

}  // namespace

void render(const DisplayList& drawing, int part, int part_count, uint32_t* out) {
  const auto run = drawing.background.alpha == 0  ? render_tiles<Tile<kChannels + 1, Blend::kOver>>
                   : drawing.blend == Blend::kAdd ? render_tiles<Tile<kChannels, Blend::kAdd>>
                                                  : render_tiles<Tile<kChannels, Blend::kOver>>;
  run(drawing, part, part_count, out);
}

}  // namespace strokewise
