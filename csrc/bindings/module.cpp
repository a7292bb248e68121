// The extension's entry point, and its functions on images and drawings.
#include "bindings/arrays.hpp"
#include "core/opacity.hpp"
#include "propose/features.hpp"
#include "raster/rasterizer.hpp"
#include "refit/refit.hpp"

namespace strokewise {
namespace {

bool cpu_has_avx2() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

std::vector<std::pair<std::string, std::string>> list_bases() {
  std::vector<std::pair<std::string, std::string>> bases;
  for (int i = 0; i < Bases::kCount; ++i) {
    Bases::visit(i, [&](auto basis) { bases.emplace_back(basis.kName, basis.kKinds); });
  }
  return bases;
}

Array<uint8_t> shrink_image(const Array<uint8_t>& image, int width, int height) {
  const Pixels pixels = to_pixels(image, "image");
  const Grid grid = make_grid(width, height, image.shape(1), image.shape(0));
  Array<uint8_t> out({grid.height, grid.width, pixels.bytes});
  uint8_t* to = out.mutable_data();
  {
    py::gil_scoped_release release;
    shrink(pixels, image.shape(1), image.shape(0), to, width, height);
  }
  return out;
}

bool has_transparency(const Array<uint8_t>& alpha) {
  require_shape(alpha, {-1, -1}, "alpha");
  const int height = alpha.shape(0), width = alpha.shape(1);
  const uint8_t* next = alpha.data();
  py::gil_scoped_release release;
  double count = 0;
  for (int y = 0; y < height && !is_transparent(count, alpha.size()); ++y) {
    int in_row = 0;
    for (int x = 0; x < width; ++x) in_row += shows_through(*next++, x, y, width, height);
    count += in_row;
  }
  return is_transparent(count, alpha.size());
}

double image_error(const Array<uint8_t>& picture, const Array<uint8_t>& target, bool weighted) {
  const Pixels pixels = to_pixels(target, "target");
  require_shape(picture, {target.shape(0), target.shape(1), kChannels + 1}, "picture");
  py::gil_scoped_release release;
  return squared_error(picture.data(), pixels, target.size() / pixels.bytes, weighted) / (2. * 255);
}

void render_commands(const CommandTable& arrays, const std::optional<Levels>& background, bool adds,
                     double width, double height, py::array_t<uint8_t, py::array::c_style> out,
                     int part, int part_count) {
  require_shape(out, {-1, -1, kChannels + 1}, "out");
  require(part >= 0 && part < part_count, "part is out of range");
  const Grid grid = make_grid(out.shape(1), out.shape(0), width, height);
  const std::vector<Command> commands = to_commands(arrays, to_blend(adds));
  auto* to = reinterpret_cast<uint32_t*>(out.mutable_data());
  py::gil_scoped_release release;
  render(commands, to_background(background), to_blend(adds), grid, part, part_count, to);
}

Array<double> errors_so_far(const CommandTable& arrays, const std::optional<Levels>& background,
                            bool adds, double width, double height, const Array<uint8_t>& target) {
  const Pixels pixels = to_pixels(target, "target");
  const Grid grid = make_grid(target.shape(1), target.shape(0), width, height);
  const std::vector<Command> commands = to_commands(arrays, to_blend(adds));
  std::vector<double> errors;
  {
    py::gil_scoped_release release;
    errors = running_errors(commands, to_background(background), to_blend(adds), grid, pixels);
  }
  return Array<double>(errors.size(), errors.data());
}

py::tuple refit_commands(const CommandTable& arrays, const Array<bool>& frozen, double width,
                         double height, const Array<uint8_t>& target,
                         std::optional<double> error_per_command,
                         const std::optional<Levels>& background, bool adds, bool colors,
                         float sparsity, float alpha, const py::function& check) {
  const Pixels pixels = to_pixels(target, "target");
  const Blend blend = to_blend(adds);
  const Grid grid = make_grid(target.shape(1), target.shape(0), width, height);
  std::vector<Command> commands = to_commands(arrays, blend);
  require_shape(frozen, {static_cast<py::ssize_t>(commands.size())}, "frozen");
  const RefitGoal goal = to_goal(colors, sparsity, alpha, error_per_command, check);
  const Paint ground = to_ground(background, false, blend).paint;
  std::vector<bool> kept;
  {
    py::gil_scoped_release release;
    kept = (adds ? refit_add : refit_over)(commands, frozen.data(), ground, pixels, grid, goal);
  }
  return to_paints(commands, kept, blend);
}

Array<float> command_bounds(const CommandTable& arrays) {
  const std::vector<Command> commands = to_commands(arrays, Blend::kOver);
  Array<float> boxes({static_cast<int>(commands.size()), 4});
  float* to = boxes.mutable_data();
  for (const Command& command : commands) {
    const Box box = bounds(command.shape);
    for (const float value : {box.x0, box.y0, box.x1, box.y1}) *to++ = value;
  }
  return boxes;
}

Array<float> coverage_masks(int basis, const Array<float>& params, int width, int height,
                            const Families& families) {
  const Grid grid = make_grid(width, height, width, height);
  const std::vector<Shape> shapes = to_shapes(basis_of(basis, families), params);
  Array<float> masks({static_cast<int>(shapes.size()), height, width});
  float* mask = masks.mutable_data();
  {
    py::gil_scoped_release release;
    std::fill_n(mask, masks.size(), 0.f);
    Rasterizer rasterizer;
    Coverage coverage;
    for (const Shape& shape : shapes) {
      rasterizer.cover(shape, grid, coverage);
      coverage.for_each_block(grid.blocks_across(), [&](size_t i, size_t at) {
        const size_t y = at / grid.blocks_across();
        const int x = at % grid.blocks_across() * kLanes;
        for (int lane = 0; lane < std::min(kLanes, width - x); ++lane) {
          mask[y * width + x + lane] = coverage.values[i][lane];
        }
      });
      mask += static_cast<size_t>(width) * height;
    }
  }
  return masks;
}

}  // namespace
}  // namespace strokewise

PYBIND11_MODULE(STROKEWISE_MODULE, module) {
  using namespace strokewise;
  module.attr("MAX_PARAMS") = kMaxParams;
  module.attr("WINDOW_CELLS") = kWindowCells;
  module.attr("FEATURE_PLANES") = kFeaturePlanes;
  module.attr("FIXED_WIDTH") = kFixedWidth;
  module.attr("LEAST_ALPHA") = kLeastAlpha;
  module.attr("MOST_COLORS") = kMostColors;
  module.def("cpu_has_avx2", cpu_has_avx2);
  module.def("bases", list_bases);
  module.def("shrink", shrink_image);
  module.def("has_transparency", has_transparency);
  module.def("squared_error", image_error);
  bind_figures(module);
  module.def("coverage", coverage_masks, py::arg("basis"), py::arg("params"), py::arg("width"),
             py::arg("height"), py::arg("families") = py::list());
  module.def("running_errors", errors_so_far);
  module.def("bounds", command_bounds);
  module.def("refit", refit_commands);
  module.def("render", render_commands, py::arg("commands"), py::arg("background"), py::arg("adds"),
             py::arg("width"), py::arg("height"), py::arg("out").noconvert(), py::arg("part"),
             py::arg("part_count"));
  bind_signals(module);
  bind_series(module);
  bind_fitter(module);
}
