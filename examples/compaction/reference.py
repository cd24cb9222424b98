import numpy as np


def compact(x, threshold):
    """With a `compare` function, a reference may return whatever that needs."""
    return {"kept": np.sort(x[x > threshold])}


def in_any_order(actual, expected):
    count = actual["count"][0]
    if count != len(expected["kept"]):
        return f"kept {count} values, not {len(expected['kept'])}"
    return np.array_equal(np.sort(actual["kept"][:count]), expected["kept"])
