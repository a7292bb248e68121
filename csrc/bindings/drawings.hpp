// Checked conversions of drawings. The tuples are those of `native` in strokewise.commands.
#pragma once

#include <chrono>

#include "bindings/arrays.hpp"
#include "refit/rules.hpp"
#include "shapes/ink.hpp"
#include "shapes/path_params.hpp"
#include "shapes/saved.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

using Levels = std::array<float, kChannels>;  // A colour from 0 to 255.
// A place in the registry, one of these three, or a user's basis.
constexpr int kPathBasis = -1, kPenBasis = -2, kSoftBasis = -3;
using BasisHandle = std::variant<int, std::shared_ptr<UserBasis>>;
// A set of bases, and the columns of a Geometry: indices, variants, offsets and numbers.
using GeometryArrays = std::tuple<std::vector<BasisHandle>, Array<int32_t>, Array<int32_t>,
                                  Array<int32_t>, Array<double>>;
// With colours and alphas, the background, whether the blend is `add`, the width and the height.
using DrawingArrays = std::tuple<GeometryArrays, Array<float>, Array<float>, std::optional<Levels>,
                                 bool, double, double>;
// Several, with their commands end to end: then their counts, RGBA backgrounds, blend and sizes.
using DrawingsArrays = std::tuple<GeometryArrays, Array<float>, Array<float>, Array<int64_t>,
                                  Array<uint8_t>, bool, Array<double>>;
using AnyDrawings = std::variant<DrawingArrays, DrawingsArrays>;

// Each of its commands is a Variant.
inline bool is_unlisted(int basis) { return basis >= kSoftBasis && basis < 0; }

inline Extent to_extent(std::array<float, 2> range) {
  require(range[0] >= 0 && range[0] <= range[1] && range[0] < INFINITY,
          "the extent is out of range");
  return {range[0], range[1]};
}

// Any shape of that basis.
inline Shape to_basis(const BasisHandle& handle) {
  if (const int* number = std::get_if<int>(&handle)) {
    require(*number >= 0 && *number < Bases::kCount, "no basis has that number");
    return {*number};
  }
  require(std::get<1>(handle) != nullptr, "a basis is missing");
  return {.basis = Bases::kCount, .own = std::get<1>(handle).get()};
}

// Calls action(its shape, its numbers) for each command. An unlisted one has only its basis yet.
template <class Action>
void for_each_row(const GeometryArrays& geometry, Action action) {
  const auto& [bases, indices, variants, offsets, numbers] = geometry;
  require(variants.size() == indices.size() && offsets.size() == indices.size() + 1,
          "the columns differ in length");
  const double *next = numbers.data(), *end = next + numbers.size();
  for (py::ssize_t i = 0, count = indices.size(); i < count; ++i) {
    const BasisHandle& basis = bases.at(indices.data()[i]);
    const bool unlisted = basis.index() == 0 && is_unlisted(std::get<0>(basis));
    Shape shape = unlisted ? Shape{std::get<0>(basis)} : to_basis(basis);
    const int64_t length = int64_t{offsets.data()[i + 1]} - offsets.data()[i];
    const int variant = shape.variant = variants.data()[i];
    require(length >= 0 && (unlisted || length == param_count(shape)) && length <= end - next,
            "a shape has the wrong length");
    require(variant >= 0 && variant < (shape.own ? shape.own->size() : 1), "no such variant");
    for (int k = 0; k < length && !unlisted; ++k) shape.params[k] = static_cast<float>(next[k]);
    action(shape, std::span(std::exchange(next, next + length), length));
  }
}

inline SoftEllipse to_soft_ellipse(std::span<const double> numbers) {
  require(numbers.size() == SoftEllipse::kParams, "a shape has the wrong length");
  SoftEllipse soft;
  std::ranges::copy(numbers, soft.p);
  return soft;
}

inline Path to_path(const Shape& shape, std::span<const double> numbers) {
  std::optional<Path> path = shape.basis == kPenBasis ? read_ink(numbers) : read_path(numbers);
  require(path.has_value(), "a path has the wrong numbers");
  return std::move(*path);
}

