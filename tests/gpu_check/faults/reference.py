def faults(x, counts, n):
    return {"y": 2 * x, "counts": counts + n}


def deadlock(done):
    return {"done": done + 1}
