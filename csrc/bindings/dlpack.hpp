// Reads an image from a DLPack capsule.
#pragma once

#include "bindings/arrays.hpp"
#include "cuda/image.hpp"

namespace strokewise::gpu {

// The layout of DLTensor, with which the DLManagedTensor in a "dltensor" capsule starts.
struct DlpackTensor {
  void* data;
  int32_t device_type, device_id, dimensions;
  uint8_t type_code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;  // With no strides, it is compact.
  uint64_t byte_offset;
};

// The capsule keeps its name, so it still owns the tensor, and must outlive the result.
inline Tensor to_tensor(const py::capsule& capsule, int device) {
  constexpr int kCuda = 2, kUnsigned = 1, kFloat = 2;
  require(capsule.name() && std::string(capsule.name()) == "dltensor", "it is not a DLPack tensor");
  const DlpackTensor& given = *capsule.get_pointer<DlpackTensor>();
  require(given.device_type == kCuda && given.device_id == device, "it is on another GPU");
  const bool is_float = given.type_code == kFloat && given.bits == 32;
  const bool is_whole = given.type_code == kUnsigned && (given.bits == 8 || given.bits == 16);
  require(given.lanes == 1 && (is_float || is_whole), "pixels must be uint8, uint16 or float32");
  require(given.dimensions == 2 || given.dimensions == 3, "it has the wrong shape");
  const int64_t channels = given.dimensions == 3 ? given.shape[2] : 1;
  require(channels == 1 || channels == 3 || channels == 4, "it has the wrong shape");
  const Grid grid = make_grid(given.shape[1], given.shape[0], 1, 1);
  const int64_t compact[] = {grid.width * channels, channels, 1};
  const int64_t* steps = given.strides ? given.strides : compact;
  return {is_float          ? Tensor::Kind::kFloat
          : given.bits == 8 ? Tensor::Kind::kByte
                            : Tensor::Kind::kWord,
          static_cast<const char*>(given.data) + given.byte_offset,
          grid.width,
          grid.height,
          static_cast<int>(channels),
          steps[0],
          steps[1],
          channels > 1 ? steps[2] : 0};
}

}  // namespace strokewise::gpu
