#include "raster/render.hpp"

#include <utility>

#include "raster/bands.hpp"
#include "raster/edges.hpp"

namespace strokewise {
namespace {

// A tile stays in the second-level cache, and a strip of it has a bit for each square.
constexpr int kTileWidth = 512, kTileHeight = 128;
constexpr int kSquareBlocks = Edges::kSquareBlocks;

// Values run from 0 to 255. With four channels, the colours are premultiplied by the last.
template <int kCount, Blend kBlend>
class Tile {
 public:
  explicit Tile(const Grid& grid)
      : across_((std::min(kTileWidth, grid.width) + kLanes - 1) / kLanes),
        changes_(across_ * std::min(kTileStrips, strips_for(grid.height))),
        squares_(changes_.size(), Square{}) {}

  void clear(const Rect& area, const Paint& background) {
    area_ = area;
    Change change{0.f, {}};
    for (int c = 0; c < kCount; ++c)
      change.added[c] = kCount == kChannels ? to_level(background.color[c % kChannels]) : 0;
    std::ranges::fill(changes_, change);
    std::ranges::fill(waiting_, ~uint64_t{0});
  }

  // `reach` holds the command's pixels.
  void paint(const Command& command, const Grid& grid, const Rect& reach) {
    const Rect area{std::max(reach.x0 / kLanes * kLanes, area_.x0),
                    std::max(reach.y0 / kStripRows * kStripRows, area_.y0),
                    std::min(reach.x1, area_.x1), std::min(reach.y1, area_.y1)};
    if (area.empty()) return;
    edges_.trace(command.shape, grid, area);
    const float alpha = command.paint.alpha;
    float color[kCount];
    for (int c = 0; c < kCount; ++c) {
      const float value = c < kChannels ? command.paint.color[c % kChannels] : kHalf;
      color[c] = kBlend == Blend::kAdd ? 255 * value : to_level(value);
    }
    const auto apply = [&]<class V>(V& value, int c, const V& weight) {
      value += weight * (kBlend == Blend::kAdd ? color[c] : color[c] - value);
    };

    if (const Path* path = path_of(command.shape); path && (path->shade || path->is_ink))
      return paint_unevenly(*path, color, alpha, grid, area);

    const int left = (area.x0 - area_.x0) / kLanes, top = (area.y0 - area_.y0) / kStripRows;
    const int strips = std::ssize(edges_.strips());
    for (int number = 0; number < strips; ++number) {
      const size_t origin = (top + number) * across_ + left;
      Change* const changes = &changes_[origin];
      Square* const squares = &squares_[origin];
      const uint64_t marks = edges_.strips()[number].marks;
      if (!marks) continue;
      const uint64_t waiting = waiting_[top + number] >> left;
      const uint64_t spanned = (std::bit_floor(marks) << 1) - (marks & -marks);
      waiting_[top + number] = (waiting_[top + number] | spanned << left) & ~(marks << left);
      Wide running = 0.f;
      for (uint64_t rest = marks; rest;) {
        int x = std::countr_zero(rest);
        Square& square = squares[x];
        if (waiting >> x & 1) settle(square, changes[x]);
        edges_.take(number, x * kSquareBlocks, kSquareBlocks, running, [&](int i, const Wide& c) {
          for (int k = 0; k < kCount; ++k) apply(square.blocks[i][k], k, c * alpha);
        });
        if (!(rest &= rest - 1)) break;
        const F8 weight = clamp(half(running, 0), 0.f, 1.f) * alpha;
        for (const int next = std::countr_zero(rest); ++x < next;) {
          Change& change = changes[x];
          // Zero, not ever smaller, under many layers: subnormal numbers are slow.
          if (kBlend == Blend::kOver) change.kept = max(change.kept * (1.f - weight) - 1e-9f, 0.f);
          for (int c = 0; c < kCount; ++c) apply(change.added[c], c, weight);
        }
      }
    }
  }

  // `out` is the whole raster.
  void write(uint32_t* out, int width) {
    for (int y = area_.y0, strip = 0; y < area_.y1; y += kStripRows, ++strip) {
      for (int x = area_.x0, number = 0; x < area_.x1; x += kLanes, ++number) {
        const size_t at = strip * across_ + number;
        if (waiting_[strip] >> number & 1) settle(squares_[at], changes_[at]);
        F8 pixels[kLanes];
        for (int i = 0; i < kSquareBlocks; ++i) {
          const Wide packed = pack(squares_[at].blocks[i]);
          for (int k = 0; k < kBlockColumns; ++k) pixels[i * kBlockColumns + k] = half(packed, k);
        }
        transpose(pixels);
        const int columns = std::min(kLanes, area_.x1 - x);
        for (int row = 0; row < std::min(kStripRows, area_.y1 - y); ++row) {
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
  static constexpr int kTileStrips = kTileHeight / kStripRows;

  struct Square {
    Wide blocks[kSquareBlocks][kCount];
  };
  // A shape with no edge in a square changes all its columns alike: value * kept + added. Such
  // changes wait, merged, until an edge passes. So a shape costs its perimeter, not its area.
  struct Change {
    F8 kept, added[kCount];
  };

  // A gradient or an ink changes no two columns alike, so nothing waits.
  [[gnu::noinline]] void paint_unevenly(const Path& path, const float (&color)[kCount], float alpha,
                                        const Grid& grid, const Rect& area) {
    const Shade shade = path.shade.value_or(Shade{});
    const int left = (area.x0 - area_.x0) / kLanes, top = (area.y0 - area_.y0) / kStripRows;
    for (int number = 0; number < std::ssize(edges_.strips()); ++number) {
      const uint64_t marks = edges_.strips()[number].marks;
      const Wide y = (rows_of(number) + (area.y0 + 0.5f)) / grid.scale_y;
      Wide running = 0.f;
      for (int x = std::countr_zero(marks); x < 64 - std::countl_zero(marks); ++x) {
        const size_t at = (top + number) * across_ + left + x;
        settle(squares_[at], changes_[at]);
        edges_.take(number, x * kSquareBlocks, kSquareBlocks, running, [&](int i, const Wide& c) {
          const Wide columns = columns_of(x * kSquareBlocks + i) + (area.x0 + 0.5f);
          const Wide ramp = 255.f * shade.ramp(columns / grid.scale_x, y);
          for (int k = 0; k < kCount; ++k) {
            Wide& value = squares_[at].blocks[i][k];
            const float change = k < kChannels ? shade.change[k % kChannels] : 0;
            const Wide paint = path.is_ink ? value * (color[k] / 255) : color[k] + ramp * change;
            value += c * alpha * (paint - value);
          }
        });
      }
    }
  }

  static void settle(Square& square, Change& change) {
    const Wide kept = repeated(std::exchange(change.kept, 1.f));
    for (int c = 0; c < kCount; ++c) {
      const Wide added = repeated(std::exchange(change.added[c], 0.f));
      for (auto& block : square.blocks) block[c] = block[c] * kept + added;
    }
  }

  static Wide pack(const Wide (&values)[kCount]) {
    Wide levels[kChannels + 1];
    levels[kChannels] = kCount > kChannels ? values[kCount - 1] : 255.f;
    for (int c = 0; c < kChannels; ++c) {
      levels[c] =
          kCount > kChannels ? values[c] * 255.f / max(levels[kChannels], 1e-3f) : values[c];
    }
    return pack_bytes(levels);
  }

  const int across_;
  Rect area_{};
  Buffer<Change> changes_;  // Apart from the squares, so that they are dense in the cache.
  Buffer<Square> squares_;
  uint64_t waiting_[kTileStrips];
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
