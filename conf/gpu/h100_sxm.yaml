name: NVIDIA H100 80GB HBM3
compute_capability: 90
sm_count: 132
clock_mhz: 1980
fp32_lanes_per_sm: 128
l2_bytes: 52428800
peak_gbytes_per_s: 3350
shared_bytes_per_sm: 233472
shared_bytes_per_block: 232448
