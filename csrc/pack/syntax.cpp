#include "pack/syntax.hpp"

namespace strokewise::packing {
namespace {

// Each value is given to the coder and replaced by what comes back.
template <class Coder>
class Syntax {
 public:
  Syntax(Packed& picture, Tables& tables, Coder& coder)
      : picture_(picture), tables_(tables), coder_(coder) {}

  int number(int table, int value) { return tables_.code(coder_, table, value); }
  int uniform(int count, int value) { return coder_.uniform(count, value); }

  void all() {
    if (uniform(4, kVersionBits) != kVersionBits) throw Damaged();
    aspect(picture_.aspect);
    picture_.transparent = coder_.choose(std::array{15, 1}, picture_.transparent);
    picture_.fineness = number(kFinenessTable, picture_.fineness);
    picture_.color_step = number(kColorStepTable, picture_.color_step);
    if (!picture_.transparent) color(picture_.background, {}, 0);
    for (int number = 0; number < kLayers; ++number) layer(number);
  }

 private:
  void aspect(Aspect& aspect) {
    constexpr int kWide = std::size(kUsualAspects), kTall = kWide + 1;
    constexpr std::array kShares{4, 5, 3, 8, 3, 3, 2, 2, 2};
    int kind = std::ranges::find(kUsualAspects, aspect) - kUsualAspects;
    kind = coder_.choose(kShares, kind + (kind == kWide && aspect.height > aspect.width));
    if (kind < kWide) {
      aspect = kUsualAspects[kind];
      return;
    }
    const unsigned given = std::max({aspect.width, aspect.height, kAspectSteps});
    int octave = 0;
    while (coder_.choose(std::array{7, 1}, given >> octave >= 2 * kAspectSteps)) {
      if (++octave == kOctaves) throw Damaged();
    }
    const int side = (kAspectSteps + uniform(kAspectSteps, (given >> octave) % kAspectSteps))
                     << octave;
    aspect = kind == kTall ? Aspect{kAspectSteps, side} : Aspect{side, kAspectSteps};
  }

  void color(Color& color, const Color& expected, int opacity) {
    for (int axis = 0; axis < 3; ++axis) {
      const int difference = to_natural(color[axis] - expected[axis]);
      color[axis] = expected[axis] + to_signed(number(color_table(axis, opacity), difference));
      if (std::abs(color[axis]) > kMostLevel) throw Damaged();
    }
  }

  void layer(int layer) {
    std::vector<Blob>& blobs = picture_.blobs;
    const int columns = picture_.columns(), cells = columns * picture_.rows();
    const int unit = 1 + (cells >> 11), given = std::ranges::count(blobs, layer, &Blob::layer);
    int count = unit * number(kCountTables + (unit > 1), given / unit);
    count += uniform(unit, given % unit);
    if (done_ + count > kMostBlobs) throw Damaged();
    blobs.resize(std::max(blobs.size(), done_ + count), {.layer = layer});
    for (int cell = 0; count > 0; --count, ++done_) {
      Blob& blob = blobs[done_];
      cell += gap(blob.y * columns + blob.x - cell, cells - cell, count);
      blob.x = cell % columns;
      blob.y = cell / columns;
      code_shape(blob, *this);
      code_opacity(blob, picture_.transparent, *this);
      color(blob.color, picture_.expected_color(done_, blob.x, blob.y), blob.opacity);
    }
  }

  // The cells before the next of `count` blobs that are spread over `cells`, a run at a time.
  int gap(int value, int cells, int count) {
    for (int passed = 0;;) {
      const int left = cells - passed, run = (left + 4 * count - 1) / (4 * count);
      if (!coder_.choose(std::array{count * run, left - run}, value - passed >= run))
        return passed + uniform(run, value - passed);
      passed += run;
    }
  }

  Packed& picture_;
  Tables& tables_;
  Coder& coder_;
  size_t done_ = 0;
};

}  // namespace

Bytes write(Packed picture, Tables tables) {
  Encoder encoder;
  Syntax(picture, tables, encoder).all();
  return encoder.finish();
}

Packed read(std::span<const uint8_t> data) {
  Packed picture;
  Tables tables(kLearnedTables);
  Decoder decoder(data);
  Syntax(picture, tables, decoder).all();
  decoder.finish();
  return picture;
}

float count_bits(Packed& picture, Tables& tables) {
  Counter counter;
  Syntax(picture, tables, counter).all();
  return counter.bits();
}

}  // namespace strokewise::packing
