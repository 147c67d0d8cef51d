// The end of an emulated kernel's prelude: what host functions must not see, and what cannot be precompiled.
#pragma once

constexpr int warpSize = KERNRIG_WARP_SIZE;

// As wide as the warp, since kernels invert and shift these.
using kernrig_lanes = std::conditional_t<warpSize == 32, unsigned, unsigned long long>;

inline kernrig_lanes __activemask(int line = __builtin_LINE()) { return __ballot(1, line); }
template <class Mask> kernrig_lanes __ballot_sync(Mask mask, int vote) {
  return kernrig::cpu::ballot(kernrig::cpu::masked(mask), vote);
}
template <class Mask, class T> kernrig_lanes __match_any_sync(Mask mask, T value) {
  using namespace kernrig::cpu;
  return kernrig_exchange(masked(mask), Exchange::match, word(value), 0);
}
template <class Mask, class T> kernrig_lanes __match_all_sync(Mask mask, T value, int* all) {
  kernrig_lanes present = __ballot_sync(mask, 1);
  *all = __match_any_sync(mask, value) == present;
  return *all ? present : 0;
}

#ifdef __x86_64__
// No GPU access needs more than 16 bytes of alignment, whatever its type says, and these instructions would.
asm(R"(
  .irp kind, ps, pd
    .macro vmova\kind operands:vararg; vmovu\kind \operands; .endm
  .endr
  .macro vmovdqa operands:vararg; vmovdqu \operands; .endm
  .irp bits, 32, 64
    .macro vmovdqa\bits operands:vararg; vmovdqu\bits \operands; .endm
  .endr
)");
#endif

#define __noinline__

// Another fiber writes through the same pointer during a barrier, which the C++ compiler would take as impossible.
#define __restrict__
#define __restrict
