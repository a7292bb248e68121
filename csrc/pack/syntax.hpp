// The order of a packed picture's symbols.
#pragma once

#include "pack/packed.hpp"
#include "pack/tables.hpp"

namespace strokewise::packing {

constexpr int kVersionBits = 0b10;  // No text starts with these.

// 0, 1, -1, 2, -2 and so on, as 0, 1, 2, 3, 4.
inline int to_natural(int value) { return value > 0 ? 2 * value - 1 : -2 * value; }
inline int to_signed(int natural) { return natural % 2 ? (natural + 1) / 2 : -natural / 2; }

inline int color_table(int axis, int opacity) {
  return axis == 0 ? kLumaTables + std::min(opacity, kUsualOpacities - 1) : kOrangeTable + axis - 1;
}

// All but its place and its paint. `symbols` has number(table, value) and uniform(count, value).
template <class Symbols>
void code_shape(Blob& blob, Symbols& symbols) {
  blob.major = symbols.number(kMajorTables + blob.layer, blob.major);
  blob.minor = blob.major - symbols.number(kThinnessTables + std::min(blob.major / 3, 4),
                                           blob.major - blob.minor);
  if (blob.major >= kRadii || blob.minor < 0) throw Damaged();
  if (const int bits = blob.angle_bits()) {
    const int learned = std::min(bits, 5), step = kAngles >> learned;
    const int coarse = symbols.number(kAngleTables + learned - 2, blob.angle / step);
    blob.angle = coarse * step + (bits > learned ? symbols.uniform(2, blob.angle % 2) : 0);
  }
  blob.softness = symbols.number(kSoftnessTables + std::min(blob.minor / 3, 2), blob.softness);
}

template <class Symbols>
void code_opacity(Blob& blob, bool transparent, Symbols& symbols) {
  constexpr int kLast = kUsualOpacities - 1;
  const int usual = symbols.number(kOpacityTables + blob.softness, std::min(blob.opacity, kLast));
  const bool is_faint = transparent && usual == kLast;
  blob.opacity = usual + (is_faint ? symbols.uniform(kFaintOpacities, blob.opacity - kLast) : 0);
}

Bytes write(Packed picture, Tables tables);
Packed read(std::span<const uint8_t> data);
// The bits that it takes. The tables are left as they are at its end.
float count_bits(Packed& picture, Tables& tables);

}  // namespace strokewise::packing
