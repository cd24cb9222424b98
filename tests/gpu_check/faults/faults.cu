// y = 2x, counts[0] += 1 for each element, and FAULT picks one way to get that wrong.
extern "C" __global__ void faults(float* y, float* x, int* counts, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
#if FAULT == 1  // does not compile
  no_such_name();
#elif FAULT == 2  // writes half its output
  if (i >= n / 2 && i < n) return (void)atomicAdd(counts, 1);
#elif FAULT == 3  // writes through a null pointer
  *(volatile float*)(unsigned long long)(n >> 31) = 1;
#elif FAULT == 4  // never ends
  while (((volatile float*)x)[0] < 2) {}
#elif FAULT == 5  // adds to the element past the end
  if (i == 0) y[n] += 1;
#elif FAULT == 6  // writes before the start
  if (i == 0) y[-1] = 0;
#endif
  if (i >= n) return;
  y[i] = 2 * x[i];
  atomicAdd(counts, 1);
#if FAULT == 7  // spoils its input
  x[i] = 0;
#endif
}
