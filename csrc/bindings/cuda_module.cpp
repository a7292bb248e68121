// The GPU's kernels, for Python. Where they match the processor's, so do their names and arguments.
#include "bindings/batch.hpp"
#include "bindings/dlpack.hpp"
#include "cuda/batch.hpp"
#include "cuda/drawing.hpp"

namespace strokewise::gpu {
namespace {

using Owner = std::shared_ptr<Stream>;
using Floats = Buffer<float>;

Image upload(const SharedStream& stream, const Array<uint8_t>& array) {
  const Pixels pixels = to_pixels(array, "image");
  const Grid grid = make_grid(array.shape(1), array.shape(0), 1, 1);
  return without_gil([&] {
    const Image image(stream, grid.width, grid.height, pixels.bytes);
    image.data.write({pixels.data, image.data.size()});
    return image;
  });
}

template <class T>
Array<T> download(const Buffer<T>& buffer, std::vector<py::ssize_t> shape) {
  Array<T> out(shape);
  const std::span<T> values(out.mutable_data(), buffer.size());
  without_gil([&] { buffer.read(values); });
  return out;
}

using AnyImage = std::variant<Image*, Array<uint8_t>>;

Image on_device(const SharedStream& stream, const AnyImage& image) {
  if (image.index() == 1) return upload(stream, std::get<1>(image));
  require(std::get<0>(image) != nullptr, "an image is missing");
  return *std::get<0>(image);
}

Image render_drawing(const Owner& stream, const DrawingArrays& arrays, int width, int height) {
  const DisplayList drawing = to_drawing(arrays, width, height);
  return without_gil([&] { return render(stream, drawing); });
}

double image_error(const Image& picture, const AnyImage& wanted, bool weighted) {
  const Image target = on_device(picture.stream, wanted);
  require(picture.bytes == 4 && picture.width == target.width && picture.height == target.height,
          "picture has the wrong shape");
  return without_gil([&] { return squared_error(picture, target, weighted); }) / (2. * 255);
}

// A drawing, which of its commands are frozen, the target, and the error for each command.
using PartArrays = std::tuple<DrawingArrays, Array<bool>, AnyImage, std::optional<double>>;

py::list refit_parts(const Owner& stream, const std::vector<PartArrays>& given, bool colors,
                     float sparsity, float alpha, const py::function& check) {
  std::vector<RefitPart> parts;
  for (const auto& [arrays, frozen, image, error] : given) {
    const Image target = on_device(stream, image);
    parts.push_back({to_drawing(arrays, target.width, target.height), frozen.data(), target,
                     to_goal(colors, sparsity, alpha, error, check)});
    require_shape(frozen, {std::ssize(parts.back().drawing.commands)}, "frozen");
  }
  py::list results;
  for (const std::vector<bool>& kept : without_gil([&] { return refit(parts); })) {
    const DisplayList& drawing = parts[results.size()].drawing;
    results.append(py::make_tuple(paint_arrays(drawing.commands, drawing.blend), to_array(kept)));
  }
  return results;
}

void add_image(Batch& batch, const AnyImage& image, const py::object& start) {
  const Image target = on_device(batch.stream, image);
  const FitStart converted = to_start(start, target.width, target.height);
  without_gil([&] { batch.add(target, converted); });
}

void add_proposals(Batch& batch, int basis, const Floats& proposals, int per_window) {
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
      .def("from_dlpack",
           [](const Owner& stream, const py::capsule& capsule) {
             const Tensor tensor = to_tensor(capsule, stream->device);
             return without_gil([&] { return from_tensor(stream, tensor); });
           })
      .def("render", render_drawing)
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
      .def("download",
           [](const Floats& f) { return download(f, {static_cast<py::ssize_t>(f.size())}); });
  py::class_<Image>(module, "Image", py::module_local())
      .def_property_readonly("shape",
                             [](const Image& i) { return std::tuple(i.height, i.width, i.bytes); })
      .def_property_readonly("nbytes", [](const Image& i) { return i.data.size(); })
      .def("__array__",
           [](const Image& i, const py::args&, const py::kwargs&) {
             return download(i.data, {i.height, i.width, i.bytes});
           })
      .def("__getitem__",
           [](const Image& image, const std::pair<py::slice, py::slice>& parts) {
             py::ssize_t x0, y0, x1, y1, across, down, count;
             const bool valid = parts.first.compute(image.height, &y0, &y1, &down, &count) &&
                                parts.second.compute(image.width, &x0, &x1, &across, &count);
             require(valid && across == 1 && down == 1 && x0 < x1 && y0 < y1,
                     "the crop is empty or has steps");
             return crop(image, {int(x0), int(y0), int(x1), int(y1)});
           })
      .def("flattened", flattened)
      .def("shrink",
           [](const Image& image, int width, int height) {
             make_grid(width, height, 1, 1);
             return shrink(image, width, height);
           })
      .def(
          "with_weights",
          [](const Image& image, const Array<uint8_t>& weights) {
            require_shape(weights, {image.height, image.width}, "weights");
            return without_gil([&] { return with_weights(image, {weights.data(), image.area()}); });
          })
      .def("squared_error", image_error);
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
  strokewise::bind_steps<Batch>(module)
      .def(pybind11::init<const Owner&>())
      .def("add", add_image)
      .def("window_count", &Batch::window_count)
      .def("features", &Batch::features, strokewise::WithoutGil())
      .def("propose", add_proposals, strokewise::WithoutGil());
}
