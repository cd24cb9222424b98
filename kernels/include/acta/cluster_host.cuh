// The emulator's side of cluster.cuh.
#pragma once

namespace acta {

inline unsigned cluster_rank() { return __acta::rank_in_cluster(); }

inline void cluster_sync() {
  __acta::cluster_arrive();
  __acta::cluster_wait();
}

inline void mbarrier_arrive_in(unsigned rank_, Mbarrier* barrier_) {
  __acta::mbarrier_arrive_in(rank_, barrier_);
}

inline void tensor_multicast(void* shared_, const TensorMap& map_, int x_, int y_,
                             Mbarrier* barrier_, unsigned short ranks_) {
  __acta::tensor_multicast(shared_, &map_, x_, y_, barrier_, ranks_);
}

}  // namespace acta
