import numpy as np


def inputs(taps):
    bell = np.exp(-(np.linspace(-2, 2, taps) ** 2))
    return {"gamma": np.linspace(0, 1, 256) ** 2.2, "weights": bell / bell.sum()}


def pipeline(photo, gamma, weights, kept):
    shares = {"r": 0.25, "g": 0.625, "b": 0.125}
    grey = sum(share * gamma[photo[channel]] for channel, share in shares.items())
    grey = grey * (photo["a"] / np.float32(255))
    rows = np.arange(len(grey)) - len(weights) // 2
    blurred = sum(w * grey.take(rows + tap, axis=0, mode="clip") for tap, w in enumerate(weights))
    columns, trail = blurred.T.copy(), 0
    for column in columns:
        column[:] = trail = kept * trail + (1 - kept) * column
    return columns.T
