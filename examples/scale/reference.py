def scale(x, factor):
    return {"y": factor * x}
