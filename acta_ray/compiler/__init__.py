"""NVRTC, its cache and its resource report; the unroll-and-jam pass."""
