// The emulator's side of wgmma.cuh.
#pragma once

namespace acta {

// ---- Products

inline void wgmma_fence() { __acta::wgmma_fence(); }

template <class Element_, int count_>
inline void wgmma(float (&sums_)[count_], unsigned long long a_, unsigned long long b_, bool add_) {
  __acta::wgmma(sums_, count_, a_, b_, add_, Narrow_<Element_>::is_bfloat_);
}

inline void wgmma_commit() { __acta::wgmma_commit(); }

template <int pending_>
inline void wgmma_wait() {
  __acta::wgmma_wait(pending_);
}

template <int count_>
inline void wgmma_pin(float (&)[count_]) {}

inline void store_matrices(void* row_, unsigned first_, unsigned second_, unsigned third_,
                           unsigned fourth_) {
  const unsigned pairs_[] = {first_, second_, third_, fourth_};
  __acta::store_matrices(row_, pairs_);
}

// ---- Registers

template <unsigned count_>
inline void shrink_registers() {
  __acta::set_registers(count_, false);
}

template <unsigned count_>
inline void grow_registers() {
  __acta::set_registers(count_, true);
}

}  // namespace acta
