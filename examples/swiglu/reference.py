import numpy as np


def swiglu(gate, up):
    """Left in float32, so that max_error shows what each type's rounding costs."""
    gate, up = gate.astype(np.float32), up.astype(np.float32)
    return {"out": gate / (1 + np.exp(-gate)) * up}
