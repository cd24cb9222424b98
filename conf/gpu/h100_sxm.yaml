# On a real GPU the driver's figures replace the first group, and `acta calibrate` the second.
# "Fitted" is benchmarks/bandwidth_model.py on the logs of Luo et al., arXiv 2501.12084.
name: NVIDIA H100 80GB HBM3     # as the driver names it
compute_capability: 90
sm_count: 132                   # NVIDIA H100 architecture white paper
clock_mhz: 1980                 # the top clock, as the driver reports it
fp32_lanes_per_sm: 128          # the white paper
l2_bytes: 52428800              # 50 MiB: the white paper
peak_gbytes_per_s: 3350         # NVIDIA H100 data sheet
shared_bytes_per_sm: 233472     # 228 KiB: NVIDIA Hopper Tuning Guide
shared_bytes_per_block: 232448  # 227 KiB: the same guide

sustained_gbytes_per_s: 3000    # a device copy, as commonly reported; second-hand
l2_latency_cycles: 270          # the middle of the 260-280 reported for Hopper; second-hand
dram_latency_cycles: 655        # the middle of 620-690, likewise
tma_latency_cycles: 170         # on top of a load's; reports range from 52 to 170
copy_latency_ns: 494            # fitted, on a 114-SM Hopper
copy_ns_per_kib: 9.5            # fitted
box_latency_ns: 128             # fitted
knee_sharpness: 2.71            # fitted
copy_issue_cycles: 48           # one unreviewed report
barrier_cycles: 30              # assumed: about one shared-memory access
launch_us: 2.5                  # assumed; it shifts every prediction alike
launch_gap_us: 1.5              # assumed: from one queued launch to the next
block_barrier_cycles: 40        # assumed: __syncthreads among 256 threads
