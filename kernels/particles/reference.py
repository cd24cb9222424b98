import numpy as np


def inputs(n, k, spread, rng):
    offsets = rng.integers(-spread, spread + 1, (n, k), np.int32)
    return {"neighbours": (np.arange(n, dtype=np.int32)[:, None] + offsets) % n}


def step(particles, neighbours, strength, dt, substeps, softening):
    position = np.stack([particles[axis] for axis in "xyz"])
    velocity = np.stack([particles[f"v{axis}"] for axis in "xyz"])
    mass, species = particles["mass"].copy(), particles["species"].copy()
    force = np.zeros_like(position)
    for other in neighbours.T:
        apart = position[:, other] - position
        pull = strength[species, species[other]] * mass[other]
        force += pull * ((apart**2).sum(axis=0) + softening) ** -1.5 * apart
    for _ in range(substeps):
        velocity += force * dt
        position += velocity * dt
    for index, axis in enumerate("xyz"):
        particles[axis], particles[f"v{axis}"] = position[index], velocity[index]
    return {"particles": particles, "potential": mass * position[2]}
