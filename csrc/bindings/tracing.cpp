// The tracer, for Python.
#include "bindings/drawings.hpp"
#include "trace/tracer.hpp"

namespace strokewise {
namespace {

using tracing::Tracer;

Pixels checked_target(const Array<uint8_t>& target) {
  const Pixels pixels = to_pixels(target, "target");
  make_grid(target.shape(1), target.shape(0), 1, 1);
  return pixels;
}

// `goal` is a Goal of backends/tracing.py.
std::unique_ptr<Tracer> new_tracer(const Array<uint8_t>& target, const py::object& goal) {
  const Pixels pixels = checked_target(target);
  tracing::Goal wanted{
      .detail = goal.attr("detail").cast<float>(),
      .most_paths = goal.attr("most_paths").cast<int>(),
      .most_colors = goal.attr("most_colors").cast<int>(),
      .has_ground = goal.attr("has_ground").cast<bool>(),
      .is_stencil = goal.attr("is_stencil").cast<bool>(),
  };
  require(wanted.detail > 0 && wanted.most_paths > 0 && wanted.most_colors >= 0,
          "the goal is out of range");
  for (const Levels& levels : goal.attr("palette").cast<std::vector<Levels>>())
    wanted.palette.push_back(std::bit_cast<Channels<float>>(levels));
  if (const auto ground = goal.attr("ground").cast<std::optional<Levels>>())
    wanted.ground = std::bit_cast<Channels<float>>(*ground);
  return without_gil(
      [&] { return std::make_unique<Tracer>(pixels, target.shape(1), target.shape(0), wanted); });
}

// The offsets and numbers of the paths; for each, cx, cy, rx, ry and degrees, or NaN if it is no
// oval; the paints; and the background.
py::tuple traced_arrays(const Tracer& tracer) {
  std::vector<int32_t> offsets{0};
  std::vector<double> numbers, ovals;
  std::vector<Command> commands;
  for (const auto& [path, oval, paint] : without_gil([&] { return tracer.result(); })) {
    write_path(path, numbers);
    offsets.push_back(numbers.size());
    const auto [centre, rx, ry, degrees] = oval.value_or(tracing::Oval{{NAN, NAN}, NAN, NAN, NAN});
    ovals.insert(ovals.end(), {centre.x, centre.y, rx, ry, degrees});
    commands.push_back({{}, paint});
  }
  return py::make_tuple(to_array(offsets), to_array(numbers), to_array(ovals),
                        paint_arrays(commands, Blend::kOver),
                        background_levels(tracer.background()));
}

std::tuple<float, float> survey_image(const Array<uint8_t>& target) {
  const Pixels pixels = checked_target(target);
  const auto [noise, edge_width] = without_gil([&] {
    return tracing::survey(tracing::read_picture(pixels, target.shape(1), target.shape(0)));
  });
  return {noise, edge_width};
}

}  // namespace

void bind_tracing(py::module_& module) {
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  const auto fit = [](Tracer& tracer, bool simplifies, int part, int part_count) {
    require(part >= 0 && part < part_count, "part is out of range");
    tracer.fit(simplifies, part, part_count);
  };
  module.def("survey", survey_image);
  py::class_<Tracer>(module, "Tracer", py::module_local())
      .def(py::init(&new_tracer))
      .def("seems_photo", &Tracer::seems_photo, WithoutGil())
      .def("outline", &Tracer::outline, WithoutGil())
      .def("fit", fit, WithoutGil())
      .def("measure", &Tracer::measure, WithoutGil())
      .def("result", traced_arrays);
}

}  // namespace strokewise
