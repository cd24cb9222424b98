// Hopper's asynchronous-copy hardware, by name. This file holds the contracts; the definitions
// are PTX on a GPU and calls into the emulator on the host. Another family of instructions
// (wgmma, multicast) is another section in each of the three files.
//
// Tuning parameters arrive as macros of any name, ahead of this file. So every argument, member
// and template parameter here ends in an underscore.
#pragma once

namespace acta {

// Lives in shared memory. A phase completes once its arrivals, and the bytes that they
// announced, are all in. The first phase has parity 0.
struct alignas(8) Mbarrier {
  unsigned long long opaque_;
};

// A kernel takes it as `const __grid_constant__ acta::TensorMap`: the copy engine reads the
// parameter in place, and cannot read a thread's copy of it.
struct alignas(64) TensorMap {
  unsigned long long opaque_[16];
};

// ---- Threads and shared memory

// Threads are numbered with x fastest. Warps are runs of 32 in that order.
__device__ __forceinline__ unsigned thread_index() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ unsigned warp_index() { return thread_index() / 32; }
__device__ __forceinline__ unsigned lane_index();

// Waits for `threads_` threads, a multiple of 32, at barrier `id_` (1 to 15; __syncthreads has 0).
__device__ __forceinline__ void named_barrier_sync(unsigned id_, unsigned threads_);

// The block's dynamic shared memory, aligned to 128 bytes.
__device__ __forceinline__ unsigned char* dynamic_shared();

// The offset in the block's shared window. Alignment and swizzles are defined on this number.
__device__ __forceinline__ unsigned shared_address(const void* shared_);

// ---- Mbarriers

// One thread initialises, then calls mbarrier_init_fence(); then the block synchronises.
__device__ __forceinline__ void mbarrier_init(Mbarrier* barrier_, unsigned arrivals_);

// Makes this thread's initialisations visible to the cluster and to the copy engine.
__device__ __forceinline__ void mbarrier_init_fence();

__device__ __forceinline__ void mbarrier_arrive(Mbarrier* barrier_);

// Arrives, and holds the phase open until copies have delivered `bytes_` more (under 2^20).
__device__ __forceinline__ void mbarrier_arrive_expect_tx(Mbarrier* barrier_, unsigned bytes_);

// Returns once the open phase has the other parity. On a new barrier, parity 1 passes at once.
__device__ __forceinline__ void mbarrier_wait(Mbarrier* barrier_, unsigned parity_);

// ---- Bulk copies. Addresses and sizes are multiples of 16 bytes. One thread issues each copy.

// Orders this thread's ordinary accesses to shared memory before later copies. Each thread that
// wrote a tile calls it, ahead of the barrier that precedes the tile's store.
__device__ __forceinline__ void fence_proxy_async();

// Delivers `bytes_` to the barrier on landing.
__device__ __forceinline__ void bulk_load(void* shared_, const void* global_, unsigned bytes_,
                                          Mbarrier* barrier_);

// The source must stay as it is, and the block alive, until a wait below covers the store.
__device__ __forceinline__ void bulk_store(void* global_, const void* shared_, unsigned bytes_);

// Closes a group of this thread's bulk and tensor stores. A group may be empty.
__device__ __forceinline__ void bulk_commit();

// Waits until all but this thread's newest `pending_` groups have read their sources.
template <int pending_ = 0>
__device__ __forceinline__ void bulk_wait_read();

// Waits until all but this thread's newest `pending_` groups have reached global memory.
template <int pending_ = 0>
__device__ __forceinline__ void bulk_wait();

// ---- Tensor copies of one box. Coordinates are in elements, innermost first, and the innermost
// falls on a multiple of 16 bytes. The tile is aligned to 128 bytes, or to 1024 when swizzled.

// What lies outside the array arrives as zeros: the barrier always receives the whole box.
__device__ __forceinline__ void tensor_load(void* shared_, const TensorMap& map_, int x_,
                                            Mbarrier* barrier_);
__device__ __forceinline__ void tensor_load(void* shared_, const TensorMap& map_, int x_, int y_,
                                            Mbarrier* barrier_);
__device__ __forceinline__ void tensor_load(void* shared_, const TensorMap& map_, int x_, int y_,
                                            int z_, Mbarrier* barrier_);

// Clipped at the array's end; no coordinate may be negative. Completes as bulk_store does.
__device__ __forceinline__ void tensor_store(const TensorMap& map_, int x_, const void* shared_);
__device__ __forceinline__ void tensor_store(const TensorMap& map_, int x_, int y_,
                                             const void* shared_);
__device__ __forceinline__ void tensor_store(const TensorMap& map_, int x_, int y_, int z_,
                                             const void* shared_);

}  // namespace acta

#ifdef ACTA_EMULATOR
#include <acta/primitives_host.cuh>
#else
#include <acta/primitives_ptx.cuh>
#endif
