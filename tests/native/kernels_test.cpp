// Uses the kernels as a C++ library, with no Python. test_sanitizers.py builds and runs it.
#include <cstdio>
#include <cstdlib>

#include "optimise/batch.hpp"
#include "refit/refit.hpp"
#include "signals/fitter.hpp"

using namespace strokewise;

#define EXPECT(condition) expect(condition, #condition, __LINE__)

namespace {

void expect(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s\n", line, text);
  std::exit(1);
}

constexpr Grid kGrid{45, 37, 1, 1};
constexpr size_t kPixels = kGrid.width * kGrid.height;
constexpr int kTriangle = 0;

DisplayList one_triangle(Blend blend) {
  const Command command{{kTriangle, {{5, 4, 38, 12, 14, 31}}}, {{0.4f, -0.3f, 0.1f}, 0.7f}};
  return {{command}, {{-0.1f, 0.1f, 0.2f}, 1}, blend, kGrid};
}

std::vector<uint8_t> rgb_of(const DisplayList& drawing) {
  std::vector<uint32_t> pixels(kPixels);
  render(drawing, 0, 1, pixels.data());
  std::vector<uint8_t> rgb;
  for (const uint32_t pixel : pixels) {
    for (int c = 0; c < kChannels; ++c) rgb.push_back(pixel >> 8 * c);
  }
  return rgb;
}

double error_of(const DisplayList& drawing, Pixels target) {
  return std::sqrt(running_errors(drawing, target).back() / (kChannels * kPixels));
}

void coverage_sums_to_the_area() {
  std::vector<float> mask(kPixels);
  const Shape shape = one_triangle(Blend::kOver).commands[0].shape;
  draw_masks({&shape, 1}, kGrid, mask.data());
  const double area = 0.5 * ((38 - 5) * (31 - 4) - (14 - 5) * (12 - 4));
  EXPECT(std::abs(std::accumulate(mask.begin(), mask.end(), 0.0) - area) < 0.01);
}

void a_batch_fits_with(int basis) {
  DisplayList drawing = one_triangle(Blend::kOver);
  const std::vector<uint8_t> rgb = rgb_of(drawing);
  const Pixels target{rgb.data(), kChannels};
  drawing.commands.clear();
  FitStart start(drawing);
  start.spacing = 20;
  Batch batch;
  batch.add(target, start);
  for (size_t count = 2; count <= 12; count += 2) {
    batch.pick_windows({&count, 1}, 1, 3);
    batch.propose_random({basis}, {0.7f, 0.2f, 1.1f, 0.2f}, 32, 4);
    batch.place({&count, 1}, {8, 0.3f});
  }
  batch.sweep({6, 0.08f});
  const double before = error_of(drawing, target);
  for (const Entry& entry : batch.result(0).entries) drawing.commands.push_back(entry.command);
  EXPECT(error_of(drawing, target) < 0.6 * before);
}

// What a paint gains over the exact coverage of a shape, as a map counts it.
float gain_under(const Shape& shape, const Paint& paint, Painting& painting) {
  Coverage coverage;
  painting.rasterizer.cover(shape, painting.grid, coverage);
  Wide total = 0.f;
  coverage.for_each_block([&](size_t i, size_t at) {
    total += coverage.values[i] * painting.top_scene()(at).gain_of(paint);
  });
  return sum(total);
}

// The shapes are taller than a vector can interpolate in, and some leave the image.
template <class Basis>
void a_map_compares_shapes_as_coverage_does(int number) {
  constexpr Grid kLarge{141, 133, 1, 1};
  std::vector<uint8_t> rgb;
  for (int i = 0; i < kLarge.width * kLarge.height * kChannels; ++i)
    rgb.push_back(128 + 100 * std::sin(i / kChannels % kLarge.width / 23.f + i / 9000.f));
  Painting painting({rgb.data(), kChannels}, kLarge, {}, {{{}, 1}});
  const Paint paint{{0.3f, 0.2f, 0.4f}, 0.8f};
  GainMap map;
  map.build(kLarge.whole(), kLarge, {0, paint}, painting.top_scene());
  Random random(number);
  double missed = 0, changed = 0;
  for (int trial = 0; trial < 20; ++trial) {
    Shape shape{number};
    const Point centre{random.between(30, 120), random.between(30, 120)};
    std::ranges::copy(Basis::sample({centre, 45, 25, random.unit()}, random), shape.params.values);
    Shape moved = shape;
    Basis::move(moved.params, trial % Basis::kMoves, trial % 2 ? 0.2f : -0.2f);
    Wide both[kParamCount<Basis>];
    for (int i = 0; i < kParamCount<Basis>; ++i)
      both[i] = shape.params[i] + (moved.params[i] - shape.params[i]) * min(Wide::iota(), 1.f);
    const float change = gain_under(moved, paint, painting) - gain_under(shape, paint, painting);
    missed += std::abs(map.compare<Basis>(both)[1] - change);
    changed += std::abs(change);
  }
  EXPECT(missed < (kIsItsCorners<Basis> ? 0.005 : 0.05) * changed);
}

void a_ground_goes_under_the_detail_that_it_hides() {
  DisplayList drawing = one_triangle(Blend::kOver);
  const Command ground{{kTriangle, {{-9, -9, 90, 0, 0, 70}}}, {{-0.4f, 0.4f, -0.2f}, 0.6f}};
  drawing.commands.insert(drawing.commands.begin(), ground);
  const std::vector<uint8_t> rgb = rgb_of(drawing);
  Painting painting({rgb.data(), kChannels}, kGrid, {}, {drawing.background});
  const Entry swapped[] = {{drawing.commands[1], false, 0}, {ground, false, 1}};
  painting.restore(swapped);
  Reorderer reorderer;
  reorderer.begin(painting);
  FrontToBack().walk(painting, [&](Layer& layer, auto scene_at) {
    reorderer.consider(painting.layers, &layer - painting.layers.data(), scene_at);
  });
  reorderer.apply(painting.layers);
  painting.repaint();
  EXPECT(painting.squared_error() < 1e-5 * kPixels);
  EXPECT(-1 < painting.layers[0].order && painting.layers[0].order < painting.layers[1].order);
}

void a_refit_finds_the_alpha(Blend blend) {
  DisplayList drawing = one_triangle(blend);
  const std::vector<uint8_t> rgb = rgb_of(drawing);
  drawing.commands[0].paint.alpha = 0.2f;
  const bool frozen = false;
  const auto refit = blend == Blend::kAdd ? refit_add : refit_over;
  EXPECT(refit(drawing, &frozen, {rgb.data(), kChannels}, {.colors = false})[0]);
  EXPECT(std::abs(drawing.commands[0].paint.alpha - 0.7f) < 0.01f);
}

void a_sine_is_polished_to_its_period() {
  std::vector<float> signal;
  for (int t = 0; t < 300; ++t) signal.push_back(std::sin(2 * kPi * t / 37));
  SignalFitter fitter(signal, 0);
  const Term near{0, 36.5, 2};
  fitter.place({&near, 1}, 1, 1, {40, 0.05f});
  EXPECT(std::abs(fitter.atoms().at(0).term.scale - 37) < 0.05);
}

}  // namespace

int main() {
  coverage_sums_to_the_area();
  for (int basis = 0; basis < Bases::kCount; ++basis) {
    a_batch_fits_with(basis);
    Bases::visit(basis,
                 [&]<class Basis>(Basis) { a_map_compares_shapes_as_coverage_does<Basis>(basis); });
  }
  a_ground_goes_under_the_detail_that_it_hides();
  a_refit_finds_the_alpha(Blend::kOver);
  a_refit_finds_the_alpha(Blend::kAdd);
  a_sine_is_polished_to_its_period();
}
