def total(x):
    return {"total": x.sum(dtype=float)}
