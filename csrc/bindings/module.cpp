// The extension's entry point, and its functions on images and drawings.
#include "bindings/drawings.hpp"
#include "core/opacity.hpp"
#include "propose/features.hpp"
#include "refit/refit.hpp"
#include "shapes/rounding.hpp"

namespace strokewise {
namespace {

// The builds that this processor can run, from the slowest.
std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"portable"};
#if defined(__x86_64__)
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return names;
  names.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
    names.push_back("avx512");
#endif
  return names;
}

py::list list_bases() {
  py::list bases;
  for (int i = 0; i < Bases::kCount; ++i) {
    Bases::visit(i, [&]<class Basis>(Basis) {
      int version = 1;
      if constexpr (requires { Basis::kVersion; }) version = Basis::kVersion;
      bases.append(
          py::make_tuple(Basis::kName, Basis::kKinds, Basis::kVerbs, Basis::kForm, version));
    });
  }
  return bases;
}

Array<double> path_numbers(int number, Array<double> params) {
  require_shape(params, {-1, param_count(to_basis(number))}, "params");
  Array<double> out = params;
  Bases::visit(number, [&]<class Basis>(Basis) {
    if constexpr (requires { &Basis::path; }) {
      out = Array<double>(
          {params.shape(0), py::ssize_t{std::tuple_size_v<decltype(Basis::path({}))>}});
      for (py::ssize_t i = 0; i < out.shape(0); ++i)
        std::ranges::copy(Basis::path(params.data(i)), out.mutable_data(i));
    }
  });
  return out;
}

Array<double> rounded_numbers(const GeometryArrays& geometry, double per_unit, double lattice) {
  Array<double> out(std::get<4>(geometry).size(), std::get<4>(geometry).data());
  double* next = out.mutable_data();
  for (const Shape& shape : to_shapes(geometry)) {
    visit_basis(shape, [&]<class Basis>(Basis) { round_as_saved<Basis>(next, per_unit, lattice); });
    next += param_count(shape);
  }
  return out;
}

Array<float> shape_bounds(const GeometryArrays& geometry) {
  std::vector<Box> boxes;
  for (const Shape& shape : to_shapes(geometry)) boxes.push_back(bounds(shape));
  return Array<float>({std::ssize(boxes), py::ssize_t{4}}, reinterpret_cast<float*>(boxes.data()));
}

Array<uint8_t> shrink_image(const Array<uint8_t>& image, int width, int height) {
  const Pixels pixels = to_pixels(image, "image");
  const Grid grid = make_grid(width, height, image.shape(1), image.shape(0));
  Array<uint8_t> out({grid.height, grid.width, pixels.bytes});
  uint8_t* to = out.mutable_data();
  without_gil([&] { shrink(pixels, image.shape(1), image.shape(0), to, width, height); });
  return out;
}

bool shows_transparency(const Array<uint8_t>& alpha) {
  require_shape(alpha, {-1, -1}, "alpha");
  return without_gil(
      [&] { return has_transparency(alpha.data(), alpha.shape(1), alpha.shape(0)); });
}

double image_error(const Array<uint8_t>& picture, const Array<uint8_t>& target, bool weighted) {
  const Pixels pixels = to_pixels(target, "target");
  require_shape(picture, {target.shape(0), target.shape(1), kChannels + 1}, "picture");
  py::gil_scoped_release release;
  return squared_error(picture.data(), pixels, target.size() / pixels.bytes, weighted) / (2. * 255);
}

void render_part(const DrawingArrays& arrays, py::array_t<uint8_t, py::array::c_style> out,
                 int part, int part_count) {
  require_shape(out, {-1, -1, kChannels + 1}, "out");
  require(part >= 0 && part < part_count, "part is out of range");
  const DisplayList drawing = to_drawing(arrays, out.shape(1), out.shape(0));
  auto* to = reinterpret_cast<uint32_t*>(out.mutable_data());
  without_gil([&] { render(drawing, part, part_count, to); });
}

Array<double> errors_so_far(const DrawingArrays& arrays, const Array<uint8_t>& target) {
  const Pixels pixels = to_pixels(target, "target");
  const DisplayList drawing = to_drawing(arrays, target.shape(1), target.shape(0));
  return to_array(without_gil([&] { return running_errors(drawing, pixels); }));
}

py::tuple refit_part(const DrawingArrays& arrays, const Array<bool>& frozen,
                     const Array<uint8_t>& target, std::optional<double> error_per_command,
                     bool colors, float sparsity, float alpha, const py::function& check) {
  const Pixels pixels = to_pixels(target, "target");
  DisplayList drawing = to_drawing(arrays, target.shape(1), target.shape(0));
  require_shape(frozen, {std::ssize(drawing.commands)}, "frozen");
  const RefitGoal goal = to_goal(colors, sparsity, alpha, error_per_command, check);
  const auto refit = drawing.blend == Blend::kAdd ? refit_add : refit_over;
  const auto kept = without_gil([&] { return refit(drawing, frozen.data(), pixels, goal); });
  return py::make_tuple(paint_arrays(drawing.commands, drawing.blend), to_array(kept));
}

}  // namespace
}  // namespace strokewise

PYBIND11_MODULE(STROKEWISE_MODULE, module) {
  using namespace strokewise;
  module.attr("WINDOW_CELLS") = kWindowCells;
  module.attr("FEATURE_PLANES") = kFeaturePlanes;
  module.attr("FIXED_WIDTH") = kFixedWidth;
  module.attr("LEAST_ALPHA") = kLeastAlpha;
  module.attr("MOST_COLORS") = kMostColors;
  module.def("instruction_sets", instruction_sets);
  module.def("bases", list_bases);
  module.def("shrink", shrink_image);
  module.def("has_transparency", shows_transparency);
  module.def("squared_error", image_error);
  module.def("path", path_numbers);
  module.def("rounded", rounded_numbers);
  module.def("bounds", shape_bounds);
  module.def("running_errors", errors_so_far);
  module.def("refit", refit_part);
  module.def("render", render_part, "drawing"_a, "out"_a.noconvert(), "part"_a, "part_count"_a);
  bind_user_bases(module);
  bind_signals(module);
  bind_series(module);
  bind_batch(module);
}
