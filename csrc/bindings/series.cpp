// Signals at uneven times, for Python.
#include "signals/series.hpp"

#include "bindings/waves.hpp"

namespace strokewise {
namespace {

class BoundSeries {
 public:
  BoundSeries(const Array<double>& times, const SampleArrays& own)
      : waves_(to_waves(own)), series_(checked(times)) {}

  Array<float> combine(const Array<double>& rows, const Array<double>& weights) const {
    const std::vector<Column> columns = to_columns(rows);
    require_shape(weights, {std::ssize(columns)}, "weights");
    Array<float> out(series_.size());
    float* to = out.mutable_data();
    std::fill_n(to, series_.size(), 0.f);
    without_gil([&] { series_.combine(columns, weights.data(), to); });
    return out;
  }

  Array<double> products(const Array<double>& rows, const Array<int>& pairs,
                         const Array<float>& residual) const {
    const std::vector<Column> columns = to_columns(rows);
    require_shape(pairs, {-1, 2}, "pairs");
    require_residual(residual);
    std::vector<std::array<int, 2>> places(pairs.shape(0));
    for (py::ssize_t i = 0; i < pairs.size(); ++i) {
      require(pairs.data()[i] >= 0 && pairs.data()[i] < std::ssize(columns), "no such column");
      places[i / 2][i % 2] = pairs.data()[i];
    }
    Array<double> out(places.size());
    double* to = out.mutable_data();
    without_gil([&] { series_.products(columns, places, residual.data(), to); });
    return out;
  }

  // From rows of a basis, a scale and a shift to the same, polished, with each one's gain.
  Array<double> polish(const Array<double>& rows, const Array<float>& residual, int trials,
                       float step, uint64_t seed) const {
    require_shape(rows, {-1, 3}, "terms");
    require_residual(residual);
    Array<double> out({rows.shape(0), py::ssize_t{4}});
    double* to = out.mutable_data();
    without_gil([&] {
      Random random(seed);
      for (const double* row = rows.data(); row < rows.data() + rows.size(); row += 3) {
        Term term = checked_term(waves_, row[0], row[1], row[2]);
        const double gain = series_.polish(term, residual.data(), {trials, step}, random);
        for (const double value : {row[0], term.scale, term.shift, gain}) *to++ = value;
      }
    });
    return out;
  }

 private:
  static std::vector<double> checked(const Array<double>& array) {
    require_shape(array, {-1}, "times");
    std::vector<double> times(array.data(), array.data() + array.size());
    const auto not_rising = [](double a, double b) { return !(a < b); };
    require(times.size() > 1 && times.size() <= 4 * kLongestSide && times[0] == 0 &&
                std::ranges::adjacent_find(times, not_rising) == times.end() &&
                times.back() <= 4 * kLongestSide,
            "times must rise from 0");
    return times;
  }

  void require_residual(const Array<float>& residual) const {
    require_shape(residual, {static_cast<py::ssize_t>(series_.size())}, "residual");
  }

  // From rows of a kind, a basis, a scale and a shift.
  std::vector<Column> to_columns(const Array<double>& rows) const {
    require_shape(rows, {-1, 4}, "columns");
    std::vector<Column> columns;
    for (const double* row = rows.data(); row < rows.data() + rows.size(); row += 4) {
      require(row[0] >= 0 && row[0] < int{Column::kKinds}, "no column is of that kind");
      columns.push_back({static_cast<Column::Kind>(static_cast<int>(row[0])),
                         checked_term(waves_, row[1], row[2], row[3])});
    }
    return columns;
  }

  const WaveSet waves_;
  const Series series_;
};

}  // namespace

void bind_series(py::module_& module) {
  py::class_<BoundSeries>(module, "Series", py::module_local())
      .def(py::init<const Array<double>&, const SampleArrays&>())
      .def("combine", &BoundSeries::combine)
      .def("products", &BoundSeries::products)
      .def("polish", &BoundSeries::polish);
}

}  // namespace strokewise
