// The extension's entry point, and its functions on images and drawings.
#include <chrono>

#include "../features.hpp"
#include "../rasterizer.hpp"
#include "../refit.hpp"
#include "arrays.hpp"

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
  require_shape(image, {-1, -1, kChannels}, "image");
  const Grid grid = make_grid(width, height, image.shape(1), image.shape(0));
  Array<uint8_t> out({grid.height, grid.width, kChannels});
  uint8_t* to = out.mutable_data();
  {
    py::gil_scoped_release release;
    shrink(image.data(), image.shape(1), image.shape(0), to, width, height);
  }
  return out;
}

uint64_t image_error(const Array<uint8_t>& picture, const Array<uint8_t>& target) {
  require_shape(picture, {-1, -1, kChannels + 1}, "picture");
  require_shape(target, {picture.shape(0), picture.shape(1), kChannels}, "target");
  py::gil_scoped_release release;
  return squared_error(picture.data(), target.data(), target.size() / kChannels);
}

void render_commands(const CommandTable& arrays, const std::optional<Levels>& background,
                     Blend blend, double width, double height,
                     py::array_t<uint8_t, py::array::c_style> out, int part, int part_count) {
  require_shape(out, {-1, -1, kChannels + 1}, "out");
  require(part >= 0 && part < part_count, "part is out of range");
  const Grid grid = make_grid(out.shape(1), out.shape(0), width, height);
  const std::vector<Command> commands = to_commands(arrays, blend);
  auto* to = reinterpret_cast<uint32_t*>(out.mutable_data());
  py::gil_scoped_release release;
  render(commands, to_background(background), blend, grid, part, part_count, to);
}

// Returns the new colours and alphas, and which commands are kept. `check` may raise to stop it.
py::tuple refit_commands(const CommandTable& arrays, const Array<bool>& frozen,
                         const Levels& background, Blend blend, double width, double height,
                         const Array<uint8_t>& target, bool colors, float sparsity,
                         std::optional<double> error_per_command, const py::function& check) {
  require_shape(target, {-1, -1, kChannels}, "target");
  const Grid grid = make_grid(target.shape(1), target.shape(0), width, height);
  std::vector<Command> commands = to_commands(arrays, blend);
  require_shape(frozen, {static_cast<py::ssize_t>(commands.size())}, "frozen");
  if (error_per_command) *error_per_command /= 255 * 255;
  auto checked = std::chrono::steady_clock::now();
  const RefitGoal goal{colors, sparsity, error_per_command, [&] {
                         const auto now = std::chrono::steady_clock::now();
                         if (now - checked < std::chrono::milliseconds(50)) return;
                         checked = now;
                         py::gil_scoped_acquire acquire;
                         check();
                       }};
  std::vector<bool> kept;
  {
    py::gil_scoped_release release;
    const Paint ground = *to_background(background);
    kept = blend == Blend::kAdd
               ? refit_add(commands, ground, target.data(), grid, goal)
               : refit_over(commands, frozen.data(), ground, target.data(), grid, goal);
  }
  const CommandArrays refitted = to_arrays(commands, blend);
  return py::make_tuple(std::get<2>(refitted), std::get<3>(refitted), to_mask(kept));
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
  py::enum_<Blend>(module, "Blend", py::module_local())
      .value("over", Blend::kOver)
      .value("add", Blend::kAdd);
  module.def("cpu_has_avx2", cpu_has_avx2);
  module.def("bases", list_bases);
  module.def("shrink", shrink_image);
  module.def("squared_error", image_error);
  bind_figures(module);
  module.def("coverage", coverage_masks, py::arg("basis"), py::arg("params"), py::arg("width"),
             py::arg("height"), py::arg("families") = py::list());
  module.def("bounds", command_bounds);
  module.def("refit", refit_commands);
  module.def("render", render_commands, py::arg("commands"), py::arg("background"),
             py::arg("blend"), py::arg("width"), py::arg("height"), py::arg("out").noconvert(),
             py::arg("part"), py::arg("part_count"));
  bind_signals(module);
  bind_fitter(module);
}
