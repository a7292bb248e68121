// The GPU's kernels, for Python. Where they match the processor's, so do their names and arguments.
#include "bindings/batch.hpp"
#include "bindings/cuda_images.hpp"
#include "cuda/batch.hpp"
#include "cuda/drawing.hpp"

namespace strokewise::gpu {
namespace {

using Floats = Buffer<float>;

Array<double> in_levels(const std::vector<unsigned long long>& errors) {
  Array<double> out(errors.size());
  std::ranges::transform(errors, out.mutable_data(),
                         [](double error) { return error / (2 * 255); });
  return out;
}

Pictures render_drawings(const Owner& stream, const AnyDrawings& arrays, size_t count, int width,
                         int height, int bytes) {
  require(bytes == kChannels || bytes == kChannels + 1, "a picture has 3 or 4 channels");
  const std::vector<DisplayList> drawings = to_drawings(arrays, {{}, count, width, height});
  return {{without_gil([&] { return render(stream, drawings, width, height, bytes); }), true}};
}

Array<double> errors_of(const Owner& stream, const AnyDrawings& arrays, const AnyImage& given,
                        bool weighted) {
  Images targets = to_images(given);
  const std::vector<DisplayList> drawings = to_drawings(arrays, targets);
  return in_levels(without_gil([&] {
    bring_to_device(stream, {&targets, 1});
    return squared_errors(drawings, targets, weighted);
  }));
}

// Drawings, which of their commands are frozen, the targets, and the error for each command.
using PartArrays = std::tuple<AnyDrawings, Array<bool>, AnyImage, std::optional<double>>;

py::list refit_parts(const Owner& stream, const std::vector<PartArrays>& given, bool colors,
                     float sparsity, float alpha, const py::function& check) {
  std::vector<Images> stacks;
  for (const PartArrays& each : given) stacks.push_back(to_images(std::get<2>(each)));
  without_gil([&] { bring_to_device(stream, stacks); });
  std::vector<DisplayList> drawings;
  std::vector<RefitPart> parts;
  for (size_t n = 0; n < given.size(); ++n) {
    const auto& [arrays, frozen, image, error] = given[n];
    std::vector<DisplayList> its = to_drawings(arrays, stacks[n]);
    require_shape(frozen, {command_count(its)}, "frozen");
    const bool* next = frozen.data();
    for (size_t i = 0; i < its.size(); ++i) {
      parts.push_back({std::exchange(next, next + its[i].commands.size()),
                       part_of(stacks[n], i, i + 1),
                       to_goal(colors, sparsity, alpha, error, check)});
      drawings.push_back(std::move(its[i]));
    }
  }
  const std::vector<bool> kept = without_gil([&] { return refit(stream, drawings, parts); });
  py::list results;
  auto next = kept.begin();
  std::span<const DisplayList> left = drawings;
  for (const Images& stack : stacks) {
    const auto its = std::exchange(left, left.subspan(stack.count)).first(stack.count);
    const auto first = std::exchange(next, next + command_count(its));
    results.append(refitted_arrays(its, {first, next}));
  }
  return results;
}

// It keeps the host's arrays, which are all uploaded when the first step is taken.
struct HoldingBatch : Batch {
  using Batch::Batch;
  std::vector<AnyImage> held;
};

void add_images(HoldingBatch& batch, const AnyImage& given, const py::object& start) {
  const Images targets = to_images(batch.held.emplace_back(given));
  batch.add(targets, to_start(start, targets.width, targets.height));
}

// What the processor's batch gives, and the squared errors.
py::tuple saved(HoldingBatch& batch, const std::vector<std::array<double, 3>>& precisions,
                const std::vector<BasisHandle>& bases, const std::vector<AnyImage>& given) {
  std::vector<Images> references;
  std::ranges::transform(given, std::back_inserter(references), to_images);
  const MeasuredDrawings drawings =
      without_gil([&] { return batch.saved(to_precisions(batch, precisions), references); });
  return py::make_tuple(saved_arrays(drawings, bases), in_levels(drawings.squared_errors));
}

void add_proposals(HoldingBatch& batch, int basis, const Floats& proposals, int per_window) {
  const size_t each = batch.window_count() * param_count(to_basis(basis));
  require(per_window >= 0 && proposals.size() >= each * per_window,
          "proposals has the wrong shape");
  batch.propose(basis, proposals, per_window);
}

// Stream::Current for a `with`. torch exports a tensor only from the current GPU, and onnxruntime
// changes it and does not change it back.
struct CurrentScope {
  Owner stream;
  std::optional<Stream::Current> current;
};

void bind_memory(py::module_& module) {
  py::class_<CurrentScope>(module, "Current", py::module_local())
      .def(py::init([](const Owner& stream) { return new CurrentScope{stream, {}}; }))
      .def("__enter__", [](CurrentScope& scope) { scope.current.emplace(*scope.stream); })
      .def("__exit__", [](CurrentScope& scope, const py::args&) { scope.current.reset(); });
  py::class_<Stream, Owner>(module, "Stream", py::module_local())
      .def(py::init<int>(), WithoutGil())
      .def_readonly("device", &Stream::device)
      .def_readonly("name", &Stream::name)
      .def_property_readonly("handle",
                             [](const Stream& s) { return reinterpret_cast<uintptr_t>(s.handle); })
      .def("free_bytes", &Stream::free_bytes, WithoutGil())
      .def("render", render_drawings)
      .def("squared_errors", errors_of)
      .def("refit", refit_parts);
  py::class_<Floats>(module, "Floats", py::module_local())
      .def(py::init([](const Owner& stream, size_t size) { return Floats(stream, size); }))
      .def_static("upload",
                  [](const Owner& stream, const Array<float>& values) {
                    return without_gil(
                        [&] { return Floats(stream, std::span(values.data(), values.size())); });
                  })
      .def_property_readonly("address",
                             [](const Floats& f) { return reinterpret_cast<uintptr_t>(f.data()); })
      .def("download", [](const Floats& floats) {
        Array<float> out(floats.size());
        without_gil([&, to = out.mutable_data()] { floats.read({to, floats.size()}); });
        return out;
      });
}

}  // namespace
}  // namespace strokewise::gpu

PYBIND11_MODULE(_cuda, module) {
  using namespace strokewise::gpu;
  pybind11::register_local_exception<Failure>(module, "Failure");
  pybind11::register_local_exception<OutOfMemory>(module, "OutOfMemory");
  module.def("device_count", [] {
    int count = 0;
    check(cudaGetDeviceCount(&count));
    return count;
  });
  bind_memory(module);
  bind_tensors(module);
  bind_images(module);
  strokewise::bind_steps<HoldingBatch>(module)
      .def(pybind11::init<const Owner&>())
      .def("add", add_images)
      .def("saved", saved)
      .def("window_count", &Batch::window_count)
      .def("features", &Batch::features, strokewise::WithoutGil())
      .def("propose", add_proposals, strokewise::WithoutGil());
}
