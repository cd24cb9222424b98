"""NVRTC, its cache and its resource report."""
