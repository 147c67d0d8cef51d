// Device maths and bit intrinsics. Approximate ones are as exact as the C library's, within a GPU's domain.
#pragma once

// Two types, so that std::min and a source's own overloads are preferred to these.
template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<decltype(A() + B())>>>
KERNRIG_INLINE constexpr auto min(A a, B b) {
  using T = decltype(a + b);
  return T(b) < T(a) || a != a ? T(b) : T(a);
}
template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<decltype(A() + B())>>>
KERNRIG_INLINE constexpr auto max(A a, B b) {
  using T = decltype(a + b);
  return T(a) < T(b) || a != a ? T(b) : T(a);
}
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }

// Macros, since the C library declares most of these names and exports none.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __powf kernrig_fast_powf
#define rsqrtf kernrig_rsqrtf
#define rsqrt kernrig_rsqrt
#define sinpif kernrig_sinpif
#define cospif kernrig_cospif

inline float rsqrtf(float x) { return float(1 / sqrt(double(x))); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float sinpif(float x) { return float(sin(M_PI * fmod(double(x), 2))); }
inline float cospif(float x) { return float(cos(M_PI * fmod(double(x), 2))); }
inline float normcdff(float x) { return float(erfc(-x * M_SQRT1_2) / 2); }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return fabsf(b) > 0x1p126f ? a * copysignf(0, b) : a / b; }
inline float __powf(float x, float y) { return float(exp2(y * log2(double(x)))); }  // NaN for a negative x
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return kernrig::saturated(x); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

namespace kernrig::cpu {

// Keeps a product from being fused into a later sum.
template <class T> KERNRIG_INLINE T rounded_now(T x) {
  volatile T stored = x;
  return stored;
}

}  // namespace kernrig::cpu

#define KERNRIG_ROUNDED(letter, T)                                                                 \
  inline T __##letter##add_rn(T a, T b) { return kernrig::cpu::rounded_now(a) + kernrig::cpu::rounded_now(b); } \
  inline T __##letter##sub_rn(T a, T b) { return __##letter##add_rn(a, -b); }                      \
  inline T __##letter##mul_rn(T a, T b) { return kernrig::cpu::rounded_now(a * b); }               \
  inline T __##letter##div_rn(T a, T b) { return a / b; }                                          \
  inline T __##letter##rcp_rn(T x) { return 1 / x; }                                               \
  inline T __##letter##sqrt_rn(T x) { return sqrt(x); }
KERNRIG_ROUNDED(f, float)
KERNRIG_ROUNDED(d, double)
#undef KERNRIG_ROUNDED

#define KERNRIG_CONVERSION(T, name, Integer)                                                    \
  inline Integer __##T##2##name##_rn(T x) { return kernrig::saturating<Integer>(rint(x)); }     \
  inline Integer __##T##2##name##_rz(T x) { return kernrig::saturating<Integer>(x); }           \
  inline Integer __##T##2##name##_rd(T x) { return kernrig::saturating<Integer>(floor(x)); }    \
  inline Integer __##T##2##name##_ru(T x) { return kernrig::saturating<Integer>(ceil(x)); }     \
  inline T __##name##2##T##_rn(Integer x) { return T(x); }
#define KERNRIG_TO_INTEGERS(T)                                         \
  KERNRIG_CONVERSION(T, int, int) KERNRIG_CONVERSION(T, uint, unsigned) \
  KERNRIG_CONVERSION(T, ll, long long) KERNRIG_CONVERSION(T, ull, unsigned long long)
KERNRIG_TO_INTEGERS(float)
KERNRIG_TO_INTEGERS(double)
#undef KERNRIG_TO_INTEGERS
#undef KERNRIG_CONVERSION

inline float __double2float_rn(double x) { return float(x); }
KERNRIG_INLINE int __float_as_int(float x) { return kernrig::bit_cast<int>(x); }
KERNRIG_INLINE unsigned __float_as_uint(float x) { return kernrig::bit_cast<unsigned>(x); }
KERNRIG_INLINE float __int_as_float(int x) { return kernrig::bit_cast<float>(x); }
KERNRIG_INLINE float __uint_as_float(unsigned x) { return kernrig::bit_cast<float>(x); }
KERNRIG_INLINE long long __double_as_longlong(double x) { return kernrig::bit_cast<long long>(x); }
KERNRIG_INLINE double __longlong_as_double(long long x) { return kernrig::bit_cast<double>(x); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline double __hiloint2double(int high, int low) {
  return kernrig::bit_cast<double>(uint64_t(high) << 32 | unsigned(low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; ++i) reversed = reversed << 1 | (x >> i & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline int __mul24(int a, int b) { return (int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned c) { return unsigned(max(a, b)) - unsigned(min(a, b)) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return max(a, b) - min(a, b) + c; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return (uint64_t(high) << 32 | low) << (by & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return (uint64_t(high) << 32 | low) >> (by & 31);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
  return by < 32 ? __funnelshift_l(low, high, by) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
  return by < 32 ? __funnelshift_r(low, high, by) : high;
}
KERNRIG_INLINE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  auto byte = [=](int i) {
    return unsigned((uint64_t(high) << 32 | low) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}
inline int __dp4a(char4 a, char4 b, int c) { return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned c) { return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline int __dp4a(int a, int b, int c) { return __dp4a(kernrig::bit_cast<char4>(a), kernrig::bit_cast<char4>(b), c); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned c) {
  return __dp4a(kernrig::bit_cast<uchar4>(a), kernrig::bit_cast<uchar4>(b), c);
}
