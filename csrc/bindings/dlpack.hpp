// Images from and to DLPack capsules.
#pragma once

#include <climits>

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

struct DlpackManaged : DlpackTensor {
  void* context;
  void (*deleter)(DlpackManaged*);
};

constexpr int kDlpackHost = 1, kDlpackCuda = 2, kDlpackUnsigned = 1, kDlpackFloat = 2;

// An image or a stack of them. The capsule keeps its name, so it still owns the tensor.
struct Imported {
  py::capsule capsule;
  Tensor tensor;
  int device;
  bool is_stack;

  Imported(const py::capsule& capsule, int device, bool is_stack, bool channels_first)
      : capsule(capsule), device(device), is_stack(is_stack) {
    require(capsule.name() && std::string(capsule.name()) == "dltensor",
            "it is not a DLPack tensor");
    const DlpackTensor& given = *capsule.get_pointer<DlpackTensor>();
    require(given.device_type == kDlpackCuda && given.device_id == device, "it is on another GPU");
    const bool is_float = given.type_code == kDlpackFloat && given.bits == 32;
    const bool is_whole =
        given.type_code == kDlpackUnsigned && (given.bits == 8 || given.bits == 16);
    require(given.lanes == 1 && (is_float || is_whole), "pixels must be uint8, uint16 or float32");
    const int axes = given.dimensions - is_stack;
    require(axes == 3 || (axes == 2 && !channels_first), "it has the wrong shape");

    struct Axis {
      int64_t size = 1, step = 0;
    } all[4];  // Images, rows, columns and channels.
    for (int64_t i = given.dimensions - 1, compact = 1; i >= 0; compact *= given.shape[i--])
      all[i + !is_stack] = {given.shape[i], given.strides ? given.strides[i] : compact};
    if (channels_first) std::rotate(all + 1, all + 2, all + 4);
    const auto [images, rows, columns, channels] = all;
    // Python checks the shape, since it can say what is wrong. This only keeps it within an int.
    const auto side = [](int64_t size) {
      return static_cast<int>(std::min<int64_t>(size, INT_MAX));
    };
    tensor = {is_float          ? Tensor::Kind::kFloat
              : given.bits == 8 ? Tensor::Kind::kByte
                                : Tensor::Kind::kWord,
              static_cast<const char*>(given.data) + given.byte_offset,
              static_cast<size_t>(images.size),
              side(columns.size),
              side(rows.size),
              side(channels.size),
              images.step,
              rows.step,
              columns.step,
              channels.step};
  }

  const Tensor& checked() const {
    require(tensor.channels == 1 || tensor.channels == 3 || tensor.channels == 4,
            "it has the wrong shape");
    make_grid(tensor.width, tensor.height, 1, 1);
    return tensor;
  }
};

// Waits for the images, so that any stream may read them.
inline py::capsule to_capsule(const Images& images) {
  struct Owner : DlpackManaged {
    Images images;
    int64_t sides[4], steps[4];
  };
  without_gil([&] { images.stream->wait(); });
  const int64_t bytes = images.first.bytes, row = images.width * bytes;
  auto* owner = new Owner{{},
                          images,
                          {static_cast<int64_t>(images.count), images.height, images.width, bytes},
                          {images.height * row, row, bytes, 1}};
  static_cast<DlpackTensor&>(*owner) = {const_cast<uint8_t*>(images.first.data),
                                        kDlpackCuda,
                                        images.stream->device,
                                        4,
                                        kDlpackUnsigned,
                                        8,
                                        1,
                                        owner->sides,
                                        owner->steps,
                                        0};
  owner->deleter = [](DlpackManaged* managed) {
    const std::unique_ptr<Owner> owned(static_cast<Owner*>(managed));
    try {
      // The reader's streams may still be at work, and ours would reuse the memory at once.
      const Stream::Current current(*owned->images.stream);
      check(cudaDeviceSynchronize());
    } catch (const std::runtime_error&) {  // The device is gone, or the process is ending.
    }
  };
  // A reader renames the capsule, and then calls the deleter itself.
  return py::capsule(static_cast<DlpackManaged*>(owner), "dltensor", [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor")) return;
    auto* managed = static_cast<DlpackManaged*>(PyCapsule_GetPointer(capsule, "dltensor"));
    managed->deleter(managed);
  });
}

}  // namespace strokewise::gpu
