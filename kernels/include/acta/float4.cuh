// Arithmetic and ragged access on four floats at a time: the 16 bytes that one load moves.
// Names end in an underscore, as in primitives.cuh.
#pragma once

namespace acta {

__device__ __forceinline__ float4 splat4(float a_) { return make_float4(a_, a_, a_, a_); }

__device__ __forceinline__ float4 add4(float4 a_, float4 b_) {
  return make_float4(a_.x + b_.x, a_.y + b_.y, a_.z + b_.z, a_.w + b_.w);
}

__device__ __forceinline__ float4 mul4(float4 a_, float4 b_) {
  return make_float4(a_.x * b_.x, a_.y * b_.y, a_.z * b_.z, a_.w * b_.w);
}

__device__ __forceinline__ float4 fma4(float4 a_, float4 b_, float4 c_) {
  return make_float4(fmaf(a_.x, b_.x, c_.x), fmaf(a_.y, b_.y, c_.y), fmaf(a_.z, b_.z, c_.z),
                     fmaf(a_.w, b_.w, c_.w));
}

__device__ __forceinline__ float dot4(float4 a_, float4 b_, float sum_) {
  return fmaf(a_.w, b_.w, fmaf(a_.z, b_.z, fmaf(a_.y, b_.y, fmaf(a_.x, b_.x, sum_))));
}

template <class Sum_>
__device__ __forceinline__ Sum_ sum4(float4 a_) {
  return (Sum_(a_.x) + a_.y) + (Sum_(a_.z) + a_.w);
}

// The length of a row that is padded to a multiple of 16 bytes.
__device__ __forceinline__ int padded4(int length_) { return (length_ + 3) & ~3; }

// Elements `at_` to `at_ + 3` of an array of `length_`, with zeros past its end. The first one's
// address is a multiple of 16 bytes.
__device__ __forceinline__ float4 load4(const float* array_, long long at_, long long length_) {
  if (at_ + 4 <= length_) return *reinterpret_cast<const float4*>(array_ + at_);
  return make_float4(at_ < length_ ? array_[at_] : 0, at_ + 1 < length_ ? array_[at_ + 1] : 0,
                     at_ + 2 < length_ ? array_[at_ + 2] : 0, 0);
}

// The reverse. What falls past the end is dropped.
__device__ __forceinline__ void store4(float* array_, long long at_, long long length_, float4 a_) {
  if (at_ + 4 <= length_) {
    *reinterpret_cast<float4*>(array_ + at_) = a_;
    return;
  }
  if (at_ < length_) array_[at_] = a_.x;
  if (at_ + 1 < length_) array_[at_ + 1] = a_.y;
  if (at_ + 2 < length_) array_[at_ + 2] = a_.z;
}

// Deals the indices [0, count_) to `threads_` threads, of which this is number `thread_`.
// Neighbours take neighbouring indices, so 16-byte accesses coalesce and meet no bank conflict.
template <unsigned count_, unsigned threads_, class Visit_>
__device__ __forceinline__ void for_each_index(unsigned thread_, Visit_ visit_) {
#pragma unroll 8
  for (unsigned first_ = 0; first_ < count_; first_ += threads_) {
    if (count_ % threads_ == 0 || first_ + thread_ < count_) visit_(first_ + thread_);
  }
}

// Each group of `threads_` threads reads a run from `array_[at_]`, `count_` vectors a thread.
// Inside the array no branch parts the loads, so all are in flight at once.
template <unsigned threads_, unsigned count_>
__device__ __forceinline__ void read_run(float4 (&vectors_)[count_], const float* array_,
                                         long long at_, long long length_) {
  const long long first_ = at_ + 4 * (threadIdx.x % threads_);
  if (at_ + 4 * threads_ * count_ <= length_) {
    const float4* run_ = reinterpret_cast<const float4*>(array_ + first_);
#pragma unroll
    for (unsigned i_ = 0; i_ < count_; ++i_) vectors_[i_] = run_[i_ * threads_];
    return;
  }
#pragma unroll
  for (unsigned i_ = 0; i_ < count_; ++i_) {
    vectors_[i_] = load4(array_, first_ + 4 * threads_ * i_, length_);
  }
}

// The block's first `threads_` threads write `count_` elements from `array_[at_]`, whose vector i
// is `value_(i)`. Only the run that crosses the array's end pays for tests.
template <unsigned count_, unsigned threads_, class Value_>
__device__ __forceinline__ void write_run(float* array_, long long at_, long long length_,
                                          Value_ value_) {
  if (at_ + count_ <= length_) {
    float4* run_ = reinterpret_cast<float4*>(array_ + at_);
    for_each_index<count_ / 4, threads_>(threadIdx.x, [&](unsigned i_) { run_[i_] = value_(i_); });
    return;
  }
#pragma unroll 1
  for (unsigned i_ = threadIdx.x; at_ + 4 * i_ < length_; i_ += threads_) {
    store4(array_, at_ + 4 * i_, length_, value_(i_));
  }
}

}  // namespace acta
