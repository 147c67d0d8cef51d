// What the matrix instructions and cp.async do, for the CPU back end. The layouts are the vendors' tables of which lane
// and register holds which element. They share no code with the loaders, so a loader that misreads them fails here too.
#pragma once

namespace model {

struct Position {
  int row, column;
};

// PTX ISA, "Matrix Fragments for mma.m16n8k16 with floating point type" and "Matrix Fragments for mma.m16n8k32".
// `i` counts a lane's elements in register order.
template <class Element> struct MmaSync {
  static constexpr bool BYTES = sizeof(Element) == 1;
  static constexpr int LANES = 32, M = 16, N = 8, K = BYTES ? 32 : 16;

  static constexpr Position a(int lane, int i) {
    const int group = lane >> 2, thread = lane & 3;
    if (BYTES) return {i < 4 || (8 <= i && i < 12) ? group : group + 8, thread * 4 + (i & 3) + (i >= 8 ? 16 : 0)};
    return {i < 2 || (4 <= i && i < 6) ? group : group + 8, thread * 2 + (i & 1) + (i >= 4 ? 8 : 0)};
  }

  static constexpr Position b(int lane, int i) {
    const int group = lane >> 2, thread = lane & 3;
    if (BYTES) return {thread * 4 + (i & 3) + (i >= 4 ? 16 : 0), group};
    return {thread * 2 + (i & 1) + (i >= 2 ? 8 : 0), group};
  }

  static constexpr Position d(int lane, int i) { return {(lane >> 2) + (i >= 2 ? 8 : 0), (lane & 3) * 2 + (i & 1)}; }
};

// AMD CDNA ISA, "Matrix Arithmetic Instructions": the 16 x 16 x DEPTH forms with one block and 32-bit results.
template <int DEPTH> struct Mfma {
  static constexpr int LANES = 64, M = 16, N = 16, K = DEPTH;

  static constexpr Position a(int lane, int i) { return {lane & 15, (lane >> 4) * (K / 4) + i}; }
  static constexpr Position b(int lane, int i) { return {(lane >> 4) * (K / 4) + i, lane & 15}; }
  static constexpr Position d(int lane, int i) { return {4 * (lane >> 4) + i, lane & 15}; }
};

inline int lane_id() { return threadIdx.x % KERNRIG_WARP_SIZE; }

// Lanes 8q to 8q + 7 name the rows of the q-th 8 x 8 matrix of 16-bit elements. Register q of lane l gets elements
// 2 (l mod 4) and the next of row l / 4, or of that column when transposed.
template <bool TRANSPOSED> void ldmatrix_x4(unsigned (&registers)[4], const void* row) {
  using Half [[gnu::may_alias]] = unsigned short;
  if (reinterpret_cast<unsigned long long>(row) % 16) __builtin_trap();  // a misaligned address, as on the device
  const void* const* rows = kernrig::cpu::warp_gather(row);
  const int line = lane_id() >> 2, place = 2 * (lane_id() & 3);
  for (int q = 0; q < 4; ++q, rows += 8) {
    const auto at = [&](int r, int c) -> unsigned { return static_cast<const Half*>(rows[r])[c]; };
    registers[q] =
        TRANSPOSED ? at(place, line) | at(place + 1, line) << 16 : at(line, place) | at(line, place + 1) << 16;
  }
}

template <class Sum> struct Registers {
  Sum* d;
  const void *a, *b;
};

template <class Sum, class Element> Sum element(const void* registers, int index) {
  Element value;
  __builtin_memcpy(static_cast<void*>(&value), static_cast<const Element*>(registers) + index, sizeof value);
  return Sum(value);
}

template <class Layout, class Element, int I, int J, class Sum>
[[gnu::noinline]] void multiply_for_warp(const Registers<Sum>* lanes) {
  constexpr int M = Layout::M, N = Layout::N, K = Layout::K, LANES = Layout::LANES;
  constexpr int IN_A = M * K / LANES, IN_B = K * N / LANES, IN_D = M * N / LANES;
  Sum a[I * M][K], b[K][J * N], d[I * M][J * N];
  for (int lane = 0; lane < LANES; ++lane) {
    for (int i = 0; i < I; ++i)
#pragma GCC unroll 16
      for (int e = 0; e < IN_A; ++e) {
        const Position at = Layout::a(lane, e);
        a[i * M + at.row][at.column] = element<Sum, Element>(lanes[lane].a, i * IN_A + e);
      }
    for (int j = 0; j < J; ++j)
#pragma GCC unroll 8
      for (int e = 0; e < IN_B; ++e) {
        const Position at = Layout::b(lane, e);
        b[at.row][j * N + at.column] = element<Sum, Element>(lanes[lane].b, j * IN_B + e);
      }
  }
  for (int row = 0; row < I * M; ++row)
    for (int column = 0; column < J * N; ++column) {
      Sum sum = 0;
#pragma GCC unroll 32
      for (int k = 0; k < K; ++k) sum += a[row][k] * b[k][column];
      d[row][column] = sum;
    }
  for (int lane = 0; lane < LANES; ++lane)
    for (int i = 0; i < I; ++i)
      for (int j = 0; j < J; ++j)
#pragma GCC unroll 4
        for (int e = 0; e < IN_D; ++e) {
          const Position at = Layout::d(lane, e);
          lanes[lane].d[(i * J + j) * IN_D + e] += d[i * M + at.row][j * N + at.column];
        }
}

// I x J instructions: d[i][j] += a[i] b[j]. One lane does the whole warp's arithmetic, which then vectorises.
template <class Layout, class Element, int I, int J, class Sum> void multiply(Sum* d, const void* a, const void* b) {
  static_assert(Layout::LANES == KERNRIG_WARP_SIZE, "this instruction belongs to the other warp size");
  const Registers<Sum>* lanes = kernrig::cpu::warp_gather(Registers<Sum>{d, a, b});
  if (lane_id() == 0) multiply_for_warp<Layout, Element, I, J>(lanes);
  kernrig::cpu::warp_gather(0);  // the other lanes wait here for their results
}

// A copy spoils its destination as it starts and lands only when waited for, so a missing barrier or wait gives NaN.
class CopyQueue {
  struct Copy {
    void* to;
    const void* from;  // null for zeros
    int bytes, batch;
  };
  static constexpr unsigned ROOM = 256;
  Copy ring[ROOM];
  unsigned started = 0, landed = 0;
  int batch = 0;

 public:
  template <int BYTES> void start(void* to, const void* from, bool exists) {
    const auto addresses = reinterpret_cast<unsigned long long>(to) | reinterpret_cast<unsigned long long>(from);
    if ((exists && addresses % BYTES) || started - landed == ROOM) __builtin_trap();
    __builtin_memset(to, 0xFF, BYTES);
    ring[started++ % ROOM] = {to, exists ? from : nullptr, BYTES, batch};
  }

  void end_batch() { ++batch; }

  template <int PENDING> [[gnu::noinline]] void wait() {
    static constexpr char ZEROS[16] = {};
    for (; landed != started && ring[landed % ROOM].batch < batch - PENDING; ++landed) {
      const Copy& copy = ring[landed % ROOM];
      __builtin_memcpy(copy.to, copy.from ? copy.from : ZEROS, copy.bytes);
    }
  }
};

}  // namespace model
