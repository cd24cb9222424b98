import numpy as np


def heat(cells):
    above = np.vstack([cells["heat"][:1], cells["heat"][:-1]])
    flux = np.where(cells["is_wall"], 0, above - cells["heat"])
    cells["heat"] += 2 * flux / 8
    return {"cells": cells}
