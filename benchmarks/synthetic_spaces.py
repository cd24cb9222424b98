"""Made-up tuning problems: the development set on which the surrogate's design is chosen.

Each is a crude machine model with coefficients drawn from its seed. None predicts a real GPU.
They only have the same kinds of trouble: occupancy cliffs, partial warps and waves, spills,
effects of products of parameters, failures beside the optimum, and parameters that do nothing.
"""

import numpy as np


def generate(seed):
    """The names, the rows of values, and their times in ms, NaN for a failure."""
    rng = np.random.default_rng(seed)
    columns, times = (stencil, matmul, reduction, stencil, rugged)[seed % 5](rng)
    names = list(columns)
    # What a compiler does with a combination of a few parameters is as good as random.
    for _ in range(rng.integers(2, 6)):
        some = rng.choice(names, rng.integers(1, 4), replace=False)
        times = times * np.exp(rng.uniform(0.01, 0.06) * quirk(rng, [columns[n] for n in some]))
    # Index arithmetic, banks and cache lines favour powers of two, by more in some problems.
    for column in columns.values():
        if column.dtype.kind == "i" and column.max() > 4 and rng.random() < 0.5:
            times = times * np.where(column & (column - 1), 1 + rng.uniform(0, 0.6), 1)
    times = times * np.exp(rng.normal(0, rng.uniform(0.002, 0.012), len(times)))
    rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
    return names, rows, times / np.nanmin(times)


def grid(legal, **params):
    mesh = np.meshgrid(*map(np.array, params.values()), indexing="ij")
    columns = {name: values.ravel() for name, values in zip(params, mesh, strict=True)}
    kept = legal(**columns)
    return {name: column[kept] for name, column in columns.items()}


def quirk(rng, columns):
    """A heavy-tailed number for each combination of these columns."""
    keys = np.zeros(len(columns[0]), int)
    for column in columns:
        places = np.unique(column, return_inverse=True)[1]
        keys = keys * (places.max() + 1) + places
    return np.clip(rng.standard_t(3, keys.max() + 1), -4, 8)[keys]


def machine(rng, threads, registers, shared_bytes, blocks, ilp):
    """The slow-down from occupancy, partial warps, partial waves and spills; NaN if it fails."""
    warp = rng.choice([32, 32, 64])
    warps = np.ceil(threads / warp)
    held = np.minimum(np.ceil(registers / 8) * 8, 255)
    resident = np.minimum.reduce(
        [
            rng.choice([1024, 1536, 2048]) // (warps * warp),
            65536 // (held * warps * warp),
            rng.choice([64, 100, 164]) * 1024 // (shared_bytes + 1024),
            np.full(len(threads), rng.choice([16, 32])),
        ]
    )
    failed, resident = resident < 1, np.maximum(resident, 1)
    latency = 1 + (rng.uniform(6, 30) / (resident * warps * ilp ** rng.uniform(0.2, 0.7))) ** 2
    waves = blocks / (resident * rng.integers(40, 132))
    tail = (np.ceil(waves) / waves) ** rng.uniform(0.3, 1)
    spills = 1 + np.maximum(registers - held, 0) / rng.uniform(15, 80)
    schedulers = (np.ceil(resident * warps / 4) * 4 / (resident * warps)) ** rng.uniform(0, 1)
    slowdown = np.sqrt(latency) * (warps * warp / threads) * tail * spills * schedulers
    return np.where(failed, np.nan, slowdown)


def stencil(rng):
    widths = (
        [4, 8, 16, *range(32, 257, 32)],
        list(range(8, 137, 8)),
        [2, 4, 8, 16, 32, 64, 128, 256],
    )[rng.integers(3)]
    c = grid(
        lambda threads_x, threads_y, staged, swizzle, **_: (
            (threads_x * threads_y >= 32) & (threads_x * threads_y <= 1024) & (swizzle <= staged)
        ),
        threads_x=widths,
        threads_y=[1, 2, 4, 8, 16, 32] if rng.random() < 0.6 else [1, 2, 3, 4, 6, 8, 12, 16],
        items_x=range(1, rng.integers(4, 7)),
        items_y=range(1, rng.integers(5, 10)),
        staged=[0, 1],
        swizzle=[0, 1],
        cache=["ca", "cg", "nc"][: rng.integers(2, 4)],
        idle=[0, 1][: rng.integers(1, 3)],
    )
    x, y, ix, iy, staged, swizzle, cache, _ = c.values()
    halo, size = rng.integers(2, 12), rng.choice([2048, 4096, 6000])
    area = (x * ix + halo) * (y * iy + halo)
    registers = 24 + ix * iy * rng.uniform(1.5, 6) + iy * halo * rng.uniform(0, 1.5)
    registers = registers * np.exp(0.12 * quirk(rng, [ix, iy, staged, cache]))
    loads = (1 + halo / iy) * (1 + rng.uniform(0, 0.5) * halo / ix) / (1 + halo)
    misaligned = np.log2(32 / np.gcd(x, 32))
    conflicts = 1 + rng.uniform(0.05, 0.4) * misaligned * (1 - 0.8 * swizzle) + 0.05 * swizzle
    direct = rng.uniform(1, 2.5) * (1 + rng.uniform(0.02, 0.3) * misaligned)
    direct = direct * np.exp(0.2 * quirk(rng, [cache, ix]))
    traffic = rng.uniform(0.05, 0.3) * area / (x * ix * y * iy)
    work = np.hypot(loads * np.where(staged, conflicts, direct) + traffic, rng.uniform(0.1, 0.5))
    blocks = np.ceil(size / (x * ix)) * np.ceil(size / (y * iy))
    padded = blocks * x * ix * y * iy / size**2
    return c, work * padded * machine(rng, x * y, registers, 4 * area * staged, blocks, ix * iy)


