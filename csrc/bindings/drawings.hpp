// Checked conversions of drawings. The tuples are those of `native` in strokewise.commands.
#pragma once

#include <chrono>

#include "bindings/arrays.hpp"
#include "refit/rules.hpp"
#include "shapes/command.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

using Levels = std::array<float, kChannels>;  // A colour from 0 to 255.
// A place in the registry, or a user's basis.
using BasisHandle = std::variant<int, std::shared_ptr<UserBasis>>;
// A set of bases, and the columns of a Geometry: indices, variants, offsets and numbers.
using GeometryArrays = std::tuple<std::vector<BasisHandle>, Array<int32_t>, Array<int32_t>,
                                  Array<int32_t>, Array<double>>;
// With colours and alphas, the background, whether the blend is `add`, the width and the height.
using DrawingArrays = std::tuple<GeometryArrays, Array<float>, Array<float>, std::optional<Levels>,
                                 bool, double, double>;

// Any shape of that basis.
inline Shape to_basis(const BasisHandle& handle) {
  if (const int* number = std::get_if<int>(&handle)) {
    require(*number >= 0 && *number < Bases::kCount, "no basis has that number");
    return {*number};
  }
  require(std::get<1>(handle) != nullptr, "a basis is missing");
  return {.basis = Bases::kCount, .own = std::get<1>(handle).get()};
}

inline std::vector<Shape> to_shapes(const GeometryArrays& geometry) {
  const auto& [bases, indices, variants, offsets, numbers] = geometry;
  require(variants.size() == indices.size() && offsets.size() == indices.size() + 1,
          "the columns differ in length");
  std::vector<Shape> shapes;
  shapes.reserve(indices.size());
  const double *next = numbers.data(), *end = next + numbers.size();
  for (py::ssize_t i = 0, count = indices.size(); i < count; ++i) {
    Shape& shape = shapes.emplace_back(to_basis(bases.at(indices.data()[i])));
    const int64_t length = int64_t{offsets.data()[i + 1]} - offsets.data()[i];
    const int variant = shape.variant = variants.data()[i];
    require(length == param_count(shape) && length <= end - next, "a shape has the wrong length");
    require(variant >= 0 && variant < (shape.own ? shape.own->size() : 1), "no such variant");
    for (int k = 0; k < length; ++k) shape.params[k] = static_cast<float>(*next++);
  }
  return shapes;
}

// The level of a command's colour that the kernels hold as zero.
inline float zero_level(Blend blend) { return blend == Blend::kAdd ? 128 : 255 * kHalf; }

inline Paint to_paint(const float* levels, float alpha, Blend blend = Blend::kOver) {
  Paint paint{{}, alpha};
  for (int c = 0; c < kChannels; ++c) paint.color[c] = (levels[c] - zero_level(blend)) / 255;
  return paint;
}

// On a raster of that size.
inline DisplayList to_drawing(const DrawingArrays& arrays, py::ssize_t across, py::ssize_t down) {
  const auto& [geometry, colors, alphas, background, adds, width, height] = arrays;
  const std::vector<Shape> shapes = to_shapes(geometry);
  require_shape(colors, {std::ssize(shapes), kChannels}, "colors");
  require_shape(alphas, {std::ssize(shapes)}, "alphas");
  const Paint under = background ? to_paint(background->data(), 1) : Paint{};
  const Blend blend = adds ? Blend::kAdd : Blend::kOver;
  DisplayList drawing{{}, under, blend, make_grid(across, down, width, height)};
  drawing.commands.reserve(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Paint paint = to_paint(colors.data() + i * kChannels, alphas.data()[i], drawing.blend);
    drawing.commands.push_back({shapes[i], paint});
  }
  return drawing;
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
    for (const float value : command.paint.color) *color++ = 255 * value + zero_level(blend);
    *alpha++ = command.paint.alpha;
  }
  return py::make_tuple(colors, alphas);
}

// Without the set of bases, which the caller has.
inline py::tuple geometry_arrays(std::span<const Command> commands,
                                 std::span<const BasisHandle> bases) {
  std::vector<int32_t> indices, variants, offsets{0};
  std::vector<double> numbers;
  for (const Command& command : commands) {
    const Shape& shape = command.shape;
    const auto place = std::ranges::find_if(bases, [&](const BasisHandle& handle) {
      const Shape basis = to_basis(handle);
      return basis.basis == shape.basis && basis.own == shape.own;
    });
    require(place != bases.end(), "a command's basis is not in the set");
    indices.push_back(place - bases.begin());
    variants.push_back(shape.variant);
    numbers.insert(numbers.end(), shape.params.values, shape.params.values + param_count(shape));
    offsets.push_back(numbers.size());
  }
  return py::make_tuple(to_array(indices), to_array(variants), to_array(offsets),
                        to_array(numbers));
}

// `check` is called with the GIL, at most 20 times a second. It may raise to stop the work.
inline RefitGoal to_goal(bool colors, float sparsity, float alpha,
                         std::optional<double> error_per_command, const py::function& check) {
  using Clock = std::chrono::steady_clock;
  return {colors, sparsity, alpha, error_per_command.value_or(-1) / (255 * 255),
          [&check, checked = Clock::now()]() mutable {
            if (Clock::now() - checked < std::chrono::milliseconds(50)) return;
            checked = Clock::now();
            py::gil_scoped_acquire acquire;
            check();
          }};
}

}  // namespace strokewise
