// Reads a GPU and a kernel on each line, and prints the blocks per SM that NVIDIA's header gives.
#include <cstdio>

#include <cuda_occupancy.h>

int main() {
  int capability, threads, registers, shared, barriers, per_sm, per_block, reserved, sm_threads;
  while (scanf("%d %d %d %d %d %d %d %d %d", &capability, &per_sm, &per_block, &reserved,
               &sm_threads, &threads, &registers, &shared, &barriers) == 9) {
    cudaOccDeviceProp gpu;
    gpu.computeMajor = capability / 10;
    gpu.computeMinor = capability % 10;
    gpu.maxThreadsPerBlock = 1024;
    gpu.maxThreadsPerMultiprocessor = sm_threads;
    gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536;
    gpu.warpSize = 32;
    gpu.sharedMemPerBlock = 48 * 1024;
    gpu.sharedMemPerMultiprocessor = per_sm;
    gpu.sharedMemPerBlockOptin = per_block;
    gpu.reservedSharedMemPerBlock = reserved;
    gpu.numSms = 1;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = per_block;
    kernel.numBlockBarriers = barriers;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, shared)) {
      return 1;
    }
    printf("%d\n", result.activeBlocksPerMultiprocessor);
  }
}
