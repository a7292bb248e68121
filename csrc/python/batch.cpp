// Fitting, for Python. Each call on a batch does one step for all its images, without the GIL.
#include "../fitter.hpp"
#include "arrays.hpp"

namespace strokewise {
namespace {

using Corners4 = std::array<float, 4>;
// Commands, their orders, which are frozen, the core and the allowed box.
using SurroundingArrays = std::tuple<CommandTable, Array<double>, Array<bool>, Corners4, Corners4>;

Surroundings to_surroundings(const SurroundingArrays& arrays, Blend blend) {
  const auto& [table, orders, frozen, core, allowed] = arrays;
  const std::vector<Command> commands = to_commands(table, blend);
  require_shape(orders, {static_cast<py::ssize_t>(commands.size())}, "orders");
  require_shape(frozen, {orders.size()}, "frozen");
  Surroundings out{{}, std::bit_cast<Box>(core), std::bit_cast<Box>(allowed)};
  for (size_t k = 0; k < commands.size(); ++k) {
    require(std::isfinite(orders.data()[k]), "an order is not finite");
    out.entries.push_back({commands[k], frozen.data()[k], orders.data()[k]});
  }
  return out;
}

class Batch {
 public:
  explicit Batch(Families families) : families_(std::move(families)) {}

  void add(const Array<uint8_t>& target, double width, double height, Blend blend,
           const std::optional<Levels>& background, uint64_t seed, float spacing, double pixels,
           const std::optional<SurroundingArrays>& arrays) {
    require_shape(target, {-1, -1, kChannels}, "target");
    require(!arrays || background, "a tile needs its background");
    const Grid grid = make_grid(target.shape(1), target.shape(0), width, height);
    std::optional<Surroundings> surroundings;
    require(!arrays || std::get<Families>(std::get<0>(*arrays)) == families_,
            "a tile needs its batch's families");
    if (arrays) surroundings = to_surroundings(*arrays, blend);
    const FitSettings settings{blend, to_background(background), seed, spacing};
    py::gil_scoped_release release;
    fitters_.push_back(
        std::make_unique<Fitter>(target.data(), grid, settings, pixels, surroundings));
  }

  void interleave(double from, double to) {
    require(std::isfinite(to - from), "an order is not finite");
    for_each([&](Fitter& fitter) { fitter.interleave(from, to); });
  }

  // Frees the images' memory now, and without the GIL.
  void clear() {
    py::gil_scoped_release release;
    fitters_.clear();
  }

  void resize(double pixels) {
    for_each([&](Fitter& fitter) { fitter.resize(pixels); });
  }

  // Picks `per_command` windows for each command that an image lacks of `count`.
  size_t pick_windows(size_t count, float per_command, int least) {
    require(per_command >= 0 && least >= 0, "a count of windows is negative");
    py::gil_scoped_release release;
    for (auto& fitter : fitters_) {
      const size_t have = fitter->painting().count();
      const float wanted = have < count ? max(per_command * (count - have), least) : 0;
      fitter->pick_windows(static_cast<int>(min(wanted, kMostPixels)));
    }
    return window_count();
  }

  Array<float> features() {
    return window_planes(kFeaturePlanes, [](const auto& table, const Window& window, float* out) {
      float moments[kMomentPlanes * kWindowSize];
      read_window(table, window, moments);
      window_features(moments, out);
    });
  }

  // The trainer's view of each window, or with `wide` of twice as much around it.
  Array<float> moments(bool wide) {
    return window_planes(kMomentPlanes, [=](const auto& table, const Window& w, float* out) {
      const int half = kWindowCells / 2 * w.cell;
      read_window(table, wide ? Window{w.x - half, w.y - half, 2 * w.cell} : w, out);
    });
  }

  void propose(int number, const Array<float>& proposals) {
    const Shape basis = basis_of(number, families_);
    const int params = param_count(basis);
    require_shape(proposals, {window_count(), -1, params}, "proposals");
    const int per_window = proposals.shape(1);
    const float* next = proposals.data();
    for_each([&](Fitter& fitter) {
      fitter.propose(basis, next, per_window);
      next += fitter.windows().size() * per_window * params;
    });
  }

  void propose_random(int number, const Sampler& sampler, int per_window, int keep) {
    const Shape basis = basis_of(number, families_);
    require(keep > 0, "keep must be positive");
    for_each([&](Fitter& fitter) { fitter.propose_random(basis, sampler, per_window, keep); });
  }

