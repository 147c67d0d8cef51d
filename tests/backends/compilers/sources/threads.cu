#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__global__ void coordinates(int* out) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int* mine = out + 6 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  mine[0] = blockIdx.z, mine[1] = blockIdx.y, mine[2] = blockIdx.x;
  mine[3] = threadIdx.z, mine[4] = threadIdx.y, mine[5] = threadIdx.x;
}

__global__ void order(int* count, int* out) { out[atomicAdd(count, 1)] = blockIdx.x * blockDim.x + threadIdx.x; }

// Threads past `n` return before the barriers.
__global__ void __launch_bounds__(1024) block_sums(const int* __restrict__ in, int* __restrict__ out, int n) {
  __shared__ alignas(16) int sums[1024];
  if (threadIdx.x >= n) return;
  sums[threadIdx.x] = __ldg(in + blockIdx.x * n + threadIdx.x);
  for (int step = 512; step; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step && threadIdx.x + step < n) sums[threadIdx.x] += sums[threadIdx.x + step];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__global__ void counting_barriers(int* out) {
  int t = threadIdx.x, count = __syncthreads_count(t % 3 == 0);
  out[t] = count * 10000 + !!__syncthreads_and(t < 69) * 1000 + !!__syncthreads_and(1) * 100 +
           !!__syncthreads_or(t == 69) * 10 + !!__syncthreads_or(0);
}

__global__ void no_barrier(int* out) {
  __shared__ int first;
  if (threadIdx.x == 0) first = 7;
  out[threadIdx.x] = first;
}

namespace {
template <class T> __device__ T* dynamic_memory() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}
}  // namespace

// Reports what shared memory held at first, then passes values between two names of the dynamic part.
__global__ void shared_memory(int* before, int* after) {
  extern __shared__ int words[];
  static __shared__ int fixed[64];
  int t = threadIdx.x, i = blockIdx.x * 64 + t;
  before[i] = words[t] & fixed[t];
  words[t] = t, fixed[t] = 1000;
  __syncthreads();
  after[i] = dynamic_memory<int>()[63 - t] + fixed[63 - t];
}

__global__ void shuffles(long long* out) {
  int t = threadIdx.x;
  out += 12 * t;
  out[0] = __shfl_sync(0xffffffff, t, 3);
  out[1] = __shfl_up_sync(0xffffffff, t, 2);
  out[2] = __shfl_down_sync(0xffffffff, double(t), 3, 8);
  out[3] = __shfl_xor_sync(0xffffffff, float(t), 5);
  out[4] = __ballot_sync(0xffffffff, t % 3 == 0);
  out[5] = 2 * __any_sync(0xffffffff, t == 5) + __all_sync(0xffffffff, t != 5);
  out[6] = __match_any_sync(0xffffffff, t % 2);
  out[7] = __reduce_add_sync(0xffffffff, t);
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  out[8] = cg::reduce(tile, t, cg::plus<int>());
  out[9] = tile.meta_group_rank();
  out[10] = cg::inclusive_scan(tile, t), out[11] = cg::exclusive_scan(tile, t);
}

// For 32 lanes.
__global__ void divergent(int* out) {
  int t = threadIdx.x;
  if (t < 16) out[t] = __shfl_sync(0x0000ffff, t, 1);
  else out[t] = __shfl_sync(0xffff0000, t, 17);
  if (t % 4 == 0) out[32 + t] = __activemask();
  __syncthreads();
}

__device__ int arrivals;
__constant__ int answer[] = {42};

__global__ void blocks_meet(int* out) {
  atomicAdd(&arrivals, 1);
  while (*(volatile int*)&arrivals % gridDim.x) {}
  out[blockIdx.x] = answer[0];
}

__global__ void first_waits_for_last(int* flag) {
  if (threadIdx.x == 0) while (atomicCAS(flag, 1, 2) != 1) {}
  if (threadIdx.x == blockDim.x - 1) atomicExch(flag, 1);
}

#ifdef KERNRIG_CPU
__global__ void gathers(int* out) {
  struct Row { int values[32]; } mine;
  for (int i = 0; i < 32; ++i) mine.values[i] = 100 * threadIdx.x + i;
  int sum = kernrig::cpu::warp_gather(mine)[warpSize - 1 - threadIdx.x % warpSize].values[31];
  out[threadIdx.x] = sum + kernrig::cpu::warp_gather(char(threadIdx.x))[1];
}
#endif
