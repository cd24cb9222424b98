"""Verification, rungs of samples, and finals."""
