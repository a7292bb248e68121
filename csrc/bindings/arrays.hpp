// Checked conversions between NumPy arrays and the kernels' types.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>

#include "core/grid.hpp"

namespace strokewise {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Keeps every index into a table within 32 bits.
constexpr py::ssize_t kMostPixels = py::ssize_t{1} << 30;
// A float counts half pixels exactly up to here.
constexpr py::ssize_t kLongestSide = py::ssize_t{1} << 22;

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

template <class Work>
auto without_gil(Work work) {
  py::gil_scoped_release release;
  return work();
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
  const int bytes = image.ndim() == 3 ? image.shape(2) : kChannels;
  require_shape(image, {-1, -1, std::clamp(bytes, kChannels, kMostBytes)}, name);
  return {image.data(), bytes};
}

// A raster of the given size that shows the whole of a drawing.
inline Grid make_grid(py::ssize_t width, py::ssize_t height, double drawing_width,
                      double drawing_height) {
  require(width > 0 && height > 0 && width <= kLongestSide && height <= kLongestSide &&
              (width + kLanes) * (height + kLanes) <= kMostPixels,
          "the image is empty or too large");
  require(drawing_width >= 1 && drawing_height >= 1 && drawing_width <= kLongestSide &&
              drawing_height <= kLongestSide,
          "the drawing is empty or too large");
  return {static_cast<int>(width), static_cast<int>(height),
          static_cast<float>(width / drawing_width), static_cast<float>(height / drawing_height)};
}

// From [height, width, bytes], or [count, height, width, bytes].
inline Stack to_stack(const Array<uint8_t>& images, const char* name) {
  const bool is_stack = images.ndim() == 4;
  const py::ssize_t* shape = images.shape() + is_stack;
  if (images.ndim() != 3 + is_stack || shape[2] < kChannels || shape[2] > kMostBytes)
    throw py::value_error(std::string(name) + " has the wrong shape");
  const Grid grid = make_grid(shape[1], shape[0], 1, 1);
  return {{images.data(), static_cast<int>(shape[2])},
          is_stack ? static_cast<size_t>(images.shape(0)) : 1,
          grid.width,
          grid.height};
}

void bind_user_bases(py::module_& module);
void bind_paths(py::module_& module);
void bind_tracing(py::module_& module);
void bind_plotting(py::module_& module);
void bind_mesh(py::module_& module);
void bind_packing(py::module_& module);
void bind_frames(py::module_& module);
void bind_batch(py::module_& module);
void bind_signals(py::module_& module);
void bind_series(py::module_& module);

}  // namespace strokewise
