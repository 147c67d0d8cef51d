// Grouped GEMM for sm_90a: persistent and warp-specialised, with TMA and wgmma, in one launch for all groups.
// The macros come from kernel.yaml and planner.py. Start reading at tiling.cuh.
#include "consumer.cuh"
#include "direct.cuh"
#include "producer.cuh"
#if REPACKS
#include "repack.cuh"
#endif

#if MULTICAST * ABREAST * SPLIT_K > 1
#define CLUSTERED __cluster_dims__(CLUSTER, 1, 1)
#else
#define CLUSTERED
#endif

// Three warpgroups start with 168 registers a thread, and four with 128. Wide tiles need the loader's share too.
constexpr bool TRADES_REGISTERS =
    CONSUMERS == 3 || (CONSUMERS == 2 && WIDTH > (PROMOTES || OUT_BITS == 32 ? 96 : 160));
constexpr int LOADER_REGISTERS = CONSUMERS == 3 ? 40 : 56, CONSUMER_REGISTERS = CONSUMERS == 3 ? 152 : 224;

__global__ void CLUSTERED __launch_bounds__((CONSUMERS + 1) * WARPGROUP, 1) gemm(const __grid_constant__ Work work) {
  const int warp = warp_index();
  if (DIRECT_STEPS) load_directly(work, warp);
  if (warp / 4 == CONSUMERS) {
    if (TRADES_REGISTERS) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(LOADER_REGISTERS));
    produce(work, warp % 4);
  } else {
    if (TRADES_REGISTERS) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
    consume(work, warp / 4, Epilogue{});
  }
}
