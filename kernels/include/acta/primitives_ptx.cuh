// The GPU's side of primitives.cuh: PTX ISA 8.0, sm_90.
#pragma once

namespace acta {

// ---- Threads and shared memory

__device__ __forceinline__ unsigned lane_index() {
  unsigned lane_;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane_));
  return lane_;
}

// `bar.sync` is the .aligned form, which is undefined after a warp diverges, as it does when one
// lane issues a copy.
__device__ __forceinline__ void named_barrier_sync(unsigned id_, unsigned threads_) {
  asm volatile("barrier.sync %0, %1;" ::"r"(id_), "r"(threads_) : "memory");
}

__device__ __forceinline__ unsigned char* dynamic_shared() {
  extern __shared__ __align__(128) unsigned char acta_dynamic_shared_[];
  return acta_dynamic_shared_;
}

__device__ __forceinline__ unsigned shared_address(const void* shared_) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared_));
}

// ---- Mbarriers

__device__ __forceinline__ void mbarrier_init(Mbarrier* barrier_, unsigned arrivals_) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier_)),
               "r"(arrivals_)
               : "memory");
}

__device__ __forceinline__ void mbarrier_init_fence() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  fence_proxy_async();
}

__device__ __forceinline__ void mbarrier_arrive(Mbarrier* barrier_) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier_))
               : "memory");
}

__device__ __forceinline__ void mbarrier_arrive_expect_tx(Mbarrier* barrier_, unsigned bytes_) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                   shared_address(barrier_)),
               "r"(bytes_)
               : "memory");
}

// try_wait sleeps for a bounded time only, hence the loop.
__device__ __forceinline__ void mbarrier_wait(Mbarrier* barrier_, unsigned parity_) {
  unsigned done_;
  do {
    asm volatile(
        "{\n"
        ".reg .pred done;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;\n"
        "selp.b32 %0, 1, 0, done;\n"
        "}"
        : "=r"(done_)
        : "r"(shared_address(barrier_)), "r"(parity_)
        : "memory");
  } while (!done_);
}

// ---- Bulk copies. A block's own shared addresses are valid in the shared::cluster window.

__device__ __forceinline__ void fence_proxy_async() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ __forceinline__ void bulk_load(void* shared_, const void* global_, unsigned bytes_,
                                          Mbarrier* barrier_) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(shared_)),
      "l"(__cvta_generic_to_global(global_)), "r"(bytes_), "r"(shared_address(barrier_))
      : "memory");
}

__device__ __forceinline__ void bulk_store(void* global_, const void* shared_, unsigned bytes_) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(
                   __cvta_generic_to_global(global_)),
               "r"(shared_address(shared_)), "r"(bytes_)
               : "memory");
}

__device__ __forceinline__ void bulk_commit() {
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

template <int pending_>
__device__ __forceinline__ void bulk_wait_read() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending_) : "memory");
}

template <int pending_>
__device__ __forceinline__ void bulk_wait() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(pending_) : "memory");
}

// ---- Tensor copies. The map is named by its generic address.

__device__ __forceinline__ void tensor_load(void* shared_, const TensorMap& map_, int x_,
                                            Mbarrier* barrier_) {
  asm volatile(
      "cp.async.bulk.tensor.1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2}], [%3];" ::"r"(shared_address(shared_)),
      "l"(&map_), "r"(x_), "r"(shared_address(barrier_))
      : "memory");
}

__device__ __forceinline__ void tensor_load(void* shared_, const TensorMap& map_, int x_, int y_,
                                            Mbarrier* barrier_) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(shared_)),
      "l"(&map_), "r"(x_), "r"(y_), "r"(shared_address(barrier_))
      : "memory");
}

__device__ __forceinline__ void tensor_load(void* shared_, const TensorMap& map_, int x_, int y_,
                                            int z_, Mbarrier* barrier_) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(shared_)),
      "l"(&map_), "r"(x_), "r"(y_), "r"(z_), "r"(shared_address(barrier_))
      : "memory");
}

__device__ __forceinline__ void tensor_store(const TensorMap& map_, int x_, const void* shared_) {
  asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.tile.bulk_group [%0, {%1}], [%2];" ::"l"(
                   &map_),
               "r"(x_), "r"(shared_address(shared_))
               : "memory");
}

__device__ __forceinline__ void tensor_store(const TensorMap& map_, int x_, int y_,
                                             const void* shared_) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group [%0, {%1, %2}], [%3];" ::"l"(
          &map_),
      "r"(x_), "r"(y_), "r"(shared_address(shared_))
      : "memory");
}

__device__ __forceinline__ void tensor_store(const TensorMap& map_, int x_, int y_, int z_,
                                             const void* shared_) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.tile.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(
          &map_),
      "r"(x_), "r"(y_), "r"(z_), "r"(shared_address(shared_))
      : "memory");
}

}  // namespace acta
