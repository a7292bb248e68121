// The GPU's kernels, for Python. Where they match the processor's, so do their names and arguments.
#include "bindings/dlpack.hpp"
#include "cuda/batch.hpp"
#include "cuda/drawing.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise::gpu {
namespace {

using Owner = std::shared_ptr<Stream>;
using Floats = Buffer<float>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

template <class Work>
auto without_gil(Work work) {
  py::gil_scoped_release release;
  return work();
}

Image upload(const Owner& stream, const Array<uint8_t>& array) {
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

std::vector<Command> built_in(const CommandTable& arrays, Blend blend) {
  require(std::get<Families>(arrays).empty(), "users' bases have no GPU kernels");
  return to_commands(arrays, blend);
}

Image render_commands(const Owner& stream, const CommandTable& arrays,
                      const std::optional<Levels>& background, bool adds, double width,
                      double height, int out_width, int out_height) {
  const Blend blend = to_blend(adds);
  const std::vector<Command> commands = built_in(arrays, blend);
  const Grid grid = make_grid(out_width, out_height, width, height);
  const Paint ground = to_ground(background, false, blend).paint;
  return without_gil([&] { return render(stream, commands, ground, blend, grid); });
}

// Commands, which are frozen, the drawing's size, the target, and the error for each command.
using Part = std::tuple<CommandTable, Array<bool>, double, double, Image, std::optional<double>>;

std::vector<py::tuple> refit_parts(const Owner& stream, const std::vector<Part>& parts,
                                   const std::optional<Levels>& background, bool adds, bool colors,
                                   float sparsity, float alpha, const py::function& check) {
  const Blend blend = to_blend(adds);
  const Ground ground = to_ground(background, false, blend);
  const RefitGoal goal = to_goal(colors, sparsity, alpha, std::nullopt, check);
  std::vector<py::tuple> results;
  std::vector<double> errors;
  Batch batch(stream, {});
  for (const Part& part : parts) {
    const auto& [arrays, frozen, width, height, image, error] = part;
    const Image& target = image;
    const Grid grid = make_grid(target.width, target.height, width, height);
    std::vector<Command> commands = built_in(arrays, blend);
    require_shape(frozen, {std::ssize(commands)}, "frozen");
    const bool* flags = frozen.data();
    if (adds) {
      const auto kept =
          without_gil([&] { return refit_add(commands, flags, ground.paint, target, grid, goal); });
      results.push_back(to_paints(commands, kept, blend));
      continue;
    }
    Surroundings all = Surroundings::none(grid);
    for (size_t k = 0; k < commands.size(); ++k) all.entries.push_back({commands[k], flags[k]});
    without_gil([&] { batch.add(target, grid, ground, 0, 1, INFINITY, all); });
    errors.push_back(to_goal(colors, sparsity, alpha, error, check).error_per_command);
  }
  if (adds) return results;
  without_gil([&] { batch.refit(goal, errors); });
  for (size_t i = 0; i < parts.size(); ++i) {
    std::vector<Command> commands;
    std::vector<bool> kept;
    for (const Layer& layer : without_gil([&] { return batch.layers(i); })) {
      commands.push_back(layer.command);
      kept.push_back(layer.gain > 0);
    }
    results.push_back(to_paints(commands, kept, blend));
  }
  return results;
}

const Counts& checked(const Batch& batch, const Counts& counts) {
  require(counts.size() == batch.size(), "each image needs one value");
  return counts;
}

void add_image(Batch& batch, const Image& target, double width, double height,
               const std::optional<Levels>& background, bool fit_background, uint64_t seed,
               float spacing, double pixels, const std::optional<SurroundingArrays>& arrays) {
  const Blend blend = batch.rules.blend;
  if (arrays) built_in(std::get<0>(*arrays), blend);
  const Grid grid = make_grid(target.width, target.height, width, height);
  const Surroundings surroundings = to_surroundings(arrays, grid, blend);
  const Ground ground = to_ground(background, fit_background, blend);
  without_gil([&] { batch.add(target, grid, ground, seed, spacing, pixels, surroundings); });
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
      .def("upload", upload)
      .def("from_dlpack",
           [](const Owner& stream, const py::capsule& capsule) {
             const Tensor tensor = to_tensor(capsule, stream->device);
             return without_gil([&] { return from_tensor(stream, tensor); });
           })
      .def("render", render_commands)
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
      .def(
          "squared_error",
          [](const Image& picture, const Image& target, bool weighted) {
            require(picture.bytes == 4 && picture.width == target.width &&
                        picture.height == target.height,
                    "picture has the wrong shape");
            return squared_error(picture, target, weighted) / (2. * 255);
          },
          WithoutGil());
}

void bind_batch(py::module_& module) {
  py::class_<Batch>(module, "Batch", py::module_local())
      .def(py::init([](const Owner& stream, bool adds, float alpha) {
        return Batch(stream, {to_blend(adds), alpha});
      }))
      .def("add", add_image, "target"_a, "width"_a, "height"_a, "background"_a, "fit_background"_a,
           "seed"_a, "spacing"_a, "pixels"_a, "surroundings"_a)
      .def("resize", &Batch::resize, WithoutGil())
      .def("interleave", &Batch::interleave, WithoutGil())
      .def(
          "pick_windows",
          [](Batch& batch, const Counts& counts, float per_command, int least) {
            require(per_command >= 0 && least >= 0, "a count of windows is negative");
            batch.pick_windows(checked(batch, counts), per_command, least);
            return batch.window_count();
          },
          WithoutGil())
      .def("window_count", &Batch::window_count)
      .def(
          "features",
          [](Batch& batch, size_t run) { return batch.features(std::max<size_t>(run, 1)); },
          WithoutGil())
      .def(
          "propose",
          [](Batch& batch, int basis, const Floats& proposals, int per_window) {
            const size_t each = batch.window_count() * param_count(basis_of(basis, {}));
            require(per_window >= 0 && proposals.size() >= each * per_window,
                    "proposals has the wrong shape");
            batch.propose(basis, proposals, per_window);
          },
          WithoutGil())
      .def(
          "place",
          [](Batch& batch, const Counts& counts, int trials, float step) {
            batch.place(checked(batch, counts), {trials, step});
          },
          WithoutGil())
      .def(
          "sweep",
          [](Batch& batch, int trials, float step, float temperature) {
            batch.sweep({trials, step, temperature});
          },
          WithoutGil())
      .def(
          "prune", [](Batch& batch, const Counts& counts) { batch.prune(checked(batch, counts)); },
          WithoutGil())
      .def("commands", [](Batch& batch, size_t image) {
        const std::vector<Layer> layers = without_gil([&] { return batch.layers(image); });
        return to_result({layers.begin(), layers.end()}, batch.ground(image), batch.rules.blend);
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
  bind_batch(module);
}
