// Exports pixels through Arrow's C interface: the one way to hand Pillow RGB without a copy, which
// would double the time of a render.
#include "bindings/arrays.hpp"

namespace strokewise {
namespace {

// The layouts are fixed by that interface.
struct ArrowSchema {
  const char *format = "I", *name = nullptr, *metadata = nullptr;  // "I" is uint32.
  int64_t flags = 0, child_count = 0;
  void *children = nullptr, *dictionary = nullptr;
  void (*release)(ArrowSchema*) = [](ArrowSchema* schema) { schema->release = nullptr; };
  void* private_data = nullptr;
};
struct ArrowArray {
  int64_t length = 0, null_count = 0, offset = 0, buffer_count = 2, child_count = 0;
  const void** buffers = own_buffers;
  void *children = nullptr, *dictionary = nullptr;
  void (*release)(ArrowArray*) = [](ArrowArray* column) { column->release = nullptr; };
  py::object owner;              // In the place of private_data. Pillow keeps the whole capsule.
  const void* own_buffers[2]{};  // No nulls, and the values.
};

py::tuple arrow_capsules(const Array<uint32_t>& values) {
  auto* column = new ArrowArray{
      .length = values.size(), .owner = values, .own_buffers = {nullptr, values.data()}};
  return py::make_tuple(
      py::capsule(new ArrowSchema, "arrow_schema",
                  [](void* p) { delete static_cast<ArrowSchema*>(p); }),
      py::capsule(column, "arrow_array", [](void* p) { delete static_cast<ArrowArray*>(p); }));
}

}  // namespace

void bind_arrow(py::module_& module) { module.def("arrow_capsules", arrow_capsules); }

}  // namespace strokewise
