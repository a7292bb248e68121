// Pen lines, for Python.
#include "bindings/arrays.hpp"
#include "plot/hatcher.hpp"

namespace strokewise {
namespace {

using plotting::Hatcher;

plotting::Tones to_tones(const Array<uint8_t>& levels) {
  require_shape(levels, {-1, -1}, "tones");
  const Grid grid = make_grid(levels.shape(1), levels.shape(0), 1, 1);
  return {levels.data(), grid.width, grid.height};
}

// `size` is in nibs.
std::unique_ptr<Hatcher> new_hatcher(std::array<float, 2> size, const Array<uint8_t>& tones,
                                     float passed, const Array<uint8_t>& guide, float degrees,
                                     uint64_t seed) {
  constexpr float kLongest = 1e5;
  const Point sheet{size[0], size[1]};
  require(sheet.x >= 1 && sheet.y >= 1 && sheet.x < kLongest && sheet.y < kLongest,
          "the size is out of range");
  require(passed >= 0 && passed < 1 && std::isfinite(degrees), "the pen is out of range");
  const plotting::Tones wanted = to_tones(tones), contours = to_tones(guide);
  return without_gil([&] {
    return std::make_unique<Hatcher>(plotting::Sheet(sheet, wanted, passed),
                                     plotting::Flow(sheet, contours, degrees), seed);
  });
}

// Where each line starts, and all their points.
py::tuple finished_lines(Hatcher& hatcher) {
  std::vector<int32_t> offsets{0};
  std::vector<Point> points;
  for (const plotting::Line& line : without_gil([&] { return hatcher.finish(); })) {
    points.insert(points.end(), line.begin(), line.end());
    offsets.push_back(points.size());
  }
  return py::make_tuple(to_array(offsets), Array<float>({std::ssize(points), py::ssize_t{2}},
                                                        reinterpret_cast<float*>(points.data())));
}

}  // namespace

void bind_plotting(py::module_& module) {
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::class_<Hatcher>(module, "Hatcher", py::module_local())
      .def(py::init(&new_hatcher))
      .def("add_lines", &Hatcher::add_lines, WithoutGil())
      .def("revise", &Hatcher::revise, WithoutGil())
      .def("finish", finished_lines);
}

}  // namespace strokewise
