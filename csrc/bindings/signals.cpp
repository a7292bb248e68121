// Signals, for Python. A batch holds signals of one length.
#include "bindings/waves.hpp"
#include "signals/anchors.hpp"
#include "signals/fitter.hpp"

namespace strokewise {
namespace {

// A term is a row of its basis, scale, shift and amplitude.
constexpr int kTermRow = 4;

class SignalBatch {
 public:
  SignalBatch(const Array<float>& signals, uint64_t seed, const SampleArrays& own,
              const std::vector<std::vector<int>>& alternatives)
      : waves_(to_waves(own)) {
    waves_.alternatives = alternatives;
    waves_.alternatives.resize(Waves::kCount + own.size());
    for (const auto& others : alternatives) {
      for (const int other : others) checked_term(waves_, other, 1, 0);
    }
    require_shape(signals, {-1, -1}, "signals");
    length_ = signals.shape(1);
    require(length_ > 0 && length_ <= 4 * kLongestSide, "the signals are empty or too long");
    py::gil_scoped_release release;
    for (py::ssize_t i = 0; i < signals.shape(0); ++i) {
      fitters_.emplace_back(std::span(signals.data() + i * length_, length_), seed);
    }
  }

  Array<float> centred_residuals(py::ssize_t size) {
    require(size >= length_, "size is less than the length");
    Array<float> out({count(), size});
    float* to = out.mutable_data();
    for_each([&](SignalFitter& fitter) {
      fitter.centred_residual({std::exchange(to, to + size), static_cast<size_t>(size)});
    });
    return out;
  }

  Array<float> residuals() {
    Array<float> out({count(), length_});
    float* to = out.mutable_data();
    for_each([&](SignalFitter& fitter) { to = std::ranges::copy(fitter.residual(), to).out; });
    return out;
  }

  Array<float> anchors(const Array<std::complex<float>>& spectra) {
    require_shape(spectra, {count(), -1}, "spectra");
    const size_t bins = spectra.shape(1);
    require(bins >= 3, "the spectra are too short");
    constexpr py::ssize_t kAnchors = kPeakAnchors + kStretchAnchors;
    Array<float> out({count(), kAnchors, py::ssize_t{kAnchorRow}});
    float* to = out.mutable_data();
    const std::complex<float>* spectrum = spectra.data();
    for_each([&](SignalFitter& fitter) {
      find_anchors(fitter.residual(), {spectrum, bins}, to);
      spectrum += bins;
      to += kAnchors * kAnchorRow;
    });
    return out;
  }

  // `proposals` has a scale and a shift for each signal and each of `bases`.
  void place(const std::vector<int>& bases, const Array<float>& proposals, size_t total, int rivals,
             int trials, float step) {
    require_shape(proposals, {count(), static_cast<py::ssize_t>(bases.size()), 2}, "proposals");
    std::vector<Term> terms;
    for (const int basis : bases) terms.push_back(checked_term(waves_, basis, 0, 0));
    const float* next = proposals.data();
    for_each([&](SignalFitter& fitter) {
      for (Term& term : terms) {
        term.scale = *next++;
        term.shift = *next++;
      }
      fitter.place(terms, total, rivals, {trials, step});
    });
  }

  void add(size_t signal, const Array<double>& terms) {
    require_shape(terms, {-1, kTermRow}, "terms");
    SignalFitter& fitter = fitters_.at(signal);
    py::gil_scoped_release release;
    for (const double* row = terms.data(); row < terms.data() + terms.size(); row += kTermRow) {
      fitter.add(checked_term(waves_, row[0], row[1], row[2]), row[3]);
    }
  }

  size_t term_count() const {
    size_t total = 0;
    for (const SignalFitter& fitter : fitters_) total += fitter.atoms().size();
    return total;
  }

  void sweep(int trials, float step) {
    for_each([&](SignalFitter& fitter) { fitter.sweep({trials, step}, waves_); });
  }
  void prune(size_t total) {
    for_each([&](SignalFitter& fitter) { fitter.prune(total); });
  }
  void tidy() {
    for_each([](SignalFitter& fitter) { fitter.tidy(); });
  }
  void refit(double sparsity) {
    for_each([&](SignalFitter& fitter) { fitter.refit(sparsity); });
  }

