"""A small application for tests to vary."""

from pathlib import Path

from acta_ray.spec.kernel import load_kernel

CODE = """
__global__ void push(bodies_array bodies, const field_array field) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < bodies.size()) bodies[i].x += field[bodies[i].cell][1];
}
__global__ void total(double* sum, const bodies_array bodies) {
  for (int i = threadIdx.x; i < bodies.size(); i += WIDTH)
    atomicAdd(sum, bodies[i].x * bodies[i].mass);
}"""
FIELDS = {"x": "float32", "cell": {"dtype": "uint8", "fill": {"uniform": [0, 5]}}, "mass": "f64"}
BODIES = {"name": "bodies", "shape": ["n"], "role": "inout", "fields": FIELDS}
FIELD = {"name": "field", "dtype": "float32", "shape": ["m", 2], "role": "in", "layout": "auto"}
SUM = {"name": "sum", "dtype": "float64", "shape": [1], "role": "inout", "fill": 0}
PUSH = {
    "function": "push",
    "args": ["bodies", "field"],
    "params": {"BLOCK": [32, 64]},
    "grid": "ceil_div(n, BLOCK)",
    "block": "BLOCK",
    "repeat": 2,
}
TOTAL = {
    "function": "total",
    "args": ["sum", "bodies"],
    "reads": "bodies",
    "params": {"WIDTH": [32, 96]},
    "cache": ["default", "shared"],
    "grid": 1,
    "block": "WIDTH",
}


def expected(bodies, field):
    for _ in range(2):
        bodies["x"] += field[bodies["cell"], 1]
    return {"bodies": bodies, "sum": (bodies["x"] * bodies["mass"]).sum()}


DRIFT = {
    "name": "drift",
    "code": CODE,
    "reference": expected,
    "problem": {"n": 70, "m": 5},
    "args": [BODIES, FIELD, SUM],
    "launches": [PUSH, TOTAL],
}


def drift(folder=Path("/"), **changes):
    return load_kernel(DRIFT | changes, folder, "drift.yaml")
