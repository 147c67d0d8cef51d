// Cooperative groups: the thread block, and tiles of up to a warp.
#pragma once

namespace cooperative_groups {

struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

template <unsigned Size_, class Parent_ = void> class thread_block_tile {
  static_assert(Size_ <= warpSize, "the CPU back end has no tiles wider than a warp; see the manifest's `backends`");
  unsigned parent_size_;

  static unsigned first_lane() { return __lane_id() & -Size_; }
  static uint64_t mask() { return ~uint64_t(0) >> (64 - Size_) << first_lane(); }

 public:
  explicit thread_block_tile(unsigned parent_size) : parent_size_(parent_size) {}
  template <class Other_>
  thread_block_tile(const thread_block_tile<Size_, Other_>& other) : parent_size_(other.meta_group_size() * Size_) {}

  static constexpr unsigned size() { return Size_; }
  static constexpr unsigned num_threads() { return Size_; }
  static unsigned thread_rank() { return __lane_id() % Size_; }
  unsigned meta_group_rank() const { return thread_block::thread_rank() % parent_size_ / Size_; }
  unsigned meta_group_size() const { return (parent_size_ + Size_ - 1) / Size_; }
  static void sync() { __syncwarp(mask()); }
  template <class T_> static T_ shfl(T_ value, int rank) { return __shfl_sync(mask(), value, rank, Size_); }
  template <class T_> static T_ shfl_up(T_ value, int by) { return __shfl_up_sync(mask(), value, by, Size_); }
  template <class T_> static T_ shfl_down(T_ value, int by) { return __shfl_down_sync(mask(), value, by, Size_); }
  template <class T_> static T_ shfl_xor(T_ value, int bits) { return __shfl_xor_sync(mask(), value, bits, Size_); }
  static kernrig_lanes ballot(int vote) { return __ballot_sync(mask(), vote) >> first_lane(); }
  static int any(int vote) { return __any_sync(mask(), vote); }
  static int all(int vote) { return __all_sync(mask(), vote); }
};

inline thread_block this_thread_block() { return {}; }
template <class Group_> void sync(const Group_& group) { group.sync(); }
template <unsigned Size_, class Parent_> thread_block_tile<Size_, Parent_> tiled_partition(const Parent_& parent) {
  return thread_block_tile<Size_, Parent_>(parent.size());
}

template <class T_> struct plus { T_ operator()(T_ a, T_ b) const { return a + b; } };
template <class T_> struct less { T_ operator()(T_ a, T_ b) const { return b < a ? b : a; } };
template <class T_> struct greater { T_ operator()(T_ a, T_ b) const { return a < b ? b : a; } };

template <class Tile_, class T_, class Combine_> T_ reduce(const Tile_& tile, T_ value, Combine_ combine) {
  for (int bit = Tile_::size() / 2; bit; bit /= 2) value = combine(value, tile.shfl_xor(value, bit));
  return value;
}

template <class Tile_, class T_, class Combine_ = plus<T_>>
T_ inclusive_scan(const Tile_& tile, T_ value, Combine_ combine = {}) {
  for (unsigned by = 1; by < Tile_::size(); by *= 2) {
    T_ before = tile.shfl_up(value, by);
    if (tile.thread_rank() >= by) value = combine(value, before);
  }
  return value;
}

template <class Tile_, class T_, class Combine_ = plus<T_>>
T_ exclusive_scan(const Tile_& tile, T_ value, Combine_ combine = {}) {
  T_ before = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
  return tile.thread_rank() ? before : T_{};
}

}  // namespace cooperative_groups
