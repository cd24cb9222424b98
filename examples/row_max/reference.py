def row_max(x):
    """Runs on the GPU, where x is a CuPy array."""
    return {"largest": x.max(axis=1)}
