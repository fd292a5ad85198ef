// The loop over time. A row of blocks along x takes one direction of `GROUP` sequences of similar
// length. Each block of the row, a part, computes `units` of the hidden units. Where the GPU has
// clusters there are up to eight parts, so that a part's weights can stay in shared memory, and
// the parts pass each step's result to each other through global memory. Elsewhere there is one.
//
// `gates` is tokens by directions by gates by units; `cells` and `y` are tokens by directions by units.

constexpr int THREADS = 256, GROUP = 4;

// A step multiplies `GROUP` rows of `depth` numbers by a part's `depth` by `columns` weights.
struct Part {
  int hidden, units, depth, columns, splits, direction;
  // The first token and the length of each sequence, the longest first. An absent one has length 0.
  int* spans;
  float4* factors;  // depth; one lane a sequence
  float* partials;  // splits by GROUP by columns
  float* states;    // GROUP by units
  float4* own_weights;
  const float4* packed;
  bool resident;

  __device__ Part(const int* all_spans, const float4* all_packed, int hidden, int units, int depth, int columns, int splits,
                  bool resident)
      : hidden(hidden), units(units), depth(depth), columns(columns), splits(splits), direction(blockIdx.y), resident(resident) {
    spans = reinterpret_cast<int*>(shared);
    factors = reinterpret_cast<float4*>(shared + 2 * GROUP);
    partials = shared + 2 * GROUP + GROUP * depth;
    states = partials + splits * GROUP * columns;
    own_weights = reinterpret_cast<float4*>(states + GROUP * units);
    int quads = depth * columns / 4;
    packed = all_packed + (direction * gridDim.x + blockIdx.x) * quads;

    if (threadIdx.x < 2 * GROUP) spans[threadIdx.x] = all_spans[blockIdx.z * 2 * GROUP + threadIdx.x];
    for (int item = threadIdx.x; item < GROUP * units; item += THREADS) states[item] = 0.0f;
    if (resident) {
#pragma unroll 8
      for (int quad = threadIdx.x; quad < quads; quad += THREADS) own_weights[quad] = packed[quad];
    }
    __syncthreads();
  }

  __device__ int len(int sequence) const { return spans[2 * sequence + 1]; }
  // The row of a step, counting each direction of each token as a row.
  __device__ int row(int sequence, int step) const {
    return 2 * (spans[2 * sequence] + (direction == 0 ? step : len(sequence) - 1 - step)) + direction;
  }

  // An item is one unit of one sequence. It stays with one thread throughout.
  __device__ int unit(int item) const { return blockIdx.x * units + item % units; }
  __device__ bool is_live(int item, int step) const {
    return item < GROUP * units && unit(item) < hidden && step < len(item / units);
  }

  __device__ void multiply_by(const float4* weights) const {
    int quads = columns / 4;
    for (int task = threadIdx.x; task < quads * splits; task += THREADS) {
      int quad = task % quads, split = task / quads;
      float4 sums[GROUP] = {};
#pragma unroll 8
      for (int k = split; k < depth; k += splits) {
        float4 w = weights[k * quads + quad], four = factors[k];
        float x[GROUP] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int n = 0; n < GROUP; n++)
          sums[n] = make_float4(fmaf(x[n], w.x, sums[n].x), fmaf(x[n], w.y, sums[n].y), fmaf(x[n], w.z, sums[n].z),
                                fmaf(x[n], w.w, sums[n].w));
      }
#pragma unroll
      for (int n = 0; n < GROUP; n++) reinterpret_cast<float4*>(partials)[(split * GROUP + n) * quads + quad] = sums[n];
    }
  }

  // Multiplies the rows that all parts wrote to `values` at `step`, or zeros for a sequence that has no such step.
  __device__ void multiply(const float* values, int step) const {
    int starts[GROUP];
#pragma unroll
    for (int n = 0; n < GROUP; n++) starts[n] = 0 <= step && step < len(n) ? row(n, step) * depth : -1;
#pragma unroll 4
    for (int k = threadIdx.x; k < depth; k += THREADS) {
      float x[GROUP];
#pragma unroll
      for (int n = 0; n < GROUP; n++) x[n] = starts[n] >= 0 ? values[starts[n] + k] : 0.0f;
      factors[k] = make_float4(x[0], x[1], x[2], x[3]);
    }
    __syncthreads();
    // Two calls, so that each is compiled for its own kind of memory.
    if (resident) multiply_by(own_weights);
    else multiply_by(packed);
    __syncthreads();
  }

  __device__ float product(int sequence, int column) const {
    float sum = 0.0f;
#pragma unroll 8
    for (int split = 0; split < splits; split++) sum += partials[(split * GROUP + sequence) * columns + column];
    return sum;
  }
};

// Waits for every part, and makes their writes visible.
__device__ __forceinline__ void wait_for_parts() {
#if __CUDA_ARCH__ >= 900
  if (gridDim.x > 1) {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    return;
  }
#endif
  __syncthreads();
}

