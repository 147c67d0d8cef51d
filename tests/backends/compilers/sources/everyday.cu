// Compiles on every back end. On the CPU, `failed` gets the line of a check that does not hold.
#define max(a, b) ((a) > (b) ? (a) : (b))
#include <cstdlib>
#undef max

#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <math_constants.h>
#include <stdint.h>

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <type_traits>
#include <utility>

#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

#if defined(KERNRIG_CUDA) + defined(KERNRIG_HIP) + defined(KERNRIG_CPU) != 1 || KERNRIG_WARP_SIZE % 32
#error "wrong macros"
#endif

static_assert(std::is_same<std::conditional_t<true, std::uint8_t, int>, unsigned char>::value);
static_assert(std::is_same_v<std::decay_t<const int&>, std::remove_cv_t<volatile int>> && std::is_integral_v<long>);
static_assert(std::numeric_limits<int8_t>::min() == -128 && std::numeric_limits<unsigned>::max() == UINT_MAX);
static_assert(std::numeric_limits<float>::lowest() == -FLT_MAX && std::make_index_sequence<3>::size() == 3);
static_assert(alignof(float4) == 16 && alignof(half2) == 4 && alignof(uchar4) == 4 && sizeof(int3) == 12);
static_assert(std::is_trivially_copyable_v<kernrig::fp8_e4m3_fnuz_t> && sizeof(kernrig::int4_t) == 1);

constexpr int twice(int x) { return 2 * x; }
__device__ __noinline__ float thrice(float x) { return 3 * x; }

__global__ void everyday(int* failed, float one) {
  const int unit = twice(one) / 2;
  assert(unit == 1);
  if (!unit) printf("%d\n", hipThreadIdx_x);

  half h = __float2half(1.5f * one);
  half2 pair = __floats2half2_rn(one, 2 * one);
  CHECK(__half2float(h * h + h) == 3.75f && __half2float(__hfma(h, h, __hneg(h))) == 0.75f);
  CHECK(__hgt(h, __float2half(1)) && h < half(2.0f) && __half_as_ushort(h) == 0x3e00);
  CHECK(__high2float(__hfma2(pair, pair, __half2half2(h))) == 5.5f && __half22float2(pair + pair).x == 2);
  CHECK(__half2float(__float2half_rz(one + 0.0009f)) == 1 && __half2float(__float2half_ru(one + 1e-6f)) > 1);
  CHECK(__half2float(__float2half_rd(-one - 1e-6f)) < -1 && __half2float(hsqrt(half(4 * one))) == 2);
  h += h;
  CHECK(float(h) == 3);

  __nv_bfloat16 b = __float2bfloat16(3 * one);
  __nv_bfloat162 both = __halves2bfloat162(b, __hadd(b, b));
  CHECK(__bfloat1622float2(__hmul2(both, both)).y == 36 && float(__hip_bfloat16(257 * one)) == 256);
  CHECK(float(__nv_fp8_e4m3(1000 * one)) == 448 && __nv_fp8_e5m2(one).__x == 0x3c);

  float4 v = make_float4(one, 2, 3, 4);
  CHECK(__ldg(&v).w == 4 && make_int2(unit, 5).y == 5 && thrice(one) == 3);
  CHECK(min(unit, 2) == 1 && max(one, 2.0f) == 2 && std::max(unit, 3) == 3 && fmaxf(-INFINITY, one) == 1);
  CHECK(__expf(one - 1) == 1 && rsqrtf(4 * one) == 0.5f && __fdividef(one, 4) == 0.25f && std::sqrt(9 * one) == 3);
  CHECK(isnan(NAN * one) && std::isinf(CUDART_INF_F * one) && std::abs(-one) == 1 && __saturatef(2 * one) == 1);
  CHECK(__float2int_rn(2.5f * one) == 2 && __float2int_rz(1e20f * one) == INT_MAX && __float_as_uint(one) == 0x3f800000);
  CHECK(__popc(7 * unit) == 3 && __clz(unit) == 31 && __ffs(8 * unit) == 4 && __brev(unit) == 0x80000000);
  CHECK(__umulhi(0x80000000, 6 * unit) == 3 && __mul24(-unit, 5) == -5);
  CHECK(__byte_perm(0x33221100, 0x77665544 * unit, 0x1473) == 0x11447733 && __funnelshift_r(0, unit, 4) == 0x10000000);
  CHECK(__shfl_xor_sync(0xffffffff, one, 0) == 1 && __shfl(unit, 0) == 1 && __any_sync(0xffffffff, unit));
  CHECK(__ballot_sync(__activemask(), unit) == 1 && __all_sync(1, unit) && !__all_sync(1, !unit));
  __syncwarp();
  __threadfence();
}
