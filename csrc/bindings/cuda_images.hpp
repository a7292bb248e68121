// Images on the GPU, for Python: tensors that come in, targets, and renders that go out.
#pragma once

#include "bindings/dlpack.hpp"
#include "bindings/drawings.hpp"

namespace strokewise::gpu {

using Owner = std::shared_ptr<Stream>;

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

inline Array<uint8_t> download(const Image& image) {
  Array<uint8_t> out(image.shape());
  without_gil([&, to = out.mutable_data()] {
    image.stream->copy(to, image.first.data, image.nbytes(), cudaMemcpyDeviceToHost);
  });
  return out;
}

// The first and the end of those that an index or a slice takes.
inline std::pair<size_t, size_t> range_of(const std::variant<size_t, py::slice>& rows,
                                          size_t count) {
  size_t first = 0, end = 0, step = 1, length = 0;
  if (rows.index() == 0) {
    end = (first = std::get<0>(rows)) + 1;
  } else if (!std::get<1>(rows).compute(count, &first, &end, &step, &length)) {
    throw py::error_already_set();
  }
  require(step == 1 && first < end && end <= count, "the slice is empty or has steps");
  return {first, end};
}

inline Images part_of(Images images, size_t first, size_t end) {
  images.first = images[first];
  images.count = end - first;
  return images;
}

using AnyImage = std::variant<Image*, Array<uint8_t>>;

// Those on the host are not copied, so `given` must outlive the result.
inline Images to_images(const AnyImage& given) {
  if (given.index() == 1) return Images(to_stack(std::get<1>(given), "image"));
  require(std::get<0>(given) != nullptr, "an image is missing");
  return *std::get<0>(given);
}

inline void bind_tensors(py::module_& module) {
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

inline void bind_images(py::module_& module) {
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

}  // namespace strokewise::gpu
