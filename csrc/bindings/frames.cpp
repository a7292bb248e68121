// Following the frames of a video, for Python.
#include "bindings/batch.hpp"
#include "frames/footage.hpp"
#include "frames/steady_sweep.hpp"
#include "optimise/batch.hpp"

namespace strokewise {
namespace {

using frames::Footage;
using frames::SteadySweeper;

std::unique_ptr<Footage> new_footage(const Array<uint8_t>& frame) {
  const Pixels pixels = to_pixels(frame, "frame");
  const Grid grid = make_grid(frame.shape(1), frame.shape(0), 1, 1);
  return without_gil([&] { return std::make_unique<Footage>(pixels, grid.width, grid.height); });
}

// How badly the frame matches the one before, and how much detail they have.
std::pair<float, float> advance_footage(Footage& footage, const Array<uint8_t>& frame) {
  require_shape(frame, {footage.height, footage.width, footage.bytes}, "frame");
  without_gil([&] { footage.advance({frame.data(), footage.bytes}); });
  return {footage.motion().misfit, footage.motion().contrast};
}

Array<float> motion_at(const Footage& footage, const Array<float>& places) {
  require_shape(places, {-1, 2}, "places");
  Array<float> shifts({places.shape(0), py::ssize_t{2}});
  for (py::ssize_t i = 0; i < places.shape(0); ++i)
    store(footage.motion().at(load<Point>(places.data(i))), shifts.mutable_data(i));
  return shifts;
}

Array<float> live_shares(const Footage& footage, const Array<float>& boxes) {
  require_shape(boxes, {-1, 4}, "boxes");
  Array<float> live(boxes.shape(0));
  for (py::ssize_t i = 0; i < boxes.shape(0); ++i)
    live.mutable_at(i) = footage.live_share(load<Box>(boxes.data(i)));
  return live;
}

Array<uint8_t> aim_at(const Footage& footage, const Array<uint8_t>& shown, float steadiness) {
  require_shape(shown, {footage.height, footage.width, kChannels + 1}, "shown");
  require(steadiness >= 0 && steadiness < 1e6, "steadiness is out of range");
  Array<uint8_t> target({footage.height, footage.width, kMostBytes});
  without_gil([&, to = target.mutable_data()] { footage.aim(shown.data(), steadiness, to); });
  return target;
}

SteadySweeper new_sweeper(const GeometryArrays& others, const Array<bool>& has_other,
                          const Array<float>& presences, const Array<float>& reluctances,
                          const Array<bool>& are_fading) {
  const py::ssize_t count = std::get<1>(others).size();
  require(has_other.size() == count && presences.size() == count && reluctances.size() == count &&
              are_fading.size() == count,
          "the columns differ in length");
  std::vector<frames::Track> tracks;
  for_each_row(others, [&](const Shape& shape, auto) {
    const size_t i = tracks.size();
    tracks.push_back({shape, has_other.data()[i] && !is_unlisted(shape.basis), presences.data()[i],
                      reluctances.data()[i], are_fading.data()[i]});
  });
  return SteadySweeper(std::move(tracks));
}

}  // namespace

void bind_frames(py::module_& module) {
  py::class_<Footage>(module, "Footage", py::module_local())
      .def(py::init(&new_footage))
      .def("advance", advance_footage)
      .def("motion_at", motion_at)
      .def("live_shares", live_shares)
      .def("aim", aim_at);
  const auto sweep = [](SteadySweeper& sweeper, Batch& batch, int trials, float step,
                        float least_gain, float new_presence) {
    sweeper.sweep(batch.fitters.at(0), {{trials, step}, least_gain, new_presence});
  };
  const auto remove_new = [](Batch& batch, const std::vector<int>& places) {
    SteadySweeper::remove_new(batch.fitters.at(0), places);
  };
  py::class_<SteadySweeper>(module, "SteadySweeper", py::module_local())
      .def(py::init(&new_sweeper), py::keep_alive<1, 2>())
      .def("sweep", sweep, WithoutGil())
      .def_static("remove_new", remove_new, WithoutGil());
}

}  // namespace strokewise
