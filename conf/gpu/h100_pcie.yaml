# Latencies, the knee and the costs of a launch and a barrier are those of h100_sxm.yaml.
name: NVIDIA H100 PCIe          # as the driver names it
compute_capability: 90
sm_count: 114                   # NVIDIA H100 architecture white paper
clock_mhz: 1755                 # the top clock, as the driver reports it
fp32_lanes_per_sm: 128          # the white paper
l2_bytes: 52428800              # 50 MiB: the white paper
peak_gbytes_per_s: 2000         # NVIDIA H100 data sheet
shared_bytes_per_sm: 233472     # 228 KiB: NVIDIA Hopper Tuning Guide
shared_bytes_per_block: 232448  # 227 KiB: the same guide

sustained_gbytes_per_s: 1942    # reading: Dominik Ernst's RRZE-HPC/gpu-benches at 1038c5d
