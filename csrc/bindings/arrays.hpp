// Checked conversions between NumPy arrays and the kernels' types.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <bit>
#include <chrono>
#include <string>

#include "refit/rules.hpp"
#include "shapes/command.hpp"

namespace strokewise {

namespace py = pybind11;
using namespace py::literals;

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

inline Pixels to_pixels(const Array<uint8_t>& image, const char* name) {
  require_shape(
      image,
      {-1, -1,
       image.ndim() == 3 ? std::clamp<int>(image.shape(2), kChannels, kMostBytes) : kChannels},
      name);
  return {image.data(), static_cast<int>(image.shape(2))};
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

inline Blend to_blend(bool adds) { return adds ? Blend::kAdd : Blend::kOver; }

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

// With no levels it is fitted, or else there is none.
inline Ground to_ground(const std::optional<Levels>& levels, bool fitted, Blend blend) {
  require(levels || fitted || blend == Blend::kOver, "add needs a background");
  return {levels ? *to_background(levels) : Paint{{}, fitted ? 1.f : 0.f}, fitted && !levels};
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

using Corners4 = std::array<float, 4>;
// Commands, their orders, which are frozen, and perhaps the core and the allowed box.
using SurroundingArrays = std::tuple<CommandTable, Array<double>, Array<bool>,
                                     std::optional<std::pair<Corners4, Corners4>>>;

inline Surroundings to_surroundings(const std::optional<SurroundingArrays>& arrays,
                                    const Grid& grid, Blend blend) {
  Surroundings out = Surroundings::none(grid);
  if (!arrays) return out;
  const auto& [table, orders, frozen, boxes] = *arrays;
  const std::vector<Command> commands = to_commands(table, blend);
  require_shape(orders, {static_cast<py::ssize_t>(commands.size())}, "orders");
  require_shape(frozen, {orders.size()}, "frozen");
  for (size_t k = 0; k < commands.size(); ++k) {
    require(std::isfinite(orders.data()[k]), "an order is not finite");
    out.entries.push_back({commands[k], frozen.data()[k], orders.data()[k]});
  }
  if (boxes) {
    out.core = std::bit_cast<Box>(boxes->first);
    out.allowed = std::bit_cast<Box>(boxes->second);
  }
  return out;
}

// The commands that are not frozen, their orders, and the background.
inline py::tuple to_result(const std::vector<Entry>& entries, const Ground& ground, Blend blend) {
  std::vector<Command> commands;
  std::vector<double> orders;
  double order = 0;
  for (const Entry& entry : entries) {
    order = std::isnan(entry.order) ? order + 1e-6 : entry.order;
    if (entry.frozen) continue;
    commands.push_back(entry.command);
    orders.push_back(order);
  }
  std::optional<Levels> background;
  if (!ground.transparent())
    std::ranges::transform(ground.paint.color, background.emplace().begin(), to_level);
  return py::make_tuple(to_arrays(commands, blend), Array<double>(orders.size(), orders.data()),
                        background);
}

// The colours and alphas, and which commands are kept.
inline py::tuple to_paints(const std::vector<Command>& commands, const std::vector<bool>& kept,
                           Blend blend) {
  const CommandArrays arrays = to_arrays(commands, blend);
  return py::make_tuple(std::get<2>(arrays), std::get<3>(arrays), to_mask(kept));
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

// A count of commands for each image of a batch.
using Counts = std::vector<size_t>;

void bind_figures(py::module_& module);
void bind_fitter(py::module_& module);
void bind_signals(py::module_& module);
void bind_series(py::module_& module);

}  // namespace strokewise
