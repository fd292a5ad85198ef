// What the shim and a kernel library that it has compiled know of each other.
#pragma once

struct uint3 {
  unsigned x, y, z;
};

extern uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

enum class Wait { Shuffle, Warp, Block, Cluster };

// Suspends the running thread until all that it waits for have reached the same line.
// A shuffle gives back the `value` of lane `source`.
unsigned wait(Wait kind, int line, unsigned value = 0, unsigned source = 0);

void grid_barrier(int line, unsigned* arrivals, unsigned expected);
void cluster_barrier(int line);

struct Slot {
  alignas(8) char bytes[16];
};

struct Parameter {
  unsigned bytes;
  bool is_pointer;
};

struct Kernel {
  const char* name;
  unsigned max_threads;
  unsigned parameter_count;
  const Parameter* parameters;
  // Each argument lies at the start of a slot.
  void (*run)(const Slot* slots);
};

}  // namespace shim
