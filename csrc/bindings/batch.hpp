// The methods that the processor's batch and the GPU's share: `Batch` in backends/protocol.py.
#pragma once

#include <bit>

#include "bindings/drawings.hpp"
#include "core/pattern_search.hpp"
#include "optimise/rules.hpp"

namespace strokewise {

using Counts = std::vector<size_t>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;
using Corners4 = std::array<float, 4>;

// `start` is a FitStart of backends/protocol.py.
inline FitStart to_start(const py::object& start, py::ssize_t across, py::ssize_t down) {
  FitStart out(
      to_drawing(start.attr("drawing").attr("native").cast<DrawingArrays>(), across, down));
  if ((out.background.fitted = start.attr("fit_background").cast<bool>()))
    out.background.paint.alpha = 1;
  require(!out.background.transparent() || out.rules.blend == Blend::kOver,
          "add needs a background");
  const auto orders = start.attr("orders").cast<Array<double>>();
  const auto frozen = start.attr("frozen").cast<Array<bool>>();
  require_shape(orders, {std::ssize(out.entries)}, "orders");
  require_shape(frozen, {std::ssize(out.entries)}, "frozen");
  for (size_t k = 0; k < out.entries.size(); ++k) {
    require(std::isfinite(out.entries[k].order = orders.data()[k]), "an order is not finite");
    out.entries[k].frozen = frozen.data()[k];
  }
  if (const auto boxes = start.attr("boxes").cast<std::optional<std::array<Corners4, 2>>>()) {
    out.core = std::bit_cast<Box>(boxes->front());
    out.allowed = std::bit_cast<Box>(boxes->back());
  }
  out.extent = to_extent(start.attr("extent").cast<std::array<float, 2>>());
  out.seed = start.attr("seed").cast<uint64_t>();
  out.spacing = start.attr("spacing").cast<float>();
  out.pixels = start.attr("pixels").cast<double>();
  out.rules.alpha = start.attr("alpha").cast<float>();
  require(out.rules.alpha >= 0 && out.rules.alpha <= 1, "alpha is out of range");
  const auto palette = start.attr("palette").cast<std::variant<int, std::vector<Levels>>>();
  if (const int* count = std::get_if<int>(&palette)) {
    out.colors_to_pick = *count;
  } else {
    for (const Levels& levels : std::get<1>(palette))
      out.palette.push_back(std::bit_cast<Color>(to_paint(levels.data(), 1).color));
  }
  require(std::max<size_t>(out.colors_to_pick, out.palette.size()) <= kMostColors,
          "the palette is too large");
  return out;
}

// The geometry, paints, orders and gains of the commands that are not frozen, the background and
// the palette.
inline py::tuple result_arrays(const FitResult& result, std::span<const BasisHandle> bases) {
  const auto levels = [](const float (&color)[kChannels]) {
    return Levels{to_level(color[0]), to_level(color[1]), to_level(color[2])};
  };
  GeometryColumns geometry(bases);
  std::vector<Command> commands;
  std::vector<double> orders, gains;
  double order = 0;
  for (const Entry& entry : result.entries) {
    order = std::isnan(entry.order) ? order + 1e-6 : entry.order;
    if (entry.frozen) continue;
    commands.push_back(entry.command);
    geometry.add(entry.command.shape, entry.command.shape.params.values);
    orders.push_back(order);
    gains.push_back(entry.gain);
  }
  std::vector<Levels> palette;
  for (const Color& color : result.palette) palette.push_back(levels(color.channel));

  return py::make_tuple(geometry.arrays(), paint_arrays(commands, result.blend), to_array(orders),
                        to_array(gains), background_levels(result.background), palette);
}

// One value may stand for all the images.
template <class Batch, class T>
std::vector<T> checked(const Batch& batch, std::vector<T> values) {
  if (values.size() == 1) values.resize(batch.size(), T(values[0]));
  require(values.size() == batch.size(), "each image needs one value");
  return values;
}

// Each is the fields of a Precision.
template <class Batch>
std::vector<Precision> to_precisions(const Batch& batch,
                                     const std::vector<std::array<double, 3>>& given) {
  std::vector<Precision> precisions;
  for (const auto& each : checked(batch, given))
    precisions.push_back(std::bit_cast<Precision>(each));
  return precisions;
}

template <class Batch>
size_t pick_windows(Batch& batch, const Counts& counts, float per_command, int least) {
  require(per_command >= 0 && least >= 0, "a count of windows is negative");
  batch.pick_windows(checked(batch, counts), per_command, least);
  return batch.window_count();
}

// The class is local, since the modules are loaded side by side.
template <class Batch>
py::class_<Batch> bind_steps(py::module_& module) {
  const auto interleave = [](Batch& batch, double from, double to) {
    require(std::isfinite(to - from), "an order is not finite");
    batch.interleave(from, to);
  };
  const auto place = [](Batch& batch, const Counts& counts, int trials, float step) {
    batch.place(checked(batch, counts), {trials, step});
  };
  const auto sweep = [](Batch& batch, int trials, float step, float temperature) {
    batch.sweep({trials, step, temperature});
  };
  const auto prune = [](Batch& batch, const Counts& counts) {
    batch.prune(checked(batch, counts));
  };
  const auto result = [](Batch& batch, size_t image, const std::vector<BasisHandle>& bases) {
    return result_arrays(without_gil([&] { return batch.result(image); }), bases);
  };
  return py::class_<Batch>(module, "Batch", py::module_local())
      .def("clear", &Batch::clear, WithoutGil())
      .def("counts",
           [](Batch& batch) { return to_array(without_gil([&] { return batch.counts(); })); })
      .def("resize", &Batch::resize, WithoutGil())
      .def("interleave", interleave, WithoutGil())
      .def("pick_windows", strokewise::pick_windows<Batch>, WithoutGil())
      .def("place", place, WithoutGil())
      .def("sweep", sweep, WithoutGil())
      .def("prune", prune, WithoutGil())
      .def("result", result);
}

}  // namespace strokewise
