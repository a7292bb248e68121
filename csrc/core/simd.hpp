// Vectors of floats. One is held in as many of the processor's registers as it takes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>
#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "core/scalar.hpp"

namespace strokewise {

#if defined(__AVX512F__)
constexpr int kRegisterLanes = 16;
#elif defined(__AVX2__)
constexpr int kRegisterLanes = 8;
#else
constexpr int kRegisterLanes = 4;
#endif

template <int kCount>
struct Register {
  typedef float Floats __attribute__((vector_size(4 * kCount)));
  typedef int32_t Ints __attribute__((vector_size(4 * kCount)));
};

// Its functions are friends, so that a float can stand for a vector in any of them.
template <int kCount>
struct alignas(4 * kCount) Vector {
  static constexpr int kSize = kCount, kPartLanes = std::min(kCount, kRegisterLanes),
                       kParts = kCount / kPartLanes;
  using Floats = typename Register<kPartLanes>::Floats;
  using Ints = typename Register<kPartLanes>::Ints;

  Floats part[kParts];

  Vector() = default;
  Vector(float value) {  // Implicit, so that one formula serves floats and vectors.
    for (Floats& p : part) p = value - Floats{};
  }
  float operator[](int lane) const { return part[lane / kPartLanes][lane % kPartLanes]; }

