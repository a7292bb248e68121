// The processor's batch of fits, and the proposals that the trainer draws.
#include "optimise/batch.hpp"

#include "bindings/batch.hpp"

namespace strokewise {
namespace {

void add_images(Batch& batch, const Array<uint8_t>& targets, const py::object& start) {
  const Stack stack = to_stack(targets, "target");
  const FitStart converted = to_start(start, stack.width, stack.height);
  without_gil([&] {
    for (size_t i = 0; i < stack.count; ++i) batch.add(stack[i], converted);
  });
}

py::tuple saved(const Batch& batch, const std::vector<std::array<double, 3>>& precisions,
                const std::vector<BasisHandle>& bases) {
  return saved_arrays(without_gil([&] { return batch.saved(to_precisions(batch, precisions)); }),
                      bases);
}

template <class Read>
Array<float> window_planes(Batch& batch, int planes, Read read) {
  Array<float> out({static_cast<int>(batch.window_count()), planes, kWindowCells, kWindowCells});
  without_gil([&, to = out.mutable_data()] { read(to); });
  return out;
}

Shape checked_basis(const Batch& batch, const BasisHandle& handle, const Array<float>& proposals) {
  const Shape basis = to_basis(handle);
  const py::ssize_t windows = batch.window_count();
  require_shape(proposals, {windows, -1, proposal_width(basis)}, "proposals");
  return basis;
}

void propose(Batch& batch, const BasisHandle& handle, const Array<float>& proposals) {
  const Shape basis = checked_basis(batch, handle, proposals);
  without_gil([&] { batch.propose(basis, proposals.data(), proposals.shape(1)); });
}

void propose_random(Batch& batch, const BasisHandle& basis, const Sampler& sampler, int per_window,
                    int keep) {
  require(keep > 0, "keep must be positive");
  without_gil([&] { batch.propose_random(to_basis(basis), sampler, per_window, keep); });
}

void accept(Batch& batch, const BasisHandle& handle, const Array<float>& proposals,
            const Array<float>& alphas, size_t first, size_t stride, size_t count) {
  const Shape basis = checked_basis(batch, handle, proposals);
  require_shape(alphas, {proposals.shape(0), proposals.shape(1)}, "alphas");
  require(first < stride, "first must be less than stride");
  without_gil([&] {
    batch.accept(basis, proposals.data(), alphas.data(), alphas.shape(1), first, stride, count);
  });
}

std::vector<Shape> read_proposals(const BasisHandle& handle, const Array<float>& rows) {
  const Shape basis = to_basis(handle);
  require_shape(rows, {-1, proposal_width(basis)}, "params");
  std::vector<Shape> shapes;
  for (py::ssize_t i = 0; i < rows.shape(0); ++i)
    shapes.push_back(read_proposal(basis, rows.data(i)));
  return shapes;
}

// The table's gain, colour and alpha for shapes on top of one image's canvas.
Array<float> score(Batch& batch, size_t image, const BasisHandle& basis,
                   const Array<float>& params) {
  const std::vector<Shape> shapes = read_proposals(basis, params);
  Array<float> out({static_cast<int>(shapes.size()), kChannels + 2});
  float* to = out.mutable_data();
  for (const Shape& shape : shapes) {
    const Solution best = batch.fitters.at(image).painting().score(shape);
    *to++ = best.gain * 255 * 255;
    for (const float value : best.paint.color) *to++ = to_level(value);
    *to++ = best.paint.alpha;
  }
  return out;
}

Array<float> coverage_masks(const BasisHandle& basis, const Array<float>& params, int width,
                            int height) {
  const Grid grid = make_grid(width, height, width, height);
  const std::vector<Shape> shapes = read_proposals(basis, params);
  Array<float> masks({static_cast<int>(shapes.size()), height, width});
  without_gil([&, to = masks.mutable_data()] { draw_masks(shapes, grid, to); });
  return masks;
}

Array<float> sample_params(const Sampler& sampler, int number, int count, uint64_t seed) {
  const Shape basis = to_basis(number);
  Array<float> out({count, param_count(basis)});
  Random random(seed);
  for (int i = 0; i < count; ++i)
    std::copy_n(sample(basis, sampler, random).params.values, out.shape(1), out.mutable_data(i));
  return out;
}

}  // namespace

void bind_batch(py::module_& module) {
  const auto features = [](Batch& batch) {
    return window_planes(batch, kFeaturePlanes, [&](float* out) { batch.features(out); });
  };
  const auto moments = [](Batch& batch, bool wide) {
    return window_planes(batch, kMomentPlanes, [&](float* out) { batch.moments(wide, out); });
  };
  using KeepsBasis = py::keep_alive<1, 2>;  // Shapes point to a user's basis.
  module.def("coverage", coverage_masks);
  py::class_<Sampler>(module, "Sampler", py::module_local())
      .def(py::init<float, float, float, float>())
      .def("sample", sample_params);
  bind_steps<Batch>(module)
      .def(py::init())
      .def("add", add_images, py::keep_alive<1, 3>())
      .def("saved", saved)
      .def("round_to", &Batch::round_to, WithoutGil())
      .def("features", features)
      .def("moments", moments)
      .def("propose", propose, KeepsBasis())
      .def("propose_random", propose_random, KeepsBasis())
      .def("accept", accept, KeepsBasis())
      .def("score", score);
}

}  // namespace strokewise
