// The extension's entry point, and its functions on images and drawings.
#include "../features.hpp"
#include "../rasterizer.hpp"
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

uint64_t image_error(const Array<uint8_t>& a, const Array<uint8_t>& b) {
  require(a.size() == b.size(), "the images differ in size");
  py::gil_scoped_release release;
  return squared_error(a.data(), b.data(), a.size());
}

void render_commands(const Array<int32_t>& bases, const Array<float>& params,
                     const Array<float>& colors, const Array<float>& alphas,
                     const std::optional<Levels>& background, Blend blend, double width,
                     double height, py::array_t<uint8_t, py::array::c_style> out, int part,
                     int part_count) {
  require_shape(bases, {-1}, "bases");
  require_shape(params, {bases.size(), kMaxParams}, "params");
  require_shape(colors, {bases.size(), kChannels}, "colors");
  require_shape(alphas, {bases.size()}, "alphas");
  require_shape(out, {-1, -1, kChannels + !background}, "out");
  require(part >= 0 && part < part_count, "part is out of range");
  const Grid grid = make_grid(out.shape(1), out.shape(0), width, height);
  uint8_t* to = out.mutable_data();
  py::gil_scoped_release release;
  std::vector<Command> commands(bases.size());
  for (size_t i = 0; i < commands.size(); ++i) {
    commands[i].shape.basis = checked_basis(bases.data()[i]);
    std::copy_n(params.data() + i * kMaxParams, kMaxParams, commands[i].shape.params.values);
    commands[i].paint = to_paint(colors.data() + i * kChannels, alphas.data()[i], blend);
  }
  render(commands, to_background(background), blend, grid, part, part_count, to);
}

Array<float> coverage_masks(int basis, const Array<float>& params, int width, int height) {
  const Grid grid = make_grid(width, height, width, height);
  const std::vector<Shape> shapes = to_shapes(basis, params);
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
  module.attr("LEAST_ALPHA") = kLeastAlpha;
  py::enum_<Blend>(module, "Blend", py::module_local())
      .value("over", Blend::kOver)
      .value("add", Blend::kAdd);
  module.def("cpu_has_avx2", cpu_has_avx2);
  module.def("bases", list_bases);
  module.def("shrink", shrink_image);
  module.def("squared_error", image_error);
  module.def("coverage", coverage_masks);
  module.def("render", render_commands, py::arg("bases"), py::arg("params"), py::arg("colors"),
             py::arg("alphas"), py::arg("background"), py::arg("blend"), py::arg("width"),
             py::arg("height"), py::arg("out").noconvert(), py::arg("part"), py::arg("part_count"));
  bind_fitter(module);
}
