// Each body's acceleration under the gravity of all. A body is x, y, z and mass. A lane takes
// BODIES of them, and jamming those reads every other body once for all. The block's warps share
// the others out, so that a modest n fills the GPU.
__device__ __forceinline__ void attract(float4& total, float4 own, float4 other, float softening) {
  const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
  const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
  const float pull = other.w * inverse * inverse * inverse;
  total.x += dx * pull;
  total.y += dy * pull;
  total.z += dz * pull;
}

extern "C" __global__ void nbody(float4* __restrict__ accelerations,
                                 const float4* __restrict__ bodies, int n, float softening) {
  __shared__ float4 by_warp[WARPS][BODIES][32];
  const int lane = threadIdx.x, warp = threadIdx.y, first = blockIdx.x * 32 * BODIES + lane;
#pragma acta unroll_and_jam(BODIES)
  for (int b = 0; b < BODIES; ++b) {
    const float4 own = bodies[min(first + 32 * b, n - 1)];  // past the end, the last again
    float4 total = make_float4(0, 0, 0, 0);
    for (int j = warp; j < n; j += WARPS) attract(total, own, bodies[j], softening);
    by_warp[warp][b][lane] = total;
  }
  __syncthreads();
  for (int b = warp; b < BODIES && first + 32 * b < n; b += WARPS) {
    float4 total = make_float4(0, 0, 0, 0);
    for (int other = 0; other < WARPS; ++other) {
      const float4 part = by_warp[other][b][lane];
      total.x += part.x, total.y += part.y, total.z += part.z;
    }
    accelerations[first + 32 * b] = total;
  }
}
