// Runs one block's threads as fibers. A thread runs until it ends or must wait; one that never waits needs no stack
// of its own. A warp that can go on runs ahead of the others, which is what exposes a missing barrier.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernrig/cpu/context.h"
#include "kernrig/cpu/runtime.h"

struct Triple {
  unsigned x, y, z;
};

__thread Triple thread_index KERNRIG_PER_THREAD("kernrig_thread_index");
__thread Triple block_index KERNRIG_PER_THREAD("kernrig_block_index");
__thread Triple block_shape KERNRIG_PER_THREAD("kernrig_block_shape");
__thread Triple grid_shape KERNRIG_PER_THREAD("kernrig_grid_shape");
__thread int warp_size KERNRIG_PER_THREAD("kernrig_warp_size");
__thread int lane KERNRIG_PER_THREAD("kernrig_lane");

namespace {

using namespace kernrig::cpu;

using Body = void (*)(void* const* arguments);
constexpr int thread_limit = 1024, lane_limit = 64, warp_limit = thread_limit / 32;
constexpr size_t stack_size = 640 << 10, stack_guard = 64 << 10;  // CUDA allows a thread 512 KiB
int guards_left = 8192;  // each splits a mapping, and Linux allows a process 65,530 of those

struct Fiber {
  void *context, *stack_top;
  Triple index;
  int operand;
  uint64_t value, result;
};

// Lanes that wait in the same warp-wide call.
struct Meeting {
  Lanes lanes;
  Exchange exchange;
  uint64_t arrived;
};

struct Warp {
  uint64_t alive;
  int meeting_count;
  Meeting meetings[lane_limit];
  alignas(gather_limit) char gathered[lane_limit * gather_limit];
};

class Block;
__thread Block* running __attribute__((tls_model("initial-exec")));

class Block {
 public:
  void prepare(Body body, void* const* arguments, bool reversed) {
    body_ = body, arguments_ = arguments, reversed_ = reversed;
    warp_shift_ = __builtin_ctz(warp_size);
    count_ = 0;
    for (unsigned z = 0; z < block_shape.z; ++z)
      for (unsigned y = 0; y < block_shape.y; ++y)
        for (unsigned x = 0; x < block_shape.x; ++x) fibers_[count_++].index = {x, y, z};
    warp_count_ = (count_ + warp_size - 1) >> warp_shift_;
    running = this;
  }

  void run() {
    for (int w = 0; w < warp_count_; ++w) {
      int lanes = count_ - w * warp_size < warp_size ? count_ - w * warp_size : warp_size;
      warps_[w].alive = ~uint64_t(0) >> (64 - lanes);
      at_barrier_[w] = 0;
    }
    alive_ = count_;
    started_ = stacks_used_ = 0;
    kernrig_switch(&caller_, fresh_stack(), start_threads);
  }

  Tally barrier(bool predicate) {
    at_barrier_[current_ >> warp_shift_] |= uint64_t(1) << lane;
    tally_.agreed += predicate;
    if (++tally_.arrived == alive_) open_barrier();
    leave();
    return last_tally_;
  }

  uint64_t exchange(Lanes lanes, Exchange exchange, uint64_t value, int operand) {
    Fiber& fiber = fibers_[current_];
    Warp& warp = warps_[current_ >> warp_shift_];
    if (!(lanes.mask >> lane & 1)) kernrig_fault("a lane called a warp-wide function with a mask that leaves it out");
    if (warp_size == 32) lanes.mask &= ~0u;
    fiber.value = value, fiber.operand = operand;
    Meeting *meeting = warp.meetings, *end = meeting + warp.meeting_count;
    while (meeting < end && (meeting->lanes.mask != lanes.mask || meeting->lanes.line != lanes.line ||
                             meeting->exchange != exchange)) ++meeting;
    if (meeting == end) *meeting = {lanes, exchange, 0}, ++warp.meeting_count;
    meeting->arrived |= uint64_t(1) << lane;
    if (is_complete(warp, *meeting)) conclude(warp, *meeting);
    leave();
    return fiber.result;
  }

  // Lets every other thread that can run do so, for a thread that polls.
  void yield() {
    ready_[tail_++ % thread_limit] = current_;
    if (started_ == count_) return leave();
    kernrig_switch(&fibers_[current_].context, fresh_stack(), start_threads);
  }

  bool is_local_variable(const void* address) const {
    return __builtin_frame_address(0) < address && address < fibers_[current_].stack_top;
  }

 private:
  static void start_threads() {
    Block& block = *running;
    do {
      block.enter(block.reversed_ ? block.count_ - 1 - block.started_ : block.started_);
      ++block.started_;
      block.fibers_[block.current_].stack_top = __builtin_frame_address(0);
      block.body_(block.arguments_);
      block.retire();
    } while (block.head_ == block.tail_ && block.started_ < block.count_);
    if (block.alive_) block.leave();
    void* abandoned;
    kernrig_switch(&abandoned, block.caller_, nullptr);
  }

  void enter(int thread) {
    current_ = thread;
    thread_index = fibers_[thread].index;
    lane = thread & (warp_size - 1);
  }

  // Nobody waits for a thread that has returned.
  void retire() {
    Warp& warp = warps_[current_ >> warp_shift_];
    warp.alive &= ~(uint64_t(1) << lane);
    --alive_;
    for (int i = warp.meeting_count; i--;)
      if (is_complete(warp, warp.meetings[i])) conclude(warp, warp.meetings[i]);
    if (alive_ && tally_.arrived == alive_) open_barrier();
  }

