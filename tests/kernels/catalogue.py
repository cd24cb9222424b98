"""The paper's kernels, as their tests load them."""

from functools import cache
from itertools import islice

import numpy as np

from acta_ray.models.model import load_model
from acta_ray.paths import CONF
from acta_ray.spec.rules import kernel_space
from tests.support import H100, kernel_from

VECTOR = ("elementwise_k", "elementwise", "sum_vectors", "dot")
MATRIX = ("matvec", "matmul", "matmul_reduce")
QUEUED = (*VECTOR, *MATRIX)
PLAIN = tuple(f"{name}_plain" for name in QUEUED)


def path_of(name):
    return CONF / "kernel" / f"{name}.yaml"


@cache
def builtin(name):
    return kernel_from(path_of(name))


@cache
def space_of(name):
    return kernel_space(builtin(name), H100)


def sides_of(name):
    return [side for side in builtin(name).problem if side in "mnk"]


def suggested(name, selector="calibrated"):
    return load_model(builtin(name), H100, selector).suggest(space_of(name)).params


def sampled(name, count):
    points = space_of(name).points.shuffled(np.random.default_rng(len(name)))
    return [space_of(name).config(point) for point in islice(points, count)]
