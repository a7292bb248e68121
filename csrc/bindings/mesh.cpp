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
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::class_<Mesh>(module, "Mesh", py::module_local())
      .def(py::init(make))
      .def("__len__", &Mesh::size)
      .def("split", &Mesh::split, WithoutGil())
      .def("relax", &Mesh::relax, WithoutGil())
      .def("result", result);
}

}  // namespace strokewise
