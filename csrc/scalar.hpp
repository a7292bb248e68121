// Scalar helpers for the headers that host and device code share.
#pragma once

#include <cmath>

#ifdef __CUDACC__
#define SW_HD __host__ __device__
#else
#define SW_HD
#endif

namespace strokewise {

constexpr float kPi = 3.14159265358979f;

// min and max give `b` where `a` is NaN, as their vector forms do.
SW_HD inline float min(float a, float b) { return a < b ? a : b; }
SW_HD inline float max(float a, float b) { return a > b ? a : b; }
SW_HD inline float clamp(float value, float low, float high) { return min(max(value, low), high); }
using std::sqrt;

}  // namespace strokewise
