// Users' bases, for Python.
#include "bindings/arrays.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {
namespace {

std::shared_ptr<Variant> from_mask(const Array<uint8_t>& mask) {
  require_shape(mask, {-1, -1}, "mask");
  require(mask.size() > 0 && mask.shape(0) <= 4096 && mask.shape(1) <= 4096,
          "the mask is empty or too large");
  return std::make_shared<Variant>(mask.data(), mask.shape(1), mask.shape(0));
}

std::shared_ptr<Variant> from_contours(const std::vector<Array<float>>& arrays) {
  std::vector<std::vector<Point>> contours;
  for (const Array<float>& array : arrays) {
    require_shape(array, {-1, 2}, "a contour");
    std::vector<Point>& contour = contours.emplace_back();
    for (py::ssize_t i = 0; i < array.size(); i += 2)
      contour.push_back({array.data()[i], array.data()[i + 1]});
  }
  return std::make_shared<Variant>(std::move(contours));
}

// `compiled` is a function's address, its parameters for each variant, and the side of its masks.
std::shared_ptr<UserBasis> make_user_basis(
    std::vector<std::shared_ptr<Variant>> variants, std::vector<std::vector<int>> neighbours,
    bool rotates, const std::optional<std::tuple<uintptr_t, Array<double>, int>>& compiled) {
  require(!variants.empty() && neighbours.size() == variants.size(),
          "each variant needs its neighbours");
  UserBasis::Compiled source;
  if (compiled) {
    const auto& [address, params, side] = *compiled;
    require_shape(params, {static_cast<py::ssize_t>(variants.size()), -1}, "params");
    require(address != 0 && side > 0 && side <= 4096, "the function or its side is out of range");
    source = {reinterpret_cast<UserBasis::Draw>(address),
              {params.data(), params.data() + params.size()},
              side};
  }
  require(compiled || std::ranges::count(variants, nullptr) == 0, "a variant is missing");
  return std::make_shared<UserBasis>(std::move(variants), std::move(neighbours), rotates,
                                     std::move(source));
}

}  // namespace

void bind_user_bases(py::module_& module) {
  py::register_local_exception<DrawFailure>(module, "DrawFailure");
  py::class_<Variant, std::shared_ptr<Variant>>(module, "Variant", py::module_local())
      .def_static("from_mask", from_mask)
      .def_static("from_contours", from_contours);
  py::class_<UserBasis, std::shared_ptr<UserBasis>>(module, "UserBasis", py::module_local())
      .def(py::init(&make_user_basis));
}

}  // namespace strokewise