  template <class Op>
  static Vector of_parts(Op op) {
    Vector out;
    for (int i = 0; i < kParts; ++i) out.part[i] = op(i);
    return out;
  }
  static Vector load(const float* from) {
    return of_parts([&](int i) { return strokewise::load<Floats>(from + i * kPartLanes); });
  }
  void store(float* to) const {
    for (int i = 0; i < kParts; ++i) strokewise::store(part[i], to + i * kPartLanes);
  }
  static Vector iota() {
    static constexpr float kValues[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(kValues);
  }
  Ints ints(int i) const { return __builtin_convertvector(part[i], Ints); }
  static Floats floats(Ints values) { return __builtin_convertvector(values, Floats); }

  friend Vector operator+(const Vector& a, const Vector& b) {
    return of_parts([&](int i) { return a.part[i] + b.part[i]; });
  }
  friend Vector operator-(const Vector& a, const Vector& b) {
    return of_parts([&](int i) { return a.part[i] - b.part[i]; });
  }
  friend Vector operator*(const Vector& a, const Vector& b) {
    return of_parts([&](int i) { return a.part[i] * b.part[i]; });
  }
  friend Vector operator/(const Vector& a, const Vector& b) {
    return of_parts([&](int i) { return a.part[i] / b.part[i]; });
  }
  friend Vector& operator+=(Vector& a, const Vector& b) { return a = a + b; }
  friend Vector& operator-=(Vector& a, const Vector& b) { return a = a - b; }

  // min and max give `b` where `a` is NaN. GCC does not always find their instructions.
  friend Vector min(const Vector& a, const Vector& b) {
    return of_parts([&](int i) -> Floats {
#ifdef __AVX2__
      if constexpr (kPartLanes == 16) return _mm512_maskz_min_ps(-1, a.part[i], b.part[i]);
      if constexpr (kPartLanes == 8) return _mm256_min_ps(a.part[i], b.part[i]);
#elif defined(__SSE2__)
      return _mm_min_ps(a.part[i], b.part[i]);
#endif
      return a.part[i] < b.part[i] ? a.part[i] : b.part[i];
    });
  }
  friend Vector max(const Vector& a, const Vector& b) {
    return of_parts([&](int i) -> Floats {
#ifdef __AVX2__
      if constexpr (kPartLanes == 16) return _mm512_maskz_max_ps(-1, a.part[i], b.part[i]);
      if constexpr (kPartLanes == 8) return _mm256_max_ps(a.part[i], b.part[i]);
#elif defined(__SSE2__)
      return _mm_max_ps(a.part[i], b.part[i]);
#endif
      return a.part[i] > b.part[i] ? a.part[i] : b.part[i];
    });
  }
  friend Vector clamp(const Vector& value, const Vector& low, const Vector& high) {
    return min(max(value, low), high);
  }

  friend Vector sqrt(const Vector& a) {
    return of_parts([&](int i) -> Floats {
      const Floats p = a.part[i];
#ifdef __AVX2__
      if constexpr (kPartLanes == 16) return _mm512_maskz_sqrt_ps(-1, p);
      if constexpr (kPartLanes == 8) return _mm256_sqrt_ps(p);
#endif
      return Floats{std::sqrt(p[0]), std::sqrt(p[1]), std::sqrt(p[2]), std::sqrt(p[3])};
    });
  }

  friend Vector truncate(const Vector& a) {
    return of_parts([&](int i) { return floats(a.ints(i)); });
  }

  // For values that are not negative.
  friend Vector floor(const Vector& a) {
#ifdef __AVX2__
    if constexpr (kPartLanes == 8)
      return of_parts([&](int i) { return _mm256_floor_ps(a.part[i]); });
#endif
    return truncate(a);
  }

  // 1 where a < b, and otherwise 0.
  friend Vector below(const Vector& a, const Vector& b) {
    return of_parts([&](int i) { return a.part[i] < b.part[i] ? 1.f - Floats{} : Floats{}; });
  }
};

using F8 = Vector<kLanes>;
// The widest vector that is quick: one or two F8s.
using Wide = Vector<std::max(kLanes, kRegisterLanes)>;
constexpr int kWideHalves = Wide::kSize / kLanes;

// These work on the F8s of a Wide.
#ifdef __AVX512F__
template <int... kLane>
inline Wide shuffle(const Wide& a, const Wide& b) {
  return Wide::of_parts(
      [&](int) { return __builtin_shufflevector(a.part[0], b.part[0], kLane...); });
}
// F8 number `kFirst` and then number `kSecond`, of the four in a and b.
template <int kFirst, int kSecond>
inline Wide halves(const Wide& a, const Wide& b) {
  constexpr int i = kLanes * kFirst, j = kLanes * kSecond;
  return shuffle<i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7, j, j + 1, j + 2, j + 3, j + 4,
                 j + 5, j + 6, j + 7>(a, b);
}
inline F8 half(const Wide& a, int which) {
  return F8::of_parts([&](int) {
    return which ? __builtin_shufflevector(a.part[0], a.part[0], 8, 9, 10, 11, 12, 13, 14, 15)
                 : __builtin_shufflevector(a.part[0], a.part[0], 0, 1, 2, 3, 4, 5, 6, 7);
  });
}
inline Wide repeated(const F8& a) {
  return Wide::of_parts([&](int) { return _mm512_maskz_broadcast_f32x8(-1, a.part[0]); });
}
inline Wide shifted_in(const Wide& before, const Wide& a) { return halves<1, 2>(before, a); }
inline Wide accumulate(Wide& running, const Wide& a) {
  const Wide sums = running + (a + shifted_in(0.f, a));
  running += a + halves<1, 0>(a, a);
  return sums;
}
inline F8 folded(const Wide& a) { return half(a, 0) + half(a, 1); }
#else
inline F8 half(const Wide& a, int) { return a; }
inline Wide repeated(const F8& a) { return a; }
// The F8 that comes before each of a's, where `before` precedes it.
inline Wide shifted_in(const Wide& before, const Wide&) { return before; }
// The running sum after each of a's F8s. `running` holds the sum so far, repeated.
inline Wide accumulate(Wide& running, const Wide& a) { return running += a; }
inline F8 folded(const Wide& a) { return a; }
#endif

inline Wide load_halves(const F8* from) { return Wide::load(reinterpret_cast<const float*>(from)); }
inline void store_halves(const Wide& a, F8* to) { a.store(reinterpret_cast<float*>(to)); }

// For each lane, the number of its F8.
inline Wide half_numbers() { return truncate(Wide::iota() * (1.f / kLanes)); }

// Of all the lanes. `op` takes floats or F8s.
template <int kCount, class Op>
inline float across_lanes(const Vector<kCount>& a, Op op) {
  if constexpr (kCount > kLanes) {
    float lanes[kCount];
    a.store(lanes);
    return across_lanes(op(F8::load(lanes), F8::load(lanes + kLanes)), op);
  } else {
#ifdef __AVX2__
    const auto shuffled = [](__m256 value) { return F8::of_parts([&](int) { return value; }); };
    F8 x = op(a, shuffled(_mm256_permute2f128_ps(a.part[0], a.part[0], 1)));
    x = op(x, shuffled(_mm256_permute_ps(x.part[0], 0x4e)));
    return op(x, shuffled(_mm256_permute_ps(x.part[0], 0xb1)))[0];
#else
    return op(op(op(a[0], a[4]), op(a[2], a[6])), op(op(a[1], a[5]), op(a[3], a[7])));
#endif
  }
}
template <int kCount>
inline float sum(const Vector<kCount>& a) {
  return across_lanes(a, [](auto x, auto y) { return x + y; });
}
template <int kCount>
inline float smallest(const Vector<kCount>& a) {
  return across_lanes(a, [](auto x, auto y) { return min(x, y); });
}
template <int kCount>
inline float largest(const Vector<kCount>& a) {
  return across_lanes(a, [](auto x, auto y) { return max(x, y); });
}

inline bool any_above_zero(const Wide& a) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a.part[0], __m512{}, _CMP_GT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(a.part[0] > 0));
#else
  return largest(a) > 0;
#endif
}