  void leave() {
    int leaving = current_;
    if (head_ == tail_) {
      if (started_ < count_) return kernrig_switch(&fibers_[leaving].context, fresh_stack(), start_threads);
      resolve_divergence();
    }
    enter(ready_[head_++ % thread_limit]);
    if (current_ != leaving) kernrig_switch(&fibers_[leaving].context, fibers_[current_].context, nullptr);
  }

  // Ahead of all that are ready, in this launch's order.
  void push_front(int warp, uint64_t lanes) {
    while (lanes) {
      int each = reversed_ ? __builtin_ctzll(lanes) : 63 - __builtin_clzll(lanes);
      lanes ^= uint64_t(1) << each;
      ready_[--head_ % thread_limit] = (warp << warp_shift_) + each;
    }
  }

  void open_barrier() {
    last_tally_ = tally_;
    tally_ = {};
    for (int i = 0; i < warp_count_; ++i) {
      int w = reversed_ ? i : warp_count_ - 1 - i;
      push_front(w, at_barrier_[w]);
      at_barrier_[w] = 0;
    }
  }

  static bool is_complete(const Warp& warp, const Meeting& meeting) {
    return !(meeting.lanes.mask & warp.alive & ~meeting.arrived);
  }

  void conclude(Warp& warp, Meeting& meeting) {
    const int w = &warp - warps_;
    const uint64_t arrived = meeting.arrived;
    Fiber* const lanes = fibers_ + (w << warp_shift_);
    auto each_lane = [&](auto visit) {
      for (uint64_t rest = arrived; rest; rest &= rest - 1) visit(lanes[__builtin_ctzll(rest)], __builtin_ctzll(rest));
    };
    switch (meeting.exchange) {
      case Exchange::shuffle: {
        // An absent lane's value is undefined on CUDA, so it is poison. HIP's maskless forms read 0.
        const uint64_t absent = meeting.lanes.line ? 0 : ~uint64_t(0);
        each_lane(
            [&](Fiber& f, int) { f.result = arrived >> (f.operand & 63) & 1 ? lanes[f.operand & 63].value : absent; });
        break;
      }
      case Exchange::ballot: {
        uint64_t votes = 0;
        each_lane([&](Fiber& f, int i) { votes |= f.value << i; });
        each_lane([&](Fiber& f, int) { f.result = votes; });
        break;
      }
      case Exchange::match:
        each_lane([&](Fiber& f, int) {
          f.result = 0;
          each_lane([&](Fiber& other, int i) { f.result |= uint64_t(other.value == f.value) << i; });
        });
        break;
      case Exchange::gather:
        if (__builtin_popcountll(arrived) != warp_size)
          kernrig_fault("a matrix instruction needs every lane of the warp");
        each_lane([&](Fiber& f, int i) {
          memcpy(warp.gathered + i * f.operand, (const void*)f.value, f.operand);
          f.result = uintptr_t(warp.gathered);
        });
    }
    meeting = warp.meetings[--warp.meeting_count];
    push_front(w, arrived);
  }

  // Every thread waits. A maskless call goes on with the lanes that came; the earliest in the source is in a branch
  // that the later ones follow.
  void resolve_divergence() {
    for (int i = 0; i < warp_count_; ++i) {
      Warp& warp = warps_[reversed_ ? warp_count_ - 1 - i : i];
      Meeting* earliest = nullptr;
      for (Meeting* each = warp.meetings; each < warp.meetings + warp.meeting_count; ++each)
        if (each->lanes.line && (!earliest || each->lanes.line < earliest->lanes.line)) earliest = each;
      if (earliest) return conclude(warp, *earliest);
    }
    int w = 0;
    while (!warps_[w].meeting_count) ++w;
    const Meeting& stuck = warps_[w].meetings[0];
    enter((w << warp_shift_) + __builtin_ctzll(stuck.arrived));
    char cause[256];
    snprintf(
        cause, sizeof cause,
        "deadlock at a divergent barrier: lanes %#lx of warp %d wait in a warp-wide call for lanes %#lx, which wait "
        "in another, or at __syncthreads()",
        stuck.arrived, w, stuck.lanes.mask & warps_[w].alive & ~stuck.arrived);
    kernrig_fault(cause);
  }

  void* fresh_stack() {
    int i = stacks_used_++;
    if (!stacks_[i]) {
      void* memory = mmap(nullptr, stack_size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
      if (memory == MAP_FAILED) kernrig_fault("out of memory for the threads' stacks");
      madvise(memory, stack_size, MADV_NOHUGEPAGE);
      if (__atomic_sub_fetch(&guards_left, 1, __ATOMIC_RELAXED) > 0) mprotect(memory, stack_guard, PROT_NONE);
      // Staggered, or the tops of all stacks would compete for the same few cache sets.
      stacks_[i] = (char*)memory + stack_size - i * 832 % (32 << 10);
    }
    return stacks_[i];
  }

  Body body_;
  void* const* arguments_;
  void* caller_;
  bool reversed_;
  int count_, warp_count_, warp_shift_, current_, started_, alive_, stacks_used_;
  unsigned head_, tail_;
  Tally tally_, last_tally_;
  uint64_t at_barrier_[warp_limit];
  short ready_[thread_limit];
  char* stacks_[thread_limit];
  Fiber fibers_[thread_limit];
  Warp warps_[warp_limit];
};

}  // namespace
