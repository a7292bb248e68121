// The GPU's kernels, for Python. Where they match the processor's, so do their names and arguments.
#include "bindings/batch.hpp"
#include "bindings/dlpack.hpp"
#include "cuda/batch.hpp"
#include "cuda/drawing.hpp"

namespace strokewise::gpu {
namespace {

using Owner = std::shared_ptr<Stream>;
using Floats = Buffer<float>;

// One image, or a stack.
struct Image : Images {
  bool is_stack;

  std::vector<py::ssize_t> shape() const {
    const std::vector<py::ssize_t> all{static_cast<py::ssize_t>(count), height, width, first.bytes};
    return {all.begin() + !is_stack, all.end()};
  }
  Image like(const Images& other) const { return {other, is_stack}; }
};

// A render. Unlike an Image, it is for users.
struct Pictures {
  Image image;
};

Array<uint8_t> download(const Image& image) {
  Array<uint8_t> out(image.shape());
  without_gil([&, to = out.mutable_data()] {
    image.stream->copy(to, image.first.data, image.nbytes(), cudaMemcpyDeviceToHost);
  });
  return out;
}

// The first and the end of those that an index or a slice takes.
std::pair<size_t, size_t> range_of(const std::variant<size_t, py::slice>& rows, size_t count) {
  size_t first = 0, end = 0, step = 1, length = 0;
  if (rows.index() == 0) {
    end = (first = std::get<0>(rows)) + 1;
  } else if (!std::get<1>(rows).compute(count, &first, &end, &step, &length)) {
    throw py::error_already_set();
  }
  require(step == 1 && first < end && end <= count, "the slice is empty or has steps");
  return {first, end};
}

Images part_of(Images images, size_t first, size_t end) {
  images.first = images[first];
  images.count = end - first;
  return images;
}

using AnyImage = std::variant<Image*, Array<uint8_t>>;

// Those on the host are not copied, so `given` must outlive the result.
Images to_images(const AnyImage& given) {
  if (given.index() == 1) return Images(to_stack(std::get<1>(given), "image"));
  require(std::get<0>(given) != nullptr, "an image is missing");
  return *std::get<0>(given);
}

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

void bind_tensors(py::module_& module) {
  const auto read = [](const Imported& given, const Owner& stream) {
    const Tensor& tensor = given.checked();
    py::list groups;
    for (const Alike& alike : without_gil([&] { return from_tensor(stream, tensor); }))
      groups.append(py::make_tuple(to_array(alike.places), Image{alike.images, given.is_stack}));
    return groups;
  };
  py::class_<Imported>(module, "Tensor", py::module_local())
      .def(py::init<const py::capsule&, int, bool, bool>())
      .def("__dlpack_device__", [](const Imported& i) { return std::pair(kDlpackCuda, i.device); })
      .def_property_readonly(
          "shape",
          [](const Imported& i) {
            const Tensor& t = i.tensor;
            return i.is_stack ? py::tuple(py::make_tuple(t.count, t.height, t.width, t.channels))
                              : py::tuple(py::make_tuple(t.height, t.width, t.channels));
          })
      .def("__getitem__",
           [](Imported part, const py::slice& rows) {
             const auto [first, end] = range_of(rows, part.tensor.count);
             part.tensor.first += first;
             part.tensor.count = end - first;
             return part;
           })
      .def("read", read);

  const auto export_to = [](const Pictures& pictures, const py::object&, const py::object&,
                            const std::optional<std::pair<int, int>>& device,
                            std::optional<bool> copy) -> py::object {
    const Image& image = pictures.image;
    if (device && device->first == kDlpackHost && copy != false)
      return download(image).attr("__dlpack__")();
    if (device && *device != std::pair(kDlpackCuda, image.stream->device))
      throw py::buffer_error("it is on another device");
    return to_capsule(copy == true ? crop(image, {0, 0, image.width, image.height})
                                   : Images(image));
  };
  py::class_<Pictures>(module, "Pictures", py::module_local())
      .def("__dlpack__", export_to, py::kw_only(), "stream"_a = py::none(),
           "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none())
      .def("__dlpack_device__",
           [](const Pictures& p) { return std::pair(kDlpackCuda, p.image.stream->device); })
      .def("__array__",
           [](const Pictures& p, const py::args&, const py::kwargs&) { return download(p.image); })
      .def_property_readonly(
          "shape", [](const Pictures& p) { return py::tuple(py::cast(p.image.shape())); });
}

void bind_images(py::module_& module) {
  py::class_<Image>(module, "Image", py::module_local())
      .def_property_readonly("shape", [](const Image& i) { return py::tuple(py::cast(i.shape())); })
      .def_property_readonly("nbytes", [](const Image& i) { return i.nbytes(); })
      .def("__array__",
           [](const Image& i, const py::args&, const py::kwargs&) { return download(i); })
      .def("__getitem__",
           [](const Image& stack, const std::variant<size_t, py::slice>& rows) {
             require(stack.is_stack, "it is not a stack");
             const auto [first, end] = range_of(rows, stack.count);
             return Image{part_of(stack, first, end), rows.index() == 1};
           })
      .def("__getitem__",
           [](const Image& image, const std::pair<py::slice, py::slice>& parts) {
             const auto [y0, y1] = range_of(parts.first, image.height);
             const auto [x0, x1] = range_of(parts.second, image.width);
             return image.like(crop(image, {int(x0), int(y0), int(x1), int(y1)}));
           })
      .def("flattened", [](const Image& image,
                           const Levels& matte) { return image.like(flattened(image, matte)); })
      .def("shrink",
           [](const Image& image, int width, int height) {
             make_grid(width, height, 1, 1);
             return image.like(shrink(image, width, height));
           })
      .def("with_weights", [](const Image& image, const Array<uint8_t>& weights) {
        require_shape(weights, {image.height, image.width}, "weights");
        return image.like(
            without_gil([&] { return with_weights(image, {weights.data(), image.area()}); }));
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
