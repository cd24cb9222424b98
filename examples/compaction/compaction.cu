// Appends each x above the threshold to `kept`, in whatever order the warps arrive.
__global__ void compact(float* kept, int* count, const float* __restrict__ x, float threshold,
                        int n) {
  const int lane = threadIdx.x % 32;
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * BLOCK + threadIdx.x;
    const float value = i < n ? x[i] : threshold;
    const bool keep = value > threshold;
#if BY_WARP
    const unsigned keepers = __ballot_sync(~0u, keep);
    int first = 0;
    if (lane == 0) first = atomicAdd(count, __popc(keepers));
    first = __shfl_sync(~0u, first, 0);
    if (keep) kept[first + __popc(keepers & ((1u << lane) - 1))] = value;
#else
    if (keep) kept[atomicAdd(count, 1)] = value;
#endif
  }
}
