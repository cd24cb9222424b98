// Reverses a row in dynamic shared memory: just over 48 KiB of it, or all that a block may have.
extern "C" __global__ void large_shared(int* out, const int* x) {
  extern __shared__ int row[];
  for (int i = threadIdx.x; i < WORDS; i += blockDim.x) row[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < WORDS; i += blockDim.x) out[i] = row[WORDS - 1 - i];
}
