// Sums over a warp and over a block. Names end in an underscore, as in primitives.cuh.
#pragma once

namespace acta {

// Every lane gets the sum.
template <class Value_>
__device__ __forceinline__ Value_ warp_sum(Value_ value_) {
#pragma unroll
  for (int gap_ = 16; gap_ > 0; gap_ /= 2) value_ += __shfl_xor_sync(~0u, value_, gap_);
  return value_;
}

// Adds every thread's value to `*total_`, with one atomic. All the threads of a one-dimensional
// block of whole warps call it, once.
template <class Value_>
__device__ __forceinline__ void add_block_sum(Value_* total_, Value_ value_) {
  __shared__ Value_ by_warp_[32];
  value_ = warp_sum(value_);
  if (threadIdx.x % 32 == 0) by_warp_[threadIdx.x / 32] = value_;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value_ = warp_sum(threadIdx.x < blockDim.x / 32 ? by_warp_[threadIdx.x] : Value_(0));
  if (threadIdx.x == 0) atomicAdd(total_, value_);
}

}  // namespace acta
