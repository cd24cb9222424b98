"""Any stencil, one whole step at a time, in NumPy or CuPy."""

from typing import Any

from acta_ray.spec.update import Update


def stencil(initial: Any, steps: int, update: str, radius: int) -> Any:
    rule, grid = Update(update), initial.copy()

    def shifted(offsets: tuple[int, ...]) -> Any:
        sides = zip(offsets, grid.shape, strict=True)
        return grid[tuple(slice(radius + by, size - radius + by) for by, size in sides)]

    if min(grid.shape) > 2 * radius:
        for _ in range(steps):
            shifted((0,) * grid.ndim)[...] = rule.apply(shifted).copy()
    return grid
