# It has no TMA, so no model reads its latencies. "Paderborn" is the deviceQuery output that PC2,
# Paderborn University, publishes for the 40 GB part, which has the same chip.
name: NVIDIA A100-SXM4-80GB     # as the driver names it
compute_capability: 80
sm_count: 108                   # Paderborn
clock_mhz: 1410                 # Paderborn
fp32_lanes_per_sm: 64           # Paderborn
l2_bytes: 41943040              # 40 MiB: Paderborn
peak_gbytes_per_s: 2039         # NVIDIA A100 data sheet, as glennklockwood.com quotes it
shared_bytes_per_sm: 167936     # 164 KiB: NVIDIA Ampere Tuning Guide
shared_bytes_per_block: 166912  # 163 KiB: that, less the 1 KiB reserved for each block

sustained_gbytes_per_s: 1776    # reading, as reported; second-hand
