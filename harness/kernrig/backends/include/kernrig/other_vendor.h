// Each vendor's everyday spellings on the other's compiler, so that one source serves both.
#pragma once

namespace kernrig {
// A 32-bit mask of all ones means the whole warp, whatever its size.
template <class Mask> KERNRIG_INLINE constexpr uint64_t lanes_of(Mask mask) {
  return sizeof(Mask) == 8 ? uint64_t(mask) : unsigned(mask) == ~0u ? ~uint64_t(0) : unsigned(mask);
}
}  // namespace kernrig

// Only clang has these vectors. Other compilers would ignore the attribute and leave a scalar, so any use that
// compilers/respelling.py has not rewritten is made an error.
#ifndef __clang__
#define __ext_vector_type__(...) aligned(__ext_vector_type__)
#define ext_vector_type(...) __ext_vector_type__()
#endif
#ifdef __CUDACC_RTC__
#define __vector_size__(...) aligned(__vector_size__)
#endif

#ifndef KERNRIG_HIP
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#endif

#ifndef hipThreadIdx_x
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif

#if defined(KERNRIG_HIP) && defined(__HIPCC_RTC__)
#define __grid_constant__
#define __trap __builtin_trap
// HIP's own forms are absent before ROCm 7, and refuse CUDA's 32-bit masks. A wave runs in step, so only votes heed one.
#define __shfl_sync(mask, ...) ((void)(mask), __shfl(__VA_ARGS__))
#define __shfl_up_sync(mask, ...) ((void)(mask), __shfl_up(__VA_ARGS__))
#define __shfl_down_sync(mask, ...) ((void)(mask), __shfl_down(__VA_ARGS__))
#define __shfl_xor_sync(mask, ...) ((void)(mask), __shfl_xor(__VA_ARGS__))
#define __ballot_sync(mask, ...) (__ballot(__VA_ARGS__) & kernrig::lanes_of(mask))
#define __any_sync(mask, ...) (int(__ballot_sync(mask, __VA_ARGS__) != 0))
#define __all_sync(mask, ...) (int(__ballot_sync(mask, !(__VA_ARGS__)) == 0))
#define __activemask() __ballot(1)
#define __syncwarp(...)                                                                    \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"), __builtin_amdgcn_wave_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront"))

// Some releases of hipRTC from ROCm 7 on have these built in, and no macro tells which. Ours must not clash with them.
#define __hip_bfloat16 kernrig_hip_bfloat16
#define __hip_bfloat162 kernrig_hip_bfloat162
#define __hip_bfloat16_raw kernrig_hip_bfloat16_raw
#define __hip_fp8_e4m3 kernrig_hip_fp8_e4m3
#define __hip_fp8_e5m2 kernrig_hip_fp8_e5m2
#define __hip_fp8_e4m3_fnuz kernrig_hip_fp8_e4m3_fnuz
#define __hip_fp8_e5m2_fnuz kernrig_hip_fp8_e5m2_fnuz
#define __float2bfloat16 kernrig_float2bfloat16
#define __float2bfloat16_rn kernrig_float2bfloat16_rn
#define __float2bfloat16_rz kernrig_float2bfloat16_rz
#define __float2bfloat16_rd kernrig_float2bfloat16_rd
#define __float2bfloat16_ru kernrig_float2bfloat16_ru
#define __double2bfloat16 kernrig_double2bfloat16
#define __int2bfloat16_rn kernrig_int2bfloat16_rn
#define __uint2bfloat16_rn kernrig_uint2bfloat16_rn
#define __short2bfloat16_rn kernrig_short2bfloat16_rn
#define __short_as_bfloat16 kernrig_short_as_bfloat16
#define __ushort_as_bfloat16 kernrig_ushort_as_bfloat16
#define __float2bfloat162_rn kernrig_float2bfloat162_rn
#define __floats2bfloat162_rn kernrig_floats2bfloat162_rn
#define __float22bfloat162_rn kernrig_float22bfloat162_rn
#endif
