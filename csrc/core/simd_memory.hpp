// Vectors to and from memory that is not a plain run of floats: indices, tables and bytes.
#pragma once

#include "core/simd.hpp"

namespace strokewise {

// Stores row * stride + column as integers, which stay exact past a float's 2^24.
inline void store_index(const Wide& row, int32_t stride, const Wide& column, int32_t* to) {
  for (int i = 0; i < Wide::kParts; ++i) {
    const Wide::Ints index = row.ints(i) * stride + column.ints(i);
    std::memcpy(to + i * Wide::kPartLanes, &index, sizeof index);
  }
}

// The four bytes at each index, which counts in steps of `kStep` bytes.
template <int kStep>
inline Wide::Ints gather(const void* from, Wide::Ints index) {
#if defined(__AVX512F__)
  return Wide::Ints(_mm512_mask_i32gather_epi32(__m512i{}, -1, __m512i(index), from, kStep));
#else
  Wide::Ints out{};
  for (int lane = 0; lane < Wide::kPartLanes; ++lane) {
    int32_t word;
    std::memcpy(&word, static_cast<const char*>(from) + size_t{kStep} * index[lane], sizeof word);
    out[lane] = word;
  }
  return out;
#endif
}

// The same at row * stride + column, as four numbers.
template <int kStep>
inline void gather_bytes(const void* from, const Wide& row, int32_t stride, const Wide& column,
                         Wide (&bytes)[4]) {
  for (int i = 0; i < Wide::kParts; ++i) {
    const Wide::Ints word = gather<kStep>(from, row.ints(i) * stride + column.ints(i));
    for (int byte = 0; byte < 4; ++byte) bytes[byte].part[i] = Wide::floats(word >> 8 * byte & 255);
  }
}

// Interpolates between `values` at places from 0 to kInterpolated. It may read this many values
// past the greatest place.
constexpr int kInterpolationSlack = 32;
#ifdef __AVX512F__
constexpr int kInterpolated = 31;
inline Wide interpolate(const float* values, const Wide& places) {
  const __m512 low = _mm512_loadu_ps(values), high = _mm512_loadu_ps(values + 16);
  const Wide::Ints index = places.ints(0);
  const __m512 before = _mm512_permutex2var_ps(low, __m512i(index), high);
  const __m512 after = _mm512_permutex2var_ps(low, __m512i(index + 1), high);
  const __m512 share = _mm512_reduce_ps(places.part[0], _MM_FROUND_TO_ZERO);
  return Wide::of_parts([&](int) { return before + share * (after - before); });
}
#else
constexpr int kInterpolated = 1 << 23;
inline Wide interpolate(const float* values, const Wide& places) {
  return Wide::of_parts([&](int i) {
    const Wide::Ints index = places.ints(i);
    const Wide::Floats share = places.part[i] - Wide::floats(index);
    Wide::Floats before, after;
#ifdef __AVX2__
    const auto pairs = [&](int first) {
      const auto at = [&](int lane) {
        return _mm256_castpd_ps(_mm256_set1_pd(load<double>(values + index[lane])));
      };
      return _mm256_blend_ps(_mm256_blend_ps(at(first), at(first + 1), 0x0c),
                             _mm256_blend_ps(at(first + 4), at(first + 5), 0xc0), 0xf0);
    };
    const __m256 a = pairs(0), b = pairs(2);
    before = _mm256_shuffle_ps(a, b, 0x88);
    after = _mm256_shuffle_ps(a, b, 0xdd);
#else
    for (int lane = 0; lane < Wide::kPartLanes; ++lane) {
      before[lane] = values[index[lane]];
      after[lane] = values[index[lane] + 1];
    }
#endif
    return before + share * (after - before);
  });
}
#endif

// For values from 0 to 255, which are rounded down.
inline void store_bytes(const F8& a, uint8_t* to) {
#ifdef __AVX2__
  const __m256i whole = __m256i(a.ints(0));
  const __m128i shorts =
      _mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
  _mm_storeu_si64(to, _mm_packus_epi16(shorts, shorts));
#else
  for (int lane = 0; lane < kLanes; ++lane) to[lane] = static_cast<uint8_t>(a[lane]);
#endif
}

// Rounds four levels to the four bytes of each lane. The result holds those bits, and is no number.
inline Wide pack_bytes(const Wide (&levels)[4]) {
  static_assert(std::endian::native == std::endian::little);
  Wide out = 0.f;
  for (int byte = 0; byte < 4; ++byte) {
    const Wide level = clamp(levels[byte], 0.f, 255.f) + 0.5f;
    out = Wide::of_parts(
        [&](int i) { return Wide::Floats(Wide::Ints(out.part[i]) | level.ints(i) << 8 * byte); });
  }
  return out;
}

}  // namespace strokewise