// With no background and no grid.
template <class Arrays>
DisplayList to_commands(const Arrays& arrays, Blend blend) {
  const Array<float>&colors = std::get<1>(arrays), &alphas = std::get<2>(arrays);
  const py::ssize_t count = std::get<1>(std::get<0>(arrays)).size();
  require_shape(colors, {count, kChannels}, "colors");
  require_shape(alphas, {count}, "alphas");
  DisplayList drawing{{}, {}, blend, {}};
  std::vector<std::shared_ptr<Variant>> paths;
  drawing.commands.reserve(count);
  for_each_row(std::get<0>(arrays), [&](Shape shape, std::span<const double> numbers) {
    const size_t i = drawing.commands.size();
    const Paint paint = to_paint(colors.data() + i * kChannels, alphas.data()[i], blend);
    if (is_unlisted(shape.basis)) shape.variant = paths.size();
    if (shape.basis == kSoftBasis) {
      paths.push_back(std::make_shared<Variant>(to_soft_ellipse(numbers)));
    } else if (is_unlisted(shape.basis)) {
      Path path = to_path(shape, numbers);
      require(!path.shade || blend == Blend::kOver, "a gradient needs the over blend");
      for (int c = 0; c < kChannels && path.shade; ++c)
        path.shade->change[c] =
            clamp(path.shade->change[c], -kHalf - paint.color[c], kHalf - paint.color[c]);
      paths.push_back(std::make_shared<Variant>(std::move(path)));
    }
    drawing.commands.push_back({shape, paint});
  });
  if (paths.empty()) return drawing;
  drawing.paths = std::make_shared<UserBasis>(std::move(paths), std::vector<std::vector<int>>{},
                                              false, UserBasis::Compiled{});
  for (Command& command : drawing.commands) {
    if (is_unlisted(command.shape.basis)) command.shape.own = drawing.paths.get();
  }
  return drawing;
}

// On a raster of that size.
inline DisplayList to_drawing(const DrawingArrays& arrays, py::ssize_t across, py::ssize_t down) {
  const auto& [geometry, colors, alphas, background, adds, width, height] = arrays;
  DisplayList drawing = to_commands(arrays, adds ? Blend::kAdd : Blend::kOver);
  if (background) drawing.background = to_paint(background->data(), 1);
  drawing.grid = make_grid(across, down, width, height);
  return drawing;
}

inline std::optional<Levels> background_levels(const Paint& paint) {
  if (paint.alpha == 0) return {};
  return Levels{to_level(paint.color[0]), to_level(paint.color[1]), to_level(paint.color[2])};
}

// One for each image of a stack.
inline std::vector<DisplayList> to_drawings(const AnyDrawings& given, const Stack& stack) {
  std::vector<DisplayList> drawings;
  if (given.index() == 0) {
    require(stack.count == 1, "each image needs one drawing");
    drawings.push_back(to_drawing(std::get<0>(given), stack.width, stack.height));
    return drawings;
  }
  const auto& [geometry, colors, alphas, counts, backgrounds, adds, sizes] = std::get<1>(given);
  const py::ssize_t count = stack.count;
  require_shape(counts, {count}, "counts");
  require_shape(backgrounds, {count, kChannels + 1}, "backgrounds");
  require_shape(sizes, {count, 2}, "sizes");
  const Blend blend = adds ? Blend::kAdd : Blend::kOver;
  const DisplayList all = to_commands(std::get<1>(given), blend);
  const std::vector<Command>& commands = all.commands;
  auto next = commands.begin();
  for (py::ssize_t i = 0; i < count; next += counts.at(i++)) {
    require(counts.at(i) >= 0 && counts.at(i) <= commands.end() - next, "a count is out of range");
    drawings.push_back({{next, next + counts.at(i)},
                        backgrounds.at(i, kAlphaByte) ? to_paint(backgrounds.data(i), 1) : Paint{},
                        blend,
                        make_grid(stack.width, stack.height, sizes.at(i, 0), sizes.at(i, 1)),
                        all.paths});
  }
  require(next == commands.end(), "a count is out of range");
  return drawings;
}