// The running sums within each F8.
inline Wide prefix_sums(Wide a) {
#ifdef __AVX2__
  const auto step = [&]<int kBy, int... kLane>(std::integer_sequence<int, kLane...>) {
    a.part[0] += __builtin_shufflevector(a.part[0], Wide::Floats{},
                                         (kLane % kLanes < kBy ? Wide::kSize : kLane - kBy)...);
  };
  constexpr auto kAll = std::make_integer_sequence<int, Wide::kSize>();
  step.template operator()<1>(kAll);
  step.template operator()<2>(kAll);
  step.template operator()<4>(kAll);
#else
  for (Wide::Floats& x : a.part) {
    x += Wide::Floats{0, x[0], x[1], x[2]};
    x += Wide::Floats{0, 0, x[0], x[1]};
  }
  a.part[1] += a.part[0][3];
#endif
  return a;
}
// Fills each F8 with its last lane.
inline Wide last_lanes(const Wide& a) {
#ifdef __AVX512F__
  return shuffle<7, 7, 7, 7, 7, 7, 7, 7, 15, 15, 15, 15, 15, 15, 15, 15>(a, a);
#else
  return a[kLanes - 1];
#endif
}

// The first, where several are equal.
inline int place_of_largest(const Wide& a) {
#ifdef __AVX512F__
  return std::countr_zero(_mm512_cmp_ps_mask(a.part[0], Wide(largest(a)).part[0], _CMP_NLT_UQ));
#else
  return static_cast<int>(smallest(Wide::iota() + Wide::kSize * below(a, largest(a))));
#endif
}

// Of eight F8s. With Wides, the first F8s are one matrix, and the second another.
template <int kCount>
inline void transpose(Vector<kCount> (&rows)[kLanes]) {
  using V = Vector<kCount>;
  if constexpr (V::kParts == 1) {
    // Each round swaps one bit of a lane's number with that bit of its row's.
    const auto round = [&]<int kBit, int... kLane>(std::integer_sequence<int, kLane...>) {
      for (int row = 0; row < kLanes; ++row) {
        if (row & kBit) continue;
        const auto a = rows[row].part[0], b = rows[row + kBit].part[0];
        rows[row].part[0] =
            __builtin_shufflevector(a, b, (kLane & kBit ? kCount + kLane - kBit : kLane)...);
        rows[row + kBit].part[0] =
            __builtin_shufflevector(a, b, (kLane & kBit ? kCount + kLane : kLane + kBit)...);
      }
    };
    constexpr auto kAll = std::make_integer_sequence<int, kCount>();
    round.template operator()<1>(kAll);
    round.template operator()<2>(kAll);
    round.template operator()<4>(kAll);
  } else {
    V out[kLanes];
    for (int i = 0; i < kLanes; ++i) {
      out[i] = V::of_parts([&](int p) {
        const V* in = rows + p * V::kPartLanes;
        return typename V::Floats{in[0][i], in[1][i], in[2][i], in[3][i]};
      });
    }
    std::ranges::copy(out, rows);
  }
}

}  // namespace strokewise
