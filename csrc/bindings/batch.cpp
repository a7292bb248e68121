// Fitting, for Python. Each call on a batch does one step for all its images, without the GIL.
#include "bindings/arrays.hpp"
#include "optimise/fitter.hpp"
#include "propose/features.hpp"

namespace strokewise {
namespace {

class Batch {
 public:
  Batch(Families families, bool adds, float alpha)
      : families_(std::move(families)), rules_{to_blend(adds), alpha} {
    require(alpha >= 0 && alpha <= 1, "alpha is out of range");
  }

  void add(const Array<uint8_t>& target, double width, double height,
           const std::optional<Levels>& background, bool fit_background, uint64_t seed,
           float spacing, double pixels, const std::optional<SurroundingArrays>& arrays,
           const std::variant<int, std::vector<Levels>>& palette) {
    const Pixels bytes = to_pixels(target, "target");
    const Grid grid = make_grid(target.shape(1), target.shape(0), width, height);
    require(!arrays || std::get<Families>(std::get<0>(*arrays)) == families_,
            "a tile needs its batch's families");
    const Surroundings surroundings = to_surroundings(arrays, grid, rules_.blend);
    FitSettings settings{
        rules_, to_ground(background, fit_background, rules_.blend), seed, spacing, {}, 0};
    if (const int* count = std::get_if<int>(&palette)) {
      settings.colors_to_pick = *count;
    } else {
      for (const Levels& levels : std::get<1>(palette)) {
        settings.palette.push_back(std::bit_cast<Color>(to_background(levels)->color));
      }
    }
    require(std::max<size_t>(settings.colors_to_pick, settings.palette.size()) <= kMostColors,
            "the palette is too large");
    py::gil_scoped_release release;
    fitters_.push_back(std::make_unique<Fitter>(bytes, grid, settings, pixels, surroundings));
  }

  void round_to(float lattice, float color_step) {
    for_each([&](Fitter& fitter) { fitter.round_to(lattice, color_step); });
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

  size_t pick_windows(const Counts& counts, float per_command, int least) {
    require(per_command >= 0 && least >= 0, "a count of windows is negative");
    for_each(counts, [&](Fitter& fitter, size_t count) {
      fitter.pick_windows(windows_wanted(fitter.painting().count(), count, per_command, least));
    });
    return window_count();
  }

  Array<float> features() {
    return window_planes(kFeaturePlanes, [](const auto& table, const Window& window, float* out) {
      float moments[kMomentPlanes * kWindowSize];
      read_window(table, window, moments);
      window_features<F8>(moments, out);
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

  void place(const Counts& counts, int trials, float step) {
    for_each(counts, [&](Fitter& fitter, size_t count) { fitter.place(count, {trials, step}); });
  }

  void sweep(int trials, float step, float temperature) {
    for_each([&](Fitter& fitter) { fitter.sweep({trials, step, temperature}); });
  }

  void prune(const Counts& counts) {
    for_each(counts, [&](Fitter& fitter, size_t count) { fitter.prune(count); });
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

  py::tuple commands(size_t image) {
    const Painting& painting = fitters_.at(image)->painting();
    return to_result(painting.entries(), painting.ground, rules_.blend);
  }

  std::vector<Levels> palette(size_t image) {
    const Palette* palette = fitters_.at(image)->painting().rules.palette;
    std::vector<Levels> colors(palette ? palette->size : 0);
    for (size_t k = 0; k < colors.size(); ++k) {
      std::ranges::transform(color_of(*palette, k).channel, colors[k].begin(), to_level);
    }
    return colors;
  }

 private:
  template <class Value, class Action>
  void for_each(const std::vector<Value>& values, Action action) {
    require(values.size() == fitters_.size(), "each image needs one value");
    auto next = values.begin();
    for_each([&](Fitter& fitter) { action(fitter, *next++); });
  }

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
        read(fitter.painting().view(), window, to);
        to += planes * kWindowSize;
      }
    });
    return out;
  }

  const Families families_;
  const Rules rules_;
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
      .def(py::init<Families, bool, float>(), "families"_a = py::list(), "adds"_a = false,
           "alpha"_a = 0)
      .def("add", &Batch::add, "target"_a, "width"_a, "height"_a, "background"_a = py::none(),
           "fit_background"_a = true, "seed"_a = 0, "spacing"_a = 10, "pixels"_a = INFINITY,
           "surroundings"_a = py::none(), "palette"_a = 0)
      .def("round_to", &Batch::round_to)
      .def("palette", &Batch::palette)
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
