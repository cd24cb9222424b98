// out = silu(gate) * up, computed in float and stored as T. Each thread moves Width elements at once.
#include <cuda_bf16.h>
#include <cuda_fp8.h>

template <typename T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T items[Width];
};

template <typename T>
__device__ T activate(T gate, T up) {
  const float g = float(gate);
  return T(g / (1 + __expf(-g)) * float(up));
}

template <typename T, int Width>
__global__ void swiglu(T* out, const T* __restrict__ gate, const T* __restrict__ up, int n) {
  using Packed = Pack<T, Width>;
  const int pack = blockIdx.x * blockDim.x + threadIdx.x, first = pack * Width;
  if (first + Width > n) {
    for (int i = first; i < n; ++i) out[i] = activate(gate[i], up[i]);
    return;
  }
  const Packed gates = reinterpret_cast<const Packed*>(gate)[pack];
  Packed result = reinterpret_cast<const Packed*>(up)[pack];
  for (int i = 0; i < Width; ++i) result.items[i] = activate(gates.items[i], result.items[i]);
  reinterpret_cast<Packed*>(out)[pack] = result;
}
