// The last of three warpgroups gives its registers to the others, which cannot go on without them.
#include <acta/wgmma.cuh>

extern "C" __global__ void __launch_bounds__(384, 1) setmaxnreg(int* out, const int* x) {
  if (acta::warpgroup_index() == 2) {
    acta::shrink_registers<KEPT>();
  } else {
    acta::grow_registers<(3 * 168 - KEPT) / 2>();
    out[threadIdx.x] = x[threadIdx.x];
  }
}
