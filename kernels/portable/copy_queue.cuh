// cp.async (sm_80 and later): a thread's copies from global to shared memory, which land in their own time.
#pragma once
#ifdef KERNRIG_CPU
#include "cpu_model.h"
#endif

namespace portable {

#ifdef KERNRIG_CPU
using model::CopyQueue;
#else
struct CopyQueue {
  // A source that does not exist is not read, and gives zeros.
  template <int BYTES> __device__ __forceinline__ void start(void* to, const void* from, bool exists) {
#define COPY(cache)                                                                             \
  asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %3, 0;\n"                              \
               "cp.async." cache ".shared.global.L2::128B [%0], [%1], %2, absent; }"            \
               :                                                                                \
               : "r"(unsigned(__cvta_generic_to_shared(to))), "l"(from), "n"(BYTES), "r"(+exists) \
               : "memory")
    if constexpr (BYTES == 16) COPY("cg");  // only these can bypass L1
    else COPY("ca");
  }

  __device__ __forceinline__ void end_batch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

  // Until all but the latest PENDING batches have landed.
  template <int PENDING> __device__ __forceinline__ void wait() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
  }
};
#endif

}  // namespace portable
