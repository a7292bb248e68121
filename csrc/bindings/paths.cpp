// The numbers of paths, and the descent on them, for Python.
#include "bindings/drawings.hpp"
#include "descend/descent.hpp"

namespace strokewise {
namespace {

// The kind of each number of each row. It raises for a row that is not a path.
Array<uint8_t> path_kinds(const Array<double>& rows) {
  require_shape(rows, {-1, -1}, "params");
  Array<uint8_t> kinds({rows.shape(0), rows.shape(1)});
  uint8_t* next = kinds.mutable_data();
  const size_t width = rows.shape(1);
  for (py::ssize_t row = 0; row < rows.shape(0); ++row) {
    const char* fault = for_each_step({rows.data() + row * width, width}, [&](int code, auto) {
      next = std::ranges::copy(kStepKinds[code], next).out;
    });
    require(!fault, fault);
  }
  return kinds;
}

// Without the zeros that pad it.
size_t path_length(const Array<double>& row) {
  size_t done = 0, length = std::min<size_t>(kStepKinds[kMoveStep].size(), row.size());
  for_each_step({row.data(), static_cast<size_t>(row.size())},
                [&](int, std::span<const double> step) {
                  done += step.size();
                  if (std::ranges::count(step, 0.) < std::ssize(step)) length = done;
                });
  return std::count(row.data() + done, row.data() + row.size(), 0.) + done < size_t(row.size())
             ? row.size()
             : length;
}

// It keeps what the shapes of its drawing point to.
struct HeldDescent : Descent {
  DisplayList drawing;
};

std::unique_ptr<HeldDescent> new_descent(const DrawingArrays& arrays, const Array<bool>& frozen,
                                         const Array<uint8_t>& target, float tolerance) {
  const Pixels pixels = to_pixels(target, "target");
  DisplayList drawing = to_drawing(arrays, target.shape(1), target.shape(0));
  require_shape(frozen, {std::ssize(drawing.commands)}, "frozen");
  require(drawing.blend == Blend::kOver, "the descent needs the over blend");
  require(tolerance > 0, "the tolerance must be positive");
  return without_gil([&] {
    std::vector<Descent::Layer> layers;
    for (const auto& [shape, paint] : drawing.commands) {
      const Path* path = path_of(shape);
      layers.push_back({path ? *path : Path{}, paint, path ? std::nullopt : std::optional(shape),
                        frozen.data()[layers.size()]});
    }
    return std::unique_ptr<HeldDescent>(
        new HeldDescent{{std::move(layers), drawing.background, pixels, drawing.grid, tolerance},
                        std::move(drawing)});
  });
}

// The offsets and numbers of the geometry, the paints and the background.
py::tuple descended_arrays(const HeldDescent& descent) {
  std::vector<int32_t> offsets{0};
  std::vector<double> numbers;
  std::vector<Command> commands;
  for (const Descent::Layer& layer : descent.layers()) {
    if (layer.shape) {
      numbers.insert(numbers.end(), layer.shape->params.values,
                     layer.shape->params.values + param_count(*layer.shape));
    } else {
      write_path(layer.path, numbers);
    }
    offsets.push_back(numbers.size());
    commands.push_back({{}, layer.paint});
  }
  return py::make_tuple(to_array(offsets), to_array(numbers), paint_arrays(commands, Blend::kOver),
                        background_levels(descent.background()));
}

// Of half the squared error, with levels from 0 to 1. The control points of each command come in
// order, with each contour's first as its last. A paint's row has its colour, its alpha, and its
// gradient's numbers.
py::tuple slope_arrays(const HeldDescent& descent) {
  constexpr int kPaintSlopes = offsetof(PaintSlope, area) / sizeof(float);
  const std::vector<PaintSlope>& slopes = descent.slopes().paints;
  std::vector<Point> points;
  Array<float> paints({std::ssize(slopes), py::ssize_t{kPaintSlopes}});
  for (size_t k = 0; k < slopes.size(); ++k) {
    std::ranges::copy(descent.point_slopes(k), std::back_inserter(points));
    memcpy(paints.mutable_data(k), &slopes[k], kPaintSlopes * sizeof(float));
  }
  return py::make_tuple(
      Array<float>({std::ssize(points), py::ssize_t{2}}, reinterpret_cast<float*>(points.data())),
      paints);
}

}  // namespace

void bind_paths(py::module_& module) {
  const auto measure = [](HeldDescent& descent, int part, int part_count) {
    require(part >= 0 && part < part_count, "part is out of range");
    descent.measure(part, part_count);
  };
  const auto move = [](HeldDescent& descent, std::array<float, 4> rates,
                       std::array<float, 2> extent) {
    descent.move({rates[0], rates[1], rates[2], rates[3]}, to_extent(extent));
  };
  const auto worths = [](const HeldDescent& descent) {
    std::vector<float> each;
    for (const PaintSlope& slope : descent.slopes().paints) each.push_back(slope.worth);
    return to_array(each);
  };
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  module.attr("PATH") = kPathBasis;
  module.attr("PEN") = kPenBasis;
  module.def("path_kinds", path_kinds);
  module.def("path_length", path_length);
  py::class_<HeldDescent>(module, "Descent", py::module_local())
      .def(py::init(&new_descent), py::keep_alive<1, 2>())
      .def("measure", measure, WithoutGil())
      .def("find_slopes", &HeldDescent::find_slopes, WithoutGil())
      .def("move", move, WithoutGil())
      .def("worths", worths)
      .def("slopes", slope_arrays)
      .def("result", descended_arrays);
}

}  // namespace strokewise