// Lays the weights out as directions by parts by depth by columns, padded with zeros. Going forward,
// depth is `hidden` and the columns are the four gates of the part's units. Going back, depth is
// every gate and the columns are the part's units.
extern "C" __global__ void pack(const float* recurrent, int hidden, int parts, int units, bool back, float* packed, int len) {
  int index = element();
  if (index >= len) return;
  int depth = back ? 4 * hidden : hidden, columns = back ? units : 4 * units;
  int column = index % columns, k = index / columns % depth, slab = index / columns / depth;
  int unit = slab % parts * units + column % units, first_row = slab / parts * 4 * hidden;
  int source = back ? (first_row + k) * hidden + unit : (first_row + column / units * hidden + unit) * hidden + k;
  packed[index] = unit < hidden ? recurrent[source] : 0.0f;
}

__device__ __forceinline__ float4 load_gates(const float* first, int hidden) {
  return make_float4(first[0], first[hidden], first[2 * hidden], first[3 * hidden]);
}

__device__ __forceinline__ void store_gates(float* first, int hidden, float i, float f, float g, float o) {
  first[0] = i;
  first[hidden] = f;
  first[2 * hidden] = g;
  first[3 * hidden] = o;
}

// `gates` comes holding the product with the input, and leaves holding the gates.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
forward(const int* spans, const float4* packed, int hidden, int units, int splits, bool resident, float* gates, float* cells,
        float* y, const float* bias) {
  Part part(spans, packed, hidden, units, hidden, 4 * units, splits, resident);
  for (int step = 0; step < part.len(0); step++) {
    auto load = [&](int item, float4& sums, float4& biases) {
      sums = load_gates(gates + part.row(item / units, step) * 4 * hidden + part.unit(item), hidden);
      biases = load_gates(bias + part.direction * 4 * hidden + part.unit(item), hidden);
    };
    // The first item's loads are under way during the product.
    float4 sums = {}, biases = {};
    if (part.is_live(threadIdx.x, step)) load(threadIdx.x, sums, biases);
    part.multiply(y, step - 1);

    for (int item = threadIdx.x; item < GROUP * units; item += THREADS) {
      if (!part.is_live(item, step)) continue;
      if (item >= THREADS) load(item, sums, biases);
      int sequence = item / units, column = item % units, row = part.row(sequence, step), unit = part.unit(item);
      float i = sigmoid(sums.x + biases.x + part.product(sequence, column));
      float f = sigmoid(sums.y + biases.y + part.product(sequence, column + units));
      float g = tanhf(sums.z + biases.z + part.product(sequence, column + 2 * units));
      float o = sigmoid(sums.w + biases.w + part.product(sequence, column + 3 * units));
      float c = part.states[item] = fmaf(f, part.states[item], i * g);
      store_gates(gates + row * 4 * hidden + unit, hidden, i, f, g, o);
      cells[row * hidden + unit] = c;
      y[row * hidden + unit] = o * tanhf(c);
    }
    wait_for_parts();
  }
}

// Replaces the gates with the gradients of their sums, and writes the `h` that each step started
// from to `earlier_y`, for the gradient of the recurrent weights.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
backward(const int* spans, const float4* packed, int hidden, int units, int splits, bool resident, float* gates,
         const float* cells, const float* y, const float* dy, float* earlier_y) {
  Part part(spans, packed, hidden, units, 4 * hidden, units, splits, resident);
  for (int step = part.len(0) - 1; step >= 0; step--) {
    float4 gate = {};
    float c = 0.0f, earlier_c = 0.0f, earlier_h = 0.0f, dh = 0.0f;
    auto load = [&](int item) {
      int row = part.row(item / units, step), earlier = part.row(item / units, step - 1), unit = part.unit(item);
      gate = load_gates(gates + row * 4 * hidden + unit, hidden);
      c = cells[row * hidden + unit];
      dh = dy[row * hidden + unit];
      earlier_c = step > 0 ? cells[earlier * hidden + unit] : 0.0f;
      earlier_h = step > 0 ? y[earlier * hidden + unit] : 0.0f;
    };
    if (part.is_live(threadIdx.x, step)) load(threadIdx.x);
    part.multiply(gates, step + 1);

    for (int item = threadIdx.x; item < GROUP * units; item += THREADS) {
      if (!part.is_live(item, step)) continue;
      if (item >= THREADS) load(item);
      int row = part.row(item / units, step), unit = part.unit(item);
      float i = gate.x, f = gate.y, g = gate.z, o = gate.w, squashed = tanhf(c);
      float through_o = (dh + part.product(item / units, item % units)) * o;
      float dc = fmaf(through_o, 1.0f - squashed * squashed, part.states[item]);
      part.states[item] = dc * f;
      store_gates(gates + row * 4 * hidden + unit, hidden, dc * i * g * (1.0f - i), dc * f * earlier_c * (1.0f - f),
                  dc * i * (1.0f - g * g), through_o * squashed * (1.0f - o));
      earlier_y[row * hidden + unit] = earlier_h;
    }
    wait_for_parts();
  }
}
