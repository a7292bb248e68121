// Scalar helpers for the headers that host and device code share.
#pragma once

#include <cmath>
#include <concepts>
#include <cstring>

#ifdef __CUDACC__
#define SW_HD __host__ __device__
#else
#define SW_HD
#endif

// For a hot function: all that it calls is inlined into it, and it is inlined nowhere. With the
// sanitizers, that would only multiply the time to build, and nvcc inlines by itself.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__CUDACC__)
#define SW_HOT
#else
#define SW_HOT [[gnu::flatten, gnu::noinline]]
#endif

namespace strokewise {

constexpr float kPi = 3.14159265358979f;
// The floats of the processor's usual vector. Its images are in strips of as many rows.
constexpr int kLanes = 8;

// min and max give `b` where `a` is NaN, as their vector forms do.
SW_HD inline float min(float a, float b) { return a < b ? a : b; }
SW_HD inline float max(float a, float b) { return a > b ? a : b; }
SW_HD inline float clamp(float value, float low, float high) { return min(max(value, low), high); }
SW_HD inline float sum(float value) { return value; }
SW_HD inline float truncate(float value) { return std::trunc(value); }
template <std::floating_point T>
SW_HD T below(T a, std::type_identity_t<T> b) {
  return a < b;
}
using std::sqrt;

// For a float or a vector.
template <class T>
SW_HD inline T load(const void* from) {
  T value;
  memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}
template <class T>
SW_HD inline void store(const T& value, float* to) {
  memcpy(to, &value, sizeof value);
}

}  // namespace strokewise
