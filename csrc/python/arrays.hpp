// Checked conversions between NumPy arrays and the kernels' types.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <string>

#include "../render.hpp"

namespace strokewise {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Levels = std::array<float, kChannels>;  // A colour from 0 to 255.

// Keeps every index into a table within 32 bits.
constexpr py::ssize_t kMostPixels = py::ssize_t{1} << 30;
// A float counts half pixels exactly up to here.
constexpr py::ssize_t kLongestSide = py::ssize_t{1} << 22;

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// A size of -1 allows any.
inline void require_shape(const py::array& array, std::initializer_list<py::ssize_t> shape,
                          const char* name) {
  const auto fits = [](py::ssize_t wanted, py::ssize_t size) {
    return wanted < 0 || wanted == size;
  };
  if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim(), fits)) {
    throw py::value_error(std::string(name) + " has the wrong shape");
  }
}

using Families = std::vector<std::shared_ptr<Family>>;

// A shape of that basis. The families have the numbers after the built-in bases'.
inline Shape basis_of(int number, const Families& families) {
  require(number >= 0 && number < Bases::kCount + std::ssize(families), "no basis has that number");
  if (number < Bases::kCount) return {number, {}};
  require(families[number - Bases::kCount] != nullptr, "a family is missing");
  return {number, {}, families[number - Bases::kCount].get()};
}

inline int param_count(const Shape& basis) {
  int count = 0;
  visit_basis(basis, [&]<class Basis>(Basis) { count = kParamCount<Basis>; });
  return count;
}

// A raster of the given size that shows the whole of a drawing.
inline Grid make_grid(py::ssize_t width, py::ssize_t height, double drawing_width,
                      double drawing_height) {
  require(width > 0 && height > 0 && width <= kLongestSide && height <= kLongestSide &&
              (width + kLanes) * height <= kMostPixels,
          "the image is empty or too large");
  require(drawing_width >= 1 && drawing_height >= 1 && drawing_width <= kLongestSide &&
              drawing_height <= kLongestSide,
          "the drawing is empty or too large");
  return {static_cast<int>(width), static_cast<int>(height),
          static_cast<float>(width / drawing_width), static_cast<float>(height / drawing_height)};
}

// The level of a command's colour that the kernels hold as zero.
inline float zero_level(Blend blend) { return blend == Blend::kAdd ? 128 : 255 * kHalf; }

inline Paint to_paint(const float* levels, float alpha, Blend blend) {
  Paint paint{{}, alpha};
  for (int c = 0; c < kChannels; ++c) paint.color[c] = (levels[c] - zero_level(blend)) / 255;
  return paint;
}

inline std::optional<Paint> to_background(const std::optional<Levels>& levels) {
  if (!levels) return std::nullopt;
  return to_paint(levels->data(), 1, Blend::kOver);
}

// One shape for each row of `params`.
inline std::vector<Shape> to_shapes(const Shape& basis, const Array<float>& params) {
  const int count = param_count(basis);
  require_shape(params, {-1, count}, "params");
  std::vector<Shape> shapes(params.shape(0), basis);
  for (size_t i = 0; i < shapes.size(); ++i) {
    std::copy_n(params.data() + i * count, count, shapes[i].params.values);
  }
  return shapes;
}

inline Array<bool> to_mask(const std::vector<bool>& flags) {
  Array<bool> mask(flags.size());
  std::copy(flags.begin(), flags.end(), mask.mutable_data());
  return mask;
}

// Bases, params, colours and alphas, with a row for each command.
using CommandArrays = std::tuple<Array<int32_t>, Array<float>, Array<float>, Array<float>>;
// The same, and the families that they use.
using CommandTable = std::tuple<Array<int32_t>, Array<float>, Array<float>, Array<float>, Families>;

inline std::vector<Command> to_commands(const CommandTable& arrays, Blend blend) {
  const auto& [bases, params, colors, alphas, families] = arrays;
  require_shape(bases, {-1}, "bases");
  require_shape(params, {bases.size(), kMaxParams}, "params");
  require_shape(colors, {bases.size(), kChannels}, "colors");
  require_shape(alphas, {bases.size()}, "alphas");
  std::vector<Command> commands(bases.size());
  for (size_t i = 0; i < commands.size(); ++i) {
    commands[i].shape = basis_of(bases.data()[i], families);
    std::copy_n(params.data() + i * kMaxParams, kMaxParams, commands[i].shape.params.values);
    commands[i].paint = to_paint(colors.data() + i * kChannels, alphas.data()[i], blend);
  }
  return commands;
}

inline CommandArrays to_arrays(const std::vector<Command>& commands, Blend blend) {
  const int count = commands.size();
  Array<int32_t> bases(count);
  Array<float> params({count, kMaxParams}), colors({count, kChannels}), alphas(count);
  for (int i = 0; i < count; ++i) {
    const auto& [shape, paint] = commands[i];
    bases.mutable_data()[i] = shape.basis;
    std::copy_n(shape.params.values, kMaxParams, params.mutable_data() + i * kMaxParams);
    for (int c = 0; c < kChannels; ++c) {
      colors.mutable_data()[i * kChannels + c] = 255 * paint.color[c] + zero_level(blend);
    }
    alphas.mutable_data()[i] = paint.alpha;
  }
  return {bases, params, colors, alphas};
}

void bind_figures(py::module_& module);
void bind_fitter(py::module_& module);
void bind_signals(py::module_& module);

}  // namespace strokewise
