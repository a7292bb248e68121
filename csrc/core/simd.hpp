// Eight-lane vectors. AVX2 holds one in a register and the portable build in two. Both do the same
// arithmetic in the same order, so their results are equal to the bit.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "core/scalar.hpp"

namespace strokewise {

#ifdef __AVX2__
constexpr int kParts = 1;
#else
constexpr int kParts = 2;
#endif
constexpr int kPartLanes = kLanes / kParts;
using FloatPart = float __attribute__((vector_size(4 * kPartLanes)));
using IntPart = int32_t __attribute__((vector_size(4 * kPartLanes)));

struct alignas(32) F8 {
  FloatPart part[kParts];

  F8() = default;
  F8(float value) {  // Implicit, so that one formula serves float and F8.
    for (FloatPart& p : part) p = value - FloatPart{};
  }
  float operator[](int lane) const { return part[lane / kPartLanes][lane % kPartLanes]; }

  static F8 load(const float* from) {
    F8 out;
    for (int i = 0; i < kParts; ++i) {
      std::memcpy(&out.part[i], from + i * kPartLanes, sizeof(FloatPart));
    }
    return out;
  }
  void store(float* to) const {
    for (int i = 0; i < kParts; ++i) std::memcpy(to + i * kPartLanes, &part[i], sizeof(FloatPart));
  }
  static F8 iota() {
    static constexpr float kValues[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(kValues);
  }
};

template <class Op>
inline F8 each_part(Op op) {
  F8 out;
  for (int i = 0; i < kParts; ++i) out.part[i] = op(i);
  return out;
}

inline F8 operator+(const F8& a, const F8& b) {
  return each_part([&](int i) { return a.part[i] + b.part[i]; });
}
inline F8 operator-(const F8& a, const F8& b) {
  return each_part([&](int i) { return a.part[i] - b.part[i]; });
}
inline F8 operator*(const F8& a, const F8& b) {
  return each_part([&](int i) { return a.part[i] * b.part[i]; });
}
inline F8 operator/(const F8& a, const F8& b) {
  return each_part([&](int i) { return a.part[i] / b.part[i]; });
}
inline F8& operator+=(F8& a, const F8& b) { return a = a + b; }
inline F8& operator-=(F8& a, const F8& b) { return a = a - b; }

// min and max give `b` where `a` is NaN.
inline F8 min(const F8& a, const F8& b) {
#ifdef __AVX2__
  return each_part([&](int i) { return _mm256_min_ps(a.part[i], b.part[i]); });
#else
  return each_part([&](int i) { return a.part[i] < b.part[i] ? a.part[i] : b.part[i]; });
#endif
}
inline F8 max(const F8& a, const F8& b) {
#ifdef __AVX2__
  return each_part([&](int i) { return _mm256_max_ps(a.part[i], b.part[i]); });
#else
  return each_part([&](int i) { return a.part[i] > b.part[i] ? a.part[i] : b.part[i]; });
#endif
}
inline F8 clamp(const F8& value, const F8& low, const F8& high) {
  return min(max(value, low), high);
}

inline F8 sqrt(const F8& a) {
#ifdef __AVX2__
  return each_part([&](int i) { return _mm256_sqrt_ps(a.part[i]); });
#else
  return each_part([&](int i) {
    const FloatPart p = a.part[i];
    return FloatPart{std::sqrt(p[0]), std::sqrt(p[1]), std::sqrt(p[2]), std::sqrt(p[3])};
  });
#endif
}

inline F8 truncate(const F8& a) {
  return each_part([&](int i) {
    return __builtin_convertvector(__builtin_convertvector(a.part[i], IntPart), FloatPart);
  });
}

// For values that are not negative.
inline F8 floor(const F8& a) {
#ifdef __AVX2__
  return each_part([&](int i) { return _mm256_floor_ps(a.part[i]); });
#else
  return truncate(a);
#endif
}

// 1 where a < b, and otherwise 0.
inline F8 below(const F8& a, const F8& b) {
  const F8 one = 1.f;
  return each_part(
      [&](int i) { return FloatPart((a.part[i] < b.part[i]) & IntPart(one.part[i])); });
}

// Stores row * stride + column as integers, which stay exact past a float's 2^24.
inline void store_index(const F8& row, int32_t stride, const F8& column, int32_t* to) {
  for (int i = 0; i < kParts; ++i) {
    const IntPart index = __builtin_convertvector(row.part[i], IntPart) * stride +
                          __builtin_convertvector(column.part[i], IntPart);
    std::memcpy(to + i * kPartLanes, &index, sizeof index);
  }
}

// The four bytes of each word at row * stride + column.
inline void gather_bytes(const uint32_t* words, const F8& row, int32_t stride, const F8& column,
                         F8 (&bytes)[4]) {
  int32_t index[kLanes];
  store_index(row, stride, column, index);
  for (int i = 0; i < kParts; ++i) {
    IntPart word{};
    for (int lane = 0; lane < kPartLanes; ++lane) word[lane] = words[index[i * kPartLanes + lane]];
    for (int byte = 0; byte < 4; ++byte) {
      bytes[byte].part[i] = __builtin_convertvector(word >> 8 * byte & 255, FloatPart);
    }
  }
}

inline float sum(const F8& a) {
  return ((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]));
}

template <class Op>
inline float across_lanes(const F8& a, Op op) {
#ifdef __AVX2__
  const auto shuffled = [](__m256 value) { return each_part([&](int) { return value; }); };
  F8 x = op(a, shuffled(_mm256_permute2f128_ps(a.part[0], a.part[0], 1)));
  x = op(x, shuffled(_mm256_permute_ps(x.part[0], 0x4e)));
  return op(x, shuffled(_mm256_permute_ps(x.part[0], 0xb1)))[0];
#else
  return op(op(op(a[0], a[4]), op(a[2], a[6])), op(op(a[1], a[5]), op(a[3], a[7])));
#endif
}
inline float smallest(const F8& a) {
  return across_lanes(a, [](auto x, auto y) { return min(x, y); });
}
inline float largest(const F8& a) {
  return across_lanes(a, [](auto x, auto y) { return max(x, y); });
}

// Rounds four levels to the four bytes of each lane. The result holds those bits, and is no number.
inline F8 pack_bytes(const F8 (&levels)[4]) {
  static_assert(std::endian::native == std::endian::little);
  F8 out = 0.f;
  for (int byte = 0; byte < 4; ++byte) {
    const F8 level = clamp(levels[byte], 0.f, 255.f) + 0.5f;
    out = each_part([&](int i) {
      return FloatPart(IntPart(out.part[i]) | __builtin_convertvector(level.part[i], IntPart)
                                                  << 8 * byte);
    });
  }
  return out;
}

inline F8 prefix_sum(const F8& a) {
  F8 out;
#ifdef __AVX2__
  __m256 x = a.part[0];
  x += _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(x), 4));
  x += _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(x), 8));
  const __m256 last = _mm256_permute_ps(x, 0xff);
  out.part[0] = x + _mm256_permute2f128_ps(last, last, 0x08);
