def inputs(n):
    return {"made": range(n)}


def reference(x, z):
    return {"y": x, "z": z}


def compare(actual, expected):
    return True


def model(n):
    return n / 1e6
