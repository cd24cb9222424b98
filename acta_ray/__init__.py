"""acta: a distributed autotuner for CUDA kernels."""