def matmul(rng):
    c = grid(
        lambda tile_m, tile_n, lanes_m, lanes_n, vector, **_: (
            (tile_m % (lanes_m * vector) == 0) & (tile_n % lanes_n == 0) & (lanes_m * lanes_n >= 32)
        ),
        tile_m=[32, 64, 96, 128, 256] if rng.random() < 0.5 else [16, 32, 64, 128],
        tile_n=[32, 64, 128, 256],
        depth=[8, 16, 32],
        lanes_m=[4, 8, 16, 32],
        lanes_n=[4, 8, 16, 32],
        vector=[1, 2, 4],
        stages=[1, 2, 3],
        transposed=[False, True],
        interleaved=[False, True],
        raster=[1, 8][: rng.integers(1, 3)],
    )
    m, n, depth, lanes_m, lanes_n, vector, stages, transposed, interleaved, _ = c.values()
    each_m, each_n, size = m / lanes_m, n / lanes_n, rng.choice([2048, 3072, 4096, 8192])
    registers = (24 + each_m * each_n + 2 * (each_m + each_n)) * np.exp(
        0.08 * quirk(rng, [each_m, each_n, vector])
    )
    conflicts = np.where(interleaved, 1, np.maximum(each_m / vector / 2, 1) ** rng.uniform(0.2, 1))
    shared = rng.uniform(1, 5) * (conflicts / (each_n * vector**0.7) + 1 / each_m)
    memory = rng.uniform(10, 50) * (1 / m + 1 / n) * (1 + 1 / stages**2)
    memory = memory * np.exp(0.15 * quirk(rng, [transposed, lanes_m, vector]))
    work = np.hypot(1 + shared + rng.uniform(0.5, 3) / depth, memory)
    blocks = np.ceil(size / m) * np.ceil(size / n)
    staging = 4 * (m + n) * depth * stages
    return c, work * machine(rng, lanes_m * lanes_n, registers, staging, blocks, each_m * each_n)


def reduction(rng):
    c = grid(
        lambda items, vector, **_: items % vector == 0,
        threads=range(32, 1025, rng.choice([32, 64])),
        items=[1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32],
        vector=[1, 2, 4],
        method=[0, 1, 2, 3] if rng.random() < 0.5 else ["tree", "shuffle", "atomic"],
        unroll=[0, 1, 2, 4, 8],
        idle=[0, 1][: rng.integers(1, 3)],
    )
    threads, items, vector, method, unroll, _ = c.values()
    unrolled = np.where(unroll == 0, items, np.minimum(unroll, items))
    registers = 20 + unrolled * rng.uniform(1, 5) * np.exp(0.3 * quirk(rng, [method]))
    closing = rng.uniform(0.1, 0.6) * np.exp(0.6 * quirk(rng, [method])) * np.log2(threads) / items
    work = 1 + closing + rng.uniform(0.1, 0.6) / vector + rng.uniform(0.1, 0.5) / unrolled
    work = work * (1 + rng.uniform(0, 0.15) * (items % unrolled > 0))
    work = work * np.exp(0.08 * quirk(rng, [method, items]))
    blocks = np.ceil(2 ** rng.uniform(21, 25) / (threads * items))
    return c, work * machine(rng, threads, registers, 8 * threads, blocks, unrolled * vector)


def rugged(rng):
    """No machine at all: competing bottlenecks, each over a few parameters."""
    kinds = ([0, 1], [1, 2, 4, 8], [1, 2, 3, 4, 5, 6], ["a", "b", "c"], [16, 32, 64, 128, 256])
    params, size = {}, 1
    while size < 6000:
        params[f"p{len(params)}"] = values = kinds[rng.integers(len(kinds))]
        size *= len(values)
    c = grid(lambda p0, **_: p0 == p0, **params)
    places = [np.unique(column, return_inverse=True)[1] for column in c.values()]
    scaled = np.array([place / place.max() for place in places])
    bottlenecks = []
    for _ in range(4):
        some = rng.choice(len(places), 3, replace=False)
        ridge = rng.normal(size=3) @ (scaled[some] - rng.random((3, 1)))
        bumps = quirk(rng, [places[i] for i in some[:2]])
        bottlenecks.append(np.exp(rng.uniform(0.5, 1.5) * np.abs(ridge) + 0.2 * bumps))
    load = rng.random(len(places)) ** 3 @ scaled
    failed = load > np.quantile(load, rng.uniform(0.6, 1))
    return c, np.where(failed, np.nan, np.linalg.norm(bottlenecks, axis=0))