#else
  for (int i = 0; i < kParts; ++i) {
    FloatPart x = a.part[i];
    x += FloatPart{0, x[0], x[1], x[2]};
    out.part[i] = x + FloatPart{0, 0, x[0], x[1]};
  }
  out.part[1] += out.part[0][3];
#endif
  return out;
}

inline void transpose(F8 (&rows)[kLanes]) {
#ifdef __AVX2__
  __m256 pairs[kLanes], quads[kLanes];
  for (int i = 0; i < kLanes; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(rows[i].part[0], rows[i + 1].part[0]);
    pairs[i + 1] = _mm256_unpackhi_ps(rows[i].part[0], rows[i + 1].part[0]);
  }
  for (int i = 0; i < kLanes; i += 4) {
    for (int j = 0; j < 2; ++j) {
      quads[i + 2 * j] = _mm256_shuffle_ps(pairs[i + j], pairs[i + j + 2], 0x44);
      quads[i + 2 * j + 1] = _mm256_shuffle_ps(pairs[i + j], pairs[i + j + 2], 0xee);
    }
  }
  for (int i = 0; i < 4; ++i) {
    rows[i].part[0] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    rows[i + 4].part[0] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
#else
  F8 out[kLanes];
  for (int i = 0; i < kLanes; ++i) {
    for (int p = 0; p < kParts; ++p) {
      const F8* in = rows + p * kPartLanes;
      out[i].part[p] = FloatPart{in[0][i], in[1][i], in[2][i], in[3][i]};
    }
  }
  for (int i = 0; i < kLanes; ++i) rows[i] = out[i];
#endif
}

}  // namespace strokewise
