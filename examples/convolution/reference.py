import numpy as np


def convolve(image, filter, height, width):
    out = np.zeros((height, width))
    for (i, j), weight in np.ndenumerate(filter):
        out += weight * image[i : i + height, j : j + width]
    return {"out": out}