  // The terms, padded to the longest list, and each signal's count of them, offset and RMSE.
  py::tuple results() const {
    py::ssize_t most = 0;
    for (const auto& fitter : fitters_) most = std::max<py::ssize_t>(most, fitter.atoms().size());
    Array<double> terms({count(), most, py::ssize_t{kTermRow}}), offsets(count()), errors(count());
    std::fill_n(terms.mutable_data(), terms.size(), 0.0);
    std::vector<size_t> counts;
    for (py::ssize_t i = 0; i < count(); ++i) {
      double* to = terms.mutable_data() + i * most * kTermRow;
      for (const auto& atom : fitters_[i].atoms()) {
        const Term& term = atom.term;
        for (const double v : {1. * term.basis, term.scale, term.shift, atom.amplitude}) *to++ = v;
      }
      counts.push_back(fitters_[i].atoms().size());
      offsets.mutable_data()[i] = fitters_[i].offset();
      errors.mutable_data()[i] = std::sqrt(fitters_[i].squared_error() / length_);
    }
    return py::make_tuple(terms, counts, offsets, errors);
  }

 private:
  py::ssize_t count() const { return fitters_.size(); }

  template <class Action>
  void for_each(Action action) {
    py::gil_scoped_release release;
    for (SignalFitter& fitter : fitters_) action(fitter);
  }

  WaveSet waves_;
  py::ssize_t length_;
  std::vector<SignalFitter> fitters_;
};

// For each of N lists of terms, their sum in doubles at each time.
Array<double> evaluate(const Array<double>& terms, const Array<double>& times,
                       const SampleArrays& own) {
  const WaveSet waves = to_waves(own);
  require_shape(times, {-1}, "times");
  const py::ssize_t length = times.size();
  require_shape(terms, {-1, -1, kTermRow}, "terms");
  Array<double> out({terms.shape(0), length});
  double* const sums = out.mutable_data();
  std::fill_n(sums, out.size(), 0.0);
  without_gil([&] {
    for (py::ssize_t i = 0; i < terms.size() / kTermRow; ++i) {
      const double* row = terms.data() + i * kTermRow;
      add_term(checked_term(waves, row[0], row[1], row[2]), row[3],
               {times.data(), static_cast<size_t>(length)}, sums + i / terms.shape(1) * length);
    }
  });
  return out;
}

std::vector<std::pair<std::string, bool>> list_waves() {
  std::vector<std::pair<std::string, bool>> waves;
  for (int i = 0; i < Waves::kCount; ++i) {
    Waves::visit(i, [&](auto wave) { waves.emplace_back(wave.kName, wave.kPeriodic); });
  }
  return waves;
}

}  // namespace

void bind_signals(py::module_& module) {
  module.attr("PEAK_ANCHORS") = kPeakAnchors;
  module.attr("STRETCH_ANCHORS") = kStretchAnchors;
  module.attr("ANCHOR_FEATURES") = kAnchorFeatures;
  module.def("waves", list_waves);
  module.def("evaluate", evaluate, py::arg("terms"), py::arg("times"), py::arg("own") = py::list());
  py::class_<SignalBatch>(module, "SignalBatch", py::module_local())
      .def(py::init<const Array<float>&, uint64_t, const SampleArrays&,
                    const std::vector<std::vector<int>>&>(),
           py::arg("signals"), py::arg("seed"), py::arg("own") = py::list(),
           py::arg("alternatives") = py::list())
      .def("centred_residuals", &SignalBatch::centred_residuals)
      .def("residuals", &SignalBatch::residuals)
      .def("anchors", &SignalBatch::anchors)
      .def("place", &SignalBatch::place)
      .def("add", &SignalBatch::add)
      .def("term_count", &SignalBatch::term_count)
      .def("sweep", &SignalBatch::sweep)
      .def("prune", &SignalBatch::prune)
      .def("tidy", &SignalBatch::tidy)
      .def("refit", &SignalBatch::refit)
      .def("results", &SignalBatch::results);
}

}  // namespace strokewise