inline py::ssize_t command_count(std::span<const DisplayList> drawings) {
  py::ssize_t count = 0;
  for (const DisplayList& drawing : drawings) count += drawing.commands.size();
  return count;
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  Array<T> array(values.size());
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

// The colours and the alphas.
inline py::tuple paint_arrays(std::span<const Command> commands, Blend blend) {
  Array<float> colors({std::ssize(commands), py::ssize_t{kChannels}}), alphas(commands.size());
  float *color = colors.mutable_data(), *alpha = alphas.mutable_data();
  for (const Command& command : commands) {
    color = std::ranges::copy(levels_of(command.paint, blend).channel, color).out;
    *alpha++ = command.paint.alpha;
  }
  return py::make_tuple(colors, alphas);
}

// The same for several drawings, end to end, and which of their commands are kept.
inline py::tuple refitted_arrays(std::span<const DisplayList> drawings,
                                 const std::vector<bool>& kept) {
  std::vector<Command> commands;
  for (const DisplayList& each : drawings)
    commands.insert(commands.end(), each.commands.begin(), each.commands.end());
  const Blend blend = drawings.empty() ? Blend::kOver : drawings[0].blend;
  return py::make_tuple(paint_arrays(commands, blend), to_array(kept));
}

inline py::tuple paint_arrays(std::span<const SavedPaint> paints) {
  Array<uint8_t> colors({std::ssize(paints), py::ssize_t{kChannels}});
  Array<double> alphas(paints.size());
  for (size_t k = 0; k < paints.size(); ++k) {
    std::ranges::copy(paints[k].color, colors.mutable_data() + k * kChannels);
    alphas.mutable_data()[k] = paints[k].alpha;
  }
  return py::make_tuple(colors, alphas);
}

// The columns of a Geometry, without the set of bases, which the caller has.
class GeometryColumns {
 public:
  explicit GeometryColumns(std::span<const BasisHandle> bases) {
    std::ranges::transform(bases, std::back_inserter(bases_), to_basis);
  }

  template <class Number>
  void add(const Shape& shape, const Number* numbers) {
    const auto place = std::ranges::find_if(bases_, [&](const Shape& basis) {
      return basis.basis == shape.basis && basis.own == shape.own;
    });
    require(place != bases_.end(), "a command's basis is not in the set");
    indices_.push_back(place - bases_.begin());
    variants_.push_back(shape.variant);
    numbers_.insert(numbers_.end(), numbers, numbers + param_count(shape));
    offsets_.push_back(numbers_.size());
  }

  py::tuple arrays() const {
    return py::make_tuple(to_array(indices_), to_array(variants_), to_array(offsets_),
                          to_array(numbers_));
  }

 private:
  std::vector<Shape> bases_;
  std::vector<int32_t> indices_, variants_, offsets_{0};
  std::vector<double> numbers_;
};

// The geometry, the paints, the counts, the RGBA backgrounds and the blend.
inline py::tuple saved_arrays(const SavedDrawings& drawings, std::span<const BasisHandle> bases) {
  GeometryColumns geometry(bases);
  std::vector<SavedPaint> paints;
  without_gil([&] {
    for (const SavedCommand& command : drawings.commands) {
      geometry.add({command.basis}, command.numbers);
      paints.push_back(command.paint);
    }
  });
  Array<uint8_t> backgrounds({std::ssize(drawings.counts), py::ssize_t{kChannels + 1}});
  uint8_t* next = backgrounds.mutable_data();
  for (const SavedPaint& paint : drawings.backgrounds) {
    next = std::ranges::copy(paint.color, next).out;
    *next++ = paint.alpha > 0 ? 255 : 0;
  }
  return py::make_tuple(geometry.arrays(), paint_arrays(paints), to_array(drawings.counts),
                        backgrounds, drawings.blend == Blend::kAdd ? "add" : "over");
}

// Calls it with the GIL, at most 20 times a second. It may raise to stop the work.
template <class... Arguments>
auto now_and_then(const py::function& function) {
  using Clock = std::chrono::steady_clock;
  return [&function, called = Clock::now()](Arguments... arguments) mutable {
    if (Clock::now() - called < std::chrono::milliseconds(50)) return;
    called = Clock::now();
    py::gil_scoped_acquire acquire;
    function(arguments...);
  };
}

inline RefitGoal to_goal(bool colors, float sparsity, float alpha,
                         std::optional<double> error_per_command, const py::function& check) {
  return {colors, sparsity, alpha, error_per_command.value_or(-1) / (255 * 255),
          now_and_then(check)};
}

}  // namespace strokewise
