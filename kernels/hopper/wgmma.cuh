// The warpgroup matrix instruction, at every width, for this program's operand types and layouts.
#pragma once
#include "tiling.cuh"

// Operands 0 to 2 are the descriptors and the accumulate flag, so the sums keep their numbers at every width.
#define NAMES_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define NAMES_32 NAMES_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define NAMES_48 NAMES_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define NAMES_64 NAMES_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define NAMES_80 NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define NAMES_96 NAMES_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define NAMES_112 NAMES_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define NAMES_128 NAMES_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define NAMES_144 NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define NAMES_160 NAMES_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define NAMES_176 NAMES_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define NAMES_192 NAMES_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define NAMES_208 NAMES_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define NAMES_224 NAMES_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define NAMES_240 NAMES_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define NAMES_256 NAMES_240 ", %123, %124, %125, %126, %127, %128, %129, %130"

#define BIND_4(i) SUM(d[i]), SUM(d[i + 1]), SUM(d[i + 2]), SUM(d[i + 3])
#define BIND_8(i) BIND_4(i), BIND_4(i + 4)
#define SUMS_16 BIND_8(0)
#define SUMS_32 SUMS_16, BIND_8(8)
#define SUMS_48 SUMS_32, BIND_8(16)
#define SUMS_64 SUMS_48, BIND_8(24)
#define SUMS_80 SUMS_64, BIND_8(32)
#define SUMS_96 SUMS_80, BIND_8(40)
#define SUMS_112 SUMS_96, BIND_8(48)
#define SUMS_128 SUMS_112, BIND_8(56)
#define SUMS_144 SUMS_128, BIND_8(64)
#define SUMS_160 SUMS_144, BIND_8(72)
#define SUMS_176 SUMS_160, BIND_8(80)
#define SUMS_192 SUMS_176, BIND_8(88)
#define SUMS_208 SUMS_192, BIND_8(96)
#define SUMS_224 SUMS_208, BIND_8(104)
#define SUMS_240 SUMS_224, BIND_8(112)
#define SUMS_256 SUMS_240, BIND_8(120)

#define OPERAND_TYPES "." TEXT(LEFT_TYPE) "." TEXT(RIGHT_TYPE)
#if OPERAND_BYTES == 2
#define SUM "+f"
#define FORM "k16.f32" OPERAND_TYPES
#define MODIFIERS ", 1, 1, " TEXT(LEFT_TRANSPOSED) ", " TEXT(RIGHT_TRANSPOSED)
#elif INTEGER_OPERANDS
#define SUM "+r"
#define FORM "k32.s32" OPERAND_TYPES
#define MODIFIERS ""
#else
#define SUM "+f"
#define FORM "k32.f32" OPERAND_TYPES
#define MODIFIERS ", 1, 1"
#endif

template <int width>
INLINE void wgmma(acc_t* d, u64 left, u64 right, int accumulate) {
#define WGMMA(n)                                                                                \
  if constexpr (width == n)                                                                     \
  asm volatile(                                                                                 \
      "{ .reg .pred p; setp.ne.b32 p, %2, 0;\n"                                                 \
      "wgmma.mma_async.sync.aligned.m64n" #n FORM " {" NAMES_##n "}, %0, %1, p" MODIFIERS "; }" \
      : "+l"(left), "+l"(right), "+r"(accumulate), SUMS_##n)
  WGMMA(16); WGMMA(32); WGMMA(48); WGMMA(64); WGMMA(80); WGMMA(96); WGMMA(112); WGMMA(128);
  WGMMA(144); WGMMA(160); WGMMA(176); WGMMA(192); WGMMA(208); WGMMA(224); WGMMA(240); WGMMA(256);
}

// Describes a quarter of a step. A plain operand has a line for each row; a transposed one has a line for each k,
// with slabs 64 lines apart. Both have the 128-byte swizzle, which repeats every 8 lines.
template <bool transposed>
INLINE u64 descriptor(u32 address, int quarter) {
  constexpr u64 layout = 1ull << 62 | u64(8 * LINE_BYTES >> 4) << 32 | (transposed ? 64 * LINE_BYTES >> 4 : 1) << 16;
  return layout | ((address & 0x3ffff) >> 4) + quarter * (transposed ? 16 * LINE_BYTES >> 4 : LINE_BYTES / 4 >> 4);
}

// Starts one step's product: `width` columns, added to the sums or in their place.
template <int width>
INLINE void start_product(acc_t* sums, u32 left, u32 right, bool accumulate) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int quarter = 0; quarter < 4; ++quarter)
    wgmma<width>(sums, descriptor<LEFT_TRANSPOSED>(left, quarter), descriptor<RIGHT_TRANSPOSED>(right, quarter),
                 accumulate || quarter);
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int pending>
INLINE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

// Keeps the compiler from moving uses of the sums above the wait for them.
template <int count>
INLINE void pin(acc_t (&sums)[count]) {
#pragma unroll
  for (int i = 0; i < count; ++i) asm volatile("" : SUM(sums[i])::"memory");
}
