# Latencies, the knee and the costs of a launch and a barrier are those of h100_sxm.yaml.
name: NVIDIA H200               # as the driver names it
compute_capability: 90
sm_count: 132                   # as the driver reports it, in a public log
clock_mhz: 1980                 # the top clock, as the driver reports it
fp32_lanes_per_sm: 128          # the H100's chip
l2_bytes: 62914560              # 60 MiB, in the same log, although the H100 has 50
peak_gbytes_per_s: 4800         # NVIDIA H200 data sheet
shared_bytes_per_sm: 233472     # 228 KiB: NVIDIA Hopper Tuning Guide
shared_bytes_per_block: 232448  # 227 KiB: the same guide

sustained_gbytes_per_s: 4300    # a device copy, as commonly reported; second-hand
