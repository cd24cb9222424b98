// The emulator's side of primitives.cuh. The emulator declares namespace __acta ahead of every
// source. It does not model memory ordering, so the fences do nothing.
#pragma once

namespace acta {

// ---- Threads and shared memory

inline unsigned lane_index() { return thread_index() % 32; }

inline void named_barrier_sync(unsigned id_, unsigned threads_) {
  __acta::named_barrier_sync(id_, threads_);
}

inline unsigned char* dynamic_shared() { return __acta::dynamic_shared(); }

inline unsigned shared_address(const void* shared_) { return __acta::shared_address(shared_); }

// ---- Mbarriers

inline void mbarrier_init(Mbarrier* barrier_, unsigned arrivals_) {
  __acta::mbarrier_init(barrier_, arrivals_);
}

inline void mbarrier_init_fence() {}

inline void mbarrier_arrive(Mbarrier* barrier_) { __acta::mbarrier_arrive(barrier_, 0); }

inline void mbarrier_arrive_expect_tx(Mbarrier* barrier_, unsigned bytes_) {
  __acta::mbarrier_arrive(barrier_, bytes_);
}

inline void mbarrier_wait(Mbarrier* barrier_, unsigned parity_) {
  __acta::mbarrier_wait(barrier_, parity_);
}

// ---- Bulk copies

inline void fence_proxy_async() {}

inline void bulk_load(void* shared_, const void* global_, unsigned bytes_, Mbarrier* barrier_) {
  __acta::bulk_load(shared_, global_, bytes_, barrier_);
}

inline void bulk_store(void* global_, const void* shared_, unsigned bytes_) {
  __acta::bulk_store(global_, shared_, bytes_);
}

inline void bulk_commit() { __acta::bulk_commit(); }

template <int pending_>
inline void bulk_wait_read() {
  __acta::bulk_wait(pending_, false);
}

template <int pending_>
inline void bulk_wait() {
  __acta::bulk_wait(pending_, true);
}

// ---- Tensor copies

inline void tensor_load(void* shared_, const TensorMap& map_, int x_, Mbarrier* barrier_) {
  __acta::tensor_load(shared_, &map_, 1, x_, 0, 0, barrier_);
}

inline void tensor_load(void* shared_, const TensorMap& map_, int x_, int y_, Mbarrier* barrier_) {
  __acta::tensor_load(shared_, &map_, 2, x_, y_, 0, barrier_);
}

inline void tensor_load(void* shared_, const TensorMap& map_, int x_, int y_, int z_,
                        Mbarrier* barrier_) {
  __acta::tensor_load(shared_, &map_, 3, x_, y_, z_, barrier_);
}

inline void tensor_store(const TensorMap& map_, int x_, const void* shared_) {
  __acta::tensor_store(&map_, 1, x_, 0, 0, shared_);
}

inline void tensor_store(const TensorMap& map_, int x_, int y_, const void* shared_) {
  __acta::tensor_store(&map_, 2, x_, y_, 0, shared_);
}

inline void tensor_store(const TensorMap& map_, int x_, int y_, int z_, const void* shared_) {
  __acta::tensor_store(&map_, 3, x_, y_, z_, shared_);
}

}  // namespace acta
