// The operators and intrinsics of half and bfloat16, and of their pairs, where the vendor's are missing.
#pragma once

namespace kernrig {

template <class Fmt> struct alignas(4) SmallPair {
  SmallFloat<Fmt> x, y;

  SmallPair() = default;
  KERNRIG_INLINE SmallPair(SmallFloat<Fmt> low, SmallFloat<Fmt> high) : x(low), y(high) {}
};

// Not deduced, so that a later argument may be anything that converts.
template <class Fmt> struct Like { using Scalar = SmallFloat<Fmt>; };

#define KERNRIG_SCALAR template <class Fmt> KERNRIG_INLINE SmallFloat<Fmt>
#define KERNRIG_PAIR template <class Fmt> KERNRIG_INLINE SmallPair<Fmt>

// A float has over twice the digits, so computing in it and rounding again gives the correctly rounded result.
#define KERNRIG_OPERATOR(op)                                                                               \
  KERNRIG_SCALAR operator op(SmallFloat<Fmt> a, SmallFloat<Fmt> b) { return float(a) op float(b); }            \
  KERNRIG_PAIR operator op(SmallPair<Fmt> a, SmallPair<Fmt> b) { return {a.x op b.x, a.y op b.y}; }            \
  KERNRIG_SCALAR& operator op##=(SmallFloat<Fmt>& a, typename Like<Fmt>::Scalar b) { return a = a op b; }      \
  KERNRIG_PAIR& operator op##=(SmallPair<Fmt>& a, SmallPair<Fmt> b) { return a = a op b; }
KERNRIG_OPERATOR(+)
KERNRIG_OPERATOR(-)
KERNRIG_OPERATOR(*)
KERNRIG_OPERATOR(/)
KERNRIG_SCALAR operator-(SmallFloat<Fmt> a) { return RawFloat<Fmt>{typename Fmt::Bits(a.__x ^ Fmt::sign)}; }
KERNRIG_PAIR operator-(SmallPair<Fmt> a) { return {-a.x, -a.y}; }
template <class Fmt> KERNRIG_INLINE bool operator==(SmallPair<Fmt> a, SmallPair<Fmt> b) {
  return a.x == b.x && a.y == b.y;
}
template <class Fmt> KERNRIG_INLINE bool operator!=(SmallPair<Fmt> a, SmallPair<Fmt> b) {
  return a.x != b.x && a.y != b.y;
}

// Calls find the intrinsics through their arguments' namespace.
#define KERNRIG_UNARY(name, pair_name, result)                           \
  KERNRIG_SCALAR name(SmallFloat<Fmt> value) { float a = value; return result; } \
  KERNRIG_PAIR pair_name(SmallPair<Fmt> a) { return {name(a.x), name(a.y)}; }
KERNRIG_UNARY(__hneg, __hneg2, -a)
KERNRIG_UNARY(__habs, __habs2, __builtin_fabsf(a))
KERNRIG_UNARY(hrcp, h2rcp, 1 / a)
KERNRIG_UNARY(hrsqrt, h2rsqrt, 1 / ::sqrtf(a))
KERNRIG_UNARY(hexp10, h2exp10, ::exp10f(a))
#define KERNRIG_MATHS(name) KERNRIG_UNARY(h##name, h2##name, ::name##f(a))
KERNRIG_MATHS(sqrt) KERNRIG_MATHS(exp) KERNRIG_MATHS(exp2) KERNRIG_MATHS(log) KERNRIG_MATHS(log2)
KERNRIG_MATHS(log10) KERNRIG_MATHS(sin) KERNRIG_MATHS(cos) KERNRIG_MATHS(tanh) KERNRIG_MATHS(floor)
KERNRIG_MATHS(ceil) KERNRIG_MATHS(trunc) KERNRIG_MATHS(rint)

KERNRIG_INLINE float saturated(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

// As CUDA converts. NaN gives 0, or only the top bit where either type has 64 bits.
template <class Integer, class Float> KERNRIG_INLINE Integer saturating(Float x) {
  constexpr Integer top = Integer(1ULL << (8 * sizeof(Integer) - 1)), least = top < 0 ? top : 0, most = ~least;
  if (x != x) return sizeof(Float) == 8 || sizeof(Integer) == 8 ? top : 0;
  return x <= Float(least) ? least : x >= Float(most) ? most : Integer(x);
}

#define KERNRIG_BINARY(name, pair_name, result)                                 \
  KERNRIG_SCALAR name(SmallFloat<Fmt> left, typename Like<Fmt>::Scalar right) { \
    float a = left, b = right;                                                  \
    return result;                                                              \
  }                                                                             \
  KERNRIG_PAIR pair_name(SmallPair<Fmt> a, SmallPair<Fmt> b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define KERNRIG_ROUNDED(name, op)                \
  KERNRIG_BINARY(name, name##2, a op b)          \
  KERNRIG_BINARY(name##_rn, name##2_rn, a op b)  \
  KERNRIG_BINARY(name##_sat, name##2_sat, saturated(a op b))
KERNRIG_ROUNDED(__hadd, +)
KERNRIG_ROUNDED(__hsub, -)
KERNRIG_ROUNDED(__hmul, *)
KERNRIG_BINARY(__hdiv, __h2div, a / b)
KERNRIG_BINARY(__hmax, __hmax2, __builtin_fmaxf(a, b))
KERNRIG_BINARY(__hmin, __hmin2, __builtin_fminf(a, b))
KERNRIG_BINARY(__hmax_nan, __hmax2_nan, a != a || a > b ? a : b)
KERNRIG_BINARY(__hmin_nan, __hmin2_nan, a != a || a < b ? a : b)

#define KERNRIG_FUSED(suffix, result)                                                                            \
  KERNRIG_SCALAR __hfma##suffix(SmallFloat<Fmt> a, typename Like<Fmt>::Scalar b, typename Like<Fmt>::Scalar c) { \
    SmallFloat<Fmt> sum = double(float(a)) * float(b) + float(c);                                                \
    return result;                                                                                               \
  }                                                                                                              \
  KERNRIG_PAIR __hfma2##suffix(SmallPair<Fmt> a, SmallPair<Fmt> b, SmallPair<Fmt> c) {                           \
    return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                                       \
  }
KERNRIG_FUSED(, sum)
KERNRIG_FUSED(_sat, saturated(sum))
KERNRIG_FUSED(_relu, sum < 0.f ? 0.f : float(sum))

#define KERNRIG_COMPARISON(name, op)                                                                                   \
  template <class Fmt> KERNRIG_INLINE bool __h##name(SmallFloat<Fmt> a, typename Like<Fmt>::Scalar b) {                \
    return a == a && b == b && float(a) op float(b);                                                                   \
  }                                                                                                                    \
  KERNRIG_PAIR __h##name##2(SmallPair<Fmt> a, SmallPair<Fmt> b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
  template <class Fmt> KERNRIG_INLINE bool __hb##name##2(SmallPair<Fmt> a, SmallPair<Fmt> b) {                         \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                                                 \
  }
KERNRIG_COMPARISON(eq, ==) KERNRIG_COMPARISON(ne, !=) KERNRIG_COMPARISON(lt, <)
KERNRIG_COMPARISON(le, <=) KERNRIG_COMPARISON(gt, >) KERNRIG_COMPARISON(ge, >=)

template <class Fmt> KERNRIG_INLINE bool __hisnan(SmallFloat<Fmt> a) { return a != a; }
template <class Fmt> KERNRIG_INLINE int __hisinf(SmallFloat<Fmt> a) { return (a == INFINITY) - (a == -INFINITY); }
template <class Fmt> KERNRIG_INLINE float __low2float(SmallPair<Fmt> a) { return a.x; }
template <class Fmt> KERNRIG_INLINE float __high2float(SmallPair<Fmt> a) { return a.y; }
KERNRIG_PAIR __lowhigh2highlow(SmallPair<Fmt> a) { return {a.y, a.x}; }

// Toward minus infinity for a direction of -1, zero for 0, plus infinity for 1.
KERNRIG_SCALAR rounded_toward(float x, int direction) {
  SmallFloat<Fmt> y = x;
  bool outward = direction && (direction > 0) == (x > 0);
  float excess = __builtin_fabsf(y) - __builtin_fabsf(x);
  y.__x += outward ? excess < 0 : -(excess > 0);
  return y;
}

#undef KERNRIG_SCALAR
#undef KERNRIG_PAIR
#undef KERNRIG_OPERATOR
#undef KERNRIG_UNARY
#undef KERNRIG_MATHS
#undef KERNRIG_BINARY
#undef KERNRIG_ROUNDED
#undef KERNRIG_FUSED
#undef KERNRIG_COMPARISON

}  // namespace kernrig

// The conversions, whose names spell the type: `name` is half or bfloat16.
#define KERNRIG_CONVERSIONS(name, Fmt, One, Two)                                                        \
  KERNRIG_INLINE float __##name##2float(One a_) { return a_; }                                        \
  KERNRIG_INLINE One __float2##name(float a_) { return a_; }                                          \
  KERNRIG_INLINE One __float2##name##_rn(float a_) { return a_; }                                     \
  KERNRIG_INLINE One __float2##name##_rz(float a_) { return kernrig::rounded_toward<Fmt>(a_, 0); }      \
  KERNRIG_INLINE One __float2##name##_rd(float a_) { return kernrig::rounded_toward<Fmt>(a_, -1); }     \
  KERNRIG_INLINE One __float2##name##_ru(float a_) { return kernrig::rounded_toward<Fmt>(a_, 1); }      \
  KERNRIG_INLINE One __double2##name(double a_) { return a_; }                                        \
  KERNRIG_INLINE One __int2##name##_rn(int a_) { return a_; }                                         \
  KERNRIG_INLINE One __uint2##name##_rn(unsigned a_) { return a_; }                                   \
  KERNRIG_INLINE One __short2##name##_rn(short a_) { return a_; }                                     \
  KERNRIG_INLINE int __##name##2int_rn(One a_) { return kernrig::saturating<int>(__builtin_rintf(a_)); } \
  KERNRIG_INLINE int __##name##2int_rz(One a_) { return kernrig::saturating<int>(float(a_)); }        \
  KERNRIG_INLINE short __##name##_as_short(One a_) { return short(a_.__x); }                          \
  KERNRIG_INLINE unsigned short __##name##_as_ushort(One a_) { return a_.__x; }                       \
  KERNRIG_INLINE One __short_as_##name(short a_) { return kernrig::bit_cast<One>(a_); }               \
  KERNRIG_INLINE One __ushort_as_##name(unsigned short a_) { return kernrig::bit_cast<One>(a_); }     \
  KERNRIG_INLINE Two make_##name##2(One a_, One b_) { return {a_, b_}; }                              \
  KERNRIG_INLINE Two __halves2##name##2(One a_, One b_) { return {a_, b_}; }                          \
  KERNRIG_INLINE Two __##name##2##name##2(One a_) { return {a_, a_}; }                                \
  KERNRIG_INLINE Two __float2##name##2_rn(float a_) { return {a_, a_}; }                              \
  KERNRIG_INLINE Two __floats2##name##2_rn(float a_, float b_) { return {a_, b_}; }                   \
  KERNRIG_INLINE Two __float22##name##2_rn(float2 a_) { return {float(a_.x), float(a_.y)}; }          \
  KERNRIG_INLINE float2 __##name##22float2(Two a_) { return float2{float(a_.x), float(a_.y)}; }       \
  KERNRIG_INLINE One __low2##name(Two a_) { return a_.x; }                                            \
  KERNRIG_INLINE One __high2##name(Two a_) { return a_.y; }                                           \
  KERNRIG_INLINE Two __low2##name##2(Two a_) { return {a_.x, a_.x}; }                                 \
  KERNRIG_INLINE Two __high2##name##2(Two a_) { return {a_.y, a_.y}; }                                \
  KERNRIG_INLINE Two __lows2##name##2(Two a_, Two b_) { return {a_.x, b_.x}; }                        \
  KERNRIG_INLINE Two __highs2##name##2(Two a_, Two b_) { return {a_.y, b_.y}; }
