"""Tuning problems in the T1 format, read as Kernel Tuner reads them. See docs/kernel-tuner.md."""

from acta_ray.spec.t1.translation import read_description, read_space

__all__ = ["read_description", "read_space"]
