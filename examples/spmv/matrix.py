import numpy as np


def random_matrix(rows, per_row, rng):
    """Rows of uneven length, some of them empty."""
    lengths = rng.integers(0, 2 * per_row, rows, endpoint=True)
    starts = np.concatenate([[0], lengths.cumsum()])
    return {
        "starts": starts,
        "columns": rng.integers(0, rows, starts[-1]),
        "values": rng.standard_normal(starts[-1]),
    }


def product(starts, columns, values, x, rows):
    row_of_entry = np.repeat(np.arange(rows), np.diff(starts))
    return {"y": np.bincount(row_of_entry, values * x[columns], rows)}
