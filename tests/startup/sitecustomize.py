"""Runs first in every interpreter that a test starts, Ray's and SLURM's included."""

import gc

# At the usual threshold, importing Ray Tune or MLflow spends a quarter of its time in collections.
gc.set_threshold(200_000)
