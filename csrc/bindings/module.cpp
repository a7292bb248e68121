// The extension's entry point, and its functions on images and drawings.
#include "bindings/drawings.hpp"
#include "core/opacity.hpp"
#include "propose/features.hpp"
#include "refit/refit.hpp"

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
  for_each_row(geometry, [&](const Shape& shape, std::span<const double> numbers) {
    if (shape.basis == kPathBasis) {
      round_path({next, numbers.size()}, per_unit, lattice);
    } else if (!is_unlisted(shape.basis)) {
      visit_basis(shape,
                  [&]<class Basis>(Basis) { round_as_saved<Basis>(next, per_unit, lattice); });
    }
    next += numbers.size();
  });
  return out;
}

py::tuple rounded_paints(const Array<float>& colors, const Array<double>& alphas, bool adds,
                         double per_alpha) {
  require_shape(colors, {alphas.size(), kChannels}, "colors");
  std::vector<SavedPaint> paints;
  for (py::ssize_t k = 0; k < alphas.size(); ++k) {
    paints.push_back(saved_paint(load<Channels<float>>(colors.data() + k * kChannels),
                                 alphas.data()[k], adds ? Blend::kAdd : Blend::kOver, per_alpha));
  }
  return paint_arrays(paints);
}

Array<float> shape_bounds(const GeometryArrays& geometry) {
  std::vector<Box> boxes;
  for_each_row(geometry, [&](const Shape& shape, std::span<const double> numbers) {
    boxes.push_back(shape.basis == kSoftBasis  ? to_soft_ellipse(numbers).bounds()
                    : is_unlisted(shape.basis) ? to_path(shape, numbers).bounds()
                                               : bounds(shape));
  });
  return Array<float>({std::ssize(boxes), py::ssize_t{4}}, reinterpret_cast<float*>(boxes.data()));
}

Array<uint8_t> shrink_images(const Array<uint8_t>& images, int width, int height) {
  const Stack stack = to_stack(images, "image");
  make_grid(width, height, stack.width, stack.height);
  std::vector<py::ssize_t> shape(images.shape(), images.shape() + images.ndim());
  shape.end()[-3] = height;
  shape.end()[-2] = width;
  Array<uint8_t> out(shape);
  without_gil([&, to = out.mutable_data()]() mutable {
    for (size_t i = 0; i < stack.count; ++i, to += size_t{1} * width * height * stack.first.bytes)
      shrink(stack[i], stack.width, stack.height, to, width, height);
  });
  return out;
}

Array<bool> shows_transparency(const Array<uint8_t>& alphas) {
  require_shape(alphas, {-1, -1, -1}, "alphas");
  const py::ssize_t count = alphas.shape(0), height = alphas.shape(1), width = alphas.shape(2);
  Array<bool> out(count);
  without_gil([&, to = out.mutable_data()] {
    for (py::ssize_t i = 0; i < count; ++i)
      to[i] = has_transparency(alphas.data() + i * width * height, width, height);
  });
  return out;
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

// Each drawing on one thread. Without an alpha, `out` has only RGB.
void render_stack(const AnyDrawings& arrays, py::array_t<uint8_t, py::array::c_style> out) {
  const Stack stack = to_stack(out, "out");
  require(stack.first.bytes <= kChannels + 1, "out has the wrong shape");
  const std::vector<DisplayList> drawings = to_drawings(arrays, stack);
  without_gil([&, to = out.mutable_data()]() mutable {
    Buffer<uint32_t> picture(stack.area());
    for (const DisplayList& drawing : drawings) {
      render(drawing, 0, 1, picture.data());
      if (stack.first.bytes > kChannels) {
        to = std::copy_n(reinterpret_cast<uint8_t*>(picture.data()), 4 * picture.size(), to);
      } else {
        for (const uint32_t& pixel : picture)
          memcpy(std::exchange(to, to + kChannels), &pixel, kChannels);
      }
    }
  });
}

Array<double> stack_errors(const AnyDrawings& arrays, const Array<uint8_t>& targets,
                           bool weighted) {
  const Stack stack = to_stack(targets, "target");
  const std::vector<DisplayList> drawings = to_drawings(arrays, stack);
  Array<double> errors(stack.count);
  without_gil([&, to = errors.mutable_data()] {
    Buffer<uint32_t> picture(stack.area());
    for (size_t i = 0; i < stack.count; ++i) {
      render(drawings[i], 0, 1, picture.data());
      to[i] = squared_error(reinterpret_cast<uint8_t*>(picture.data()), stack[i], stack.area(),
                            weighted) /
              (2. * 255);
    }
  });
  return errors;
}

Array<double> errors_so_far(const DrawingArrays& arrays, const Array<uint8_t>& target) {
  const Pixels pixels = to_pixels(target, "target");
  const DisplayList drawing = to_drawing(arrays, target.shape(1), target.shape(0));
  return to_array(without_gil([&] { return running_errors(drawing, pixels); }));
}

py::tuple refit_part(const AnyDrawings& arrays, const Array<bool>& frozen,
                     const Array<uint8_t>& targets, std::optional<double> error_per_command,
                     bool colors, float sparsity, float alpha, const py::function& check) {
  const Stack stack = to_stack(targets, "target");
  std::vector<DisplayList> drawings = to_drawings(arrays, stack);
  require_shape(frozen, {command_count(drawings)}, "frozen");
  const RefitGoal goal = to_goal(colors, sparsity, alpha, error_per_command, check);
  std::vector<bool> kept;
  without_gil([&] {
    for (size_t i = 0; i < stack.count; ++i) {
      const auto refit = drawings[i].blend == Blend::kAdd ? refit_add : refit_over;
      std::ranges::copy(refit(drawings[i], frozen.data() + kept.size(), stack[i], goal),
                        std::back_inserter(kept));
    }
  });
  return refitted_arrays(drawings, kept);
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
  module.def("shrink", shrink_images);
  module.def("has_transparency", shows_transparency);
  module.def("squared_error", image_error);
  module.def("path", path_numbers);
  module.def("rounded", rounded_numbers);
  module.def("rounded_paints", rounded_paints);
  module.def("squared_errors", stack_errors);
  module.def("render_stack", render_stack, "drawings"_a, "out"_a.noconvert());
  module.def("bounds", shape_bounds);
  module.def("running_errors", errors_so_far);
  module.def("refit", refit_part);
  module.def("render", render_part, "drawing"_a, "out"_a.noconvert(), "part"_a, "part_count"_a);
  bind_user_bases(module);
  bind_paths(module);
  bind_tracing(module);
  bind_plotting(module);
  bind_mesh(module);
  bind_packing(module);
  bind_signals(module);
  bind_series(module);
  bind_batch(module);
  bind_frames(module);
}
