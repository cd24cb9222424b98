"""Performance models: pure arithmetic, one file per method."""
