"""Runs CUDA source on the host, one fiber per CUDA thread."""
