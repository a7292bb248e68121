// The mesh of facets, for Python.
#include "mesh/mesh.hpp"

#include "bindings/drawings.hpp"

namespace strokewise {

void bind_mesh(py::module_& module) {
  const auto make = [](const Array<uint8_t>& target, std::array<float, 2> extent, uint64_t seed) {
    const Pixels pixels = to_pixels(target, "target");
    const Grid grid = make_grid(target.shape(1), target.shape(0), 1, 1);
    return without_gil([&] {
      return std::make_unique<Mesh>(pixels, grid.width, grid.height, to_extent(extent), seed);
    });
  };
  const auto result = [](const Mesh& mesh, float overlap) {
    std::vector<Mesh::Corners> all = mesh.result(overlap);
    return Array<float>({std::ssize(all), py::ssize_t{3}, py::ssize_t{2}},
                        reinterpret_cast<float*>(all.data()));
  };
  const auto places = [](const Mesh& mesh) {
    std::vector<Point> all = mesh.places();
    return Array<float>({std::ssize(all), py::ssize_t{2}}, reinterpret_cast<float*>(all.data()));
  };
  const auto follow = [](Mesh& mesh, const Array<uint8_t>& target, const Array<float>& shifts,
                         const Array<bool>& live, float step, int rounds, float least_gain) {
    const Pixels pixels = to_pixels(target, "target");
    const py::ssize_t count = mesh.places().size();
    require(Point{1.f * target.shape(1), 1.f * target.shape(0)} == mesh.area(),
            "the size has changed");
    require_shape(shifts, {count, 2}, "shifts");
    require_shape(live, {count}, "live");
    const std::span points(reinterpret_cast<const Point*>(shifts.data()), count);
    return without_gil([&] {
      return mesh.follow(pixels, points, std::span(live.data(), count), step, rounds, least_gain);
    });
  };
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::class_<Mesh>(module, "Mesh", py::module_local())
      .def(py::init(make))
      .def("__len__", &Mesh::size)
      .def("split", &Mesh::split, WithoutGil())
      .def("relax", &Mesh::relax, WithoutGil())
      .def("places", places)
      .def("follow", follow)
      .def("result", result);
}

}  // namespace strokewise
