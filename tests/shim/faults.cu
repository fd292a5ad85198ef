// Mistakes that the shim must catch. Each kernel is launched as two blocks of 64 threads, with 64
// words of shared memory, on 64 words of zeros and 64 that nothing has written.

extern "C" __global__ void correct(float* zeros, float* fresh) {
  shared[threadIdx.x] = zeros[threadIdx.x];
  __syncthreads();
  if (blockIdx.x == 0) fresh[threadIdx.x] = warp_sum(shared[63 - threadIdx.x]);
}

extern "C" __global__ void past_the_end(float* zeros, float* fresh) {
  if (element() == 0) fresh[0] = zeros[64];
}

extern "C" __global__ void past_shared_memory(float*, float*) { shared[threadIdx.x + 1] = 0.0f; }

extern "C" __global__ void uninitialised(float* zeros, float* fresh) {
  if (element() == 0) zeros[0] = fresh[0];
}

extern "C" __global__ void misaligned(float* zeros, float* fresh) {
  if (element() == 0) fresh[0] = reinterpret_cast<float4*>(zeros + 1 + threadIdx.x)->y;
}

extern "C" __global__ void race_between_blocks(float* zeros, float*) { zeros[threadIdx.x] += 1.0f; }

extern "C" __global__ void race_between_warps(float* zeros, float*) {
  if (blockIdx.x > 0) return;
  float other = zeros[63 - threadIdx.x];
  __syncwarp();
  zeros[threadIdx.x] = other;
}

// A shuffle brings the lanes together, but does not order their memory accesses.
extern "C" __global__ void race_within_a_warp(float* zeros, float*) {
  if (blockIdx.x > 0) return;
  zeros[threadIdx.x] = warp_sum(zeros[threadIdx.x ^ 1]);
}

extern "C" __global__ void divergent_barrier(float*, float*) {
  if (warp() == 0) __syncthreads();
}

extern "C" __global__ void divergent_shuffle(float*, float*) {
  if (lane() < 16) warp_sum(1.0f);
}

extern "C" __global__ void __launch_bounds__(32) too_many_threads(float*, float*) {}

extern "C" __global__ void barrier_across_blocks(float* zeros, float*) { grid_barrier(reinterpret_cast<unsigned*>(zeros), gridDim.x); }