  void accept(int number, const Array<float>& proposals, const Array<float>& alphas, size_t first,
              size_t stride, size_t count) {
    const Shape basis = basis_of(number, families_);
    const int params = param_count(basis);
    require_shape(proposals, {window_count(), -1, params}, "proposals");
    require_shape(alphas, {window_count(), proposals.shape(1)}, "alphas");
    require(first < stride, "first must be less than stride");
    const int per_window = proposals.shape(1);
    size_t done = 0;
    for_each([&](Fitter& fitter) {
      fitter.accept(basis, proposals.data() + done * params, alphas.data() + done, per_window,
                    first, stride, count);
      done += fitter.windows().size() * per_window;
    });
  }

  void place(size_t count, int trials, float step) {
    for_each([&](Fitter& fitter) { fitter.place(count, {trials, step}); });
  }

  void sweep(int trials, float step, float temperature) {
    for_each([&](Fitter& fitter) { fitter.sweep({trials, step, temperature}); });
  }

  void prune(size_t count) {
    for_each([&](Fitter& fitter) { fitter.prune(count); });
  }

  // The table's gain, colour and alpha for shapes on top of one image's canvas.
  Array<float> score(size_t image, int basis, const Array<float>& params) {
    Painting& painting = fitters_.at(image)->painting();
    const std::vector<Shape> shapes = to_shapes(basis_of(basis, families_), params);
    Array<float> out({static_cast<int>(shapes.size()), kChannels + 2});
    float* to = out.mutable_data();
    for (const Shape& shape : shapes) {
      const Solution best = painting.score(shape);
      *to++ = best.gain * 255 * 255;
      for (const float value : best.paint.color) *to++ = to_level(value);
      *to++ = best.paint.alpha;
    }
    return out;
  }

  // The commands that are not frozen, their orders, and the background.
  py::tuple commands(size_t image) {
    const Painting& painting = fitters_.at(image)->painting();
    std::vector<Command> commands;
    std::vector<double> orders;
    double order = 0;
    for (const Entry& entry : painting.entries()) {
      order = std::isnan(entry.order) ? order + 1e-6 : entry.order;
      if (entry.frozen) continue;
      commands.push_back(entry.command);
      orders.push_back(order);
    }
    Levels background;
    std::ranges::transform(painting.background.color, background.begin(), to_level);
    return py::make_tuple(to_arrays(commands, painting.blend),
                          Array<double>(orders.size(), orders.data()), background);
  }

 private:
  template <class Action>
  void for_each(Action action) {
    py::gil_scoped_release release;
    for (auto& fitter : fitters_) action(*fitter);
  }

  py::ssize_t window_count() const {
    py::ssize_t count = 0;
    for (const auto& fitter : fitters_) count += fitter->windows().size();
    return count;
  }

  template <class Read>
  Array<float> window_planes(int planes, Read read) {
    Array<float> out({static_cast<int>(window_count()), planes, kWindowCells, kWindowCells});
    float* to = out.mutable_data();
    for_each([&](Fitter& fitter) {
      for (const Window& window : fitter.windows()) {
        read(fitter.painting().table(), window, to);
        to += planes * kWindowSize;
      }
    });
    return out;
  }

  const Families families_;
  std::vector<std::unique_ptr<Fitter>> fitters_;
};

Array<float> sample_params(const Sampler& sampler, int basis, int count, uint64_t seed) {
  Array<float> out({count, param_count(basis_of(basis, {}))});
  float* to = out.mutable_data();
  Random random(seed);
  Bases::visit(basis, [&]<class Basis>(Basis) {
    for (int i = 0; i < count; ++i) {
      to = std::copy_n(sample<Basis>(sampler, random).values, kParamCount<Basis>, to);
    }
  });
  return out;
}

}  // namespace

// The classes are local, since the portable and AVX2 modules are loaded side by side.
void bind_fitter(py::module_& module) {
  py::class_<Sampler>(module, "Sampler", py::module_local())
      .def(py::init<float, float, float, float>(), py::arg("spread"), py::arg("smallest"),
           py::arg("largest"), py::arg("thinnest"))
      .def("sample", sample_params);
  py::class_<Batch>(module, "Batch", py::module_local())
      .def(py::init<Families>(), py::arg("families") = py::list())
      .def("add", &Batch::add)
      .def("interleave", &Batch::interleave)
      .def("clear", &Batch::clear)
      .def("resize", &Batch::resize)
      .def("pick_windows", &Batch::pick_windows)
      .def("features", &Batch::features)
      .def("moments", &Batch::moments)
      .def("propose", &Batch::propose)
      .def("propose_random", &Batch::propose_random)
      .def("accept", &Batch::accept)
      .def("place", &Batch::place)
      .def("sweep", &Batch::sweep)
      .def("prune", &Batch::prune)
      .def("score", &Batch::score)
      .def("commands", &Batch::commands);
}

}  // namespace strokewise
