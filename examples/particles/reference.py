def advance(particles, physics, dt):
    kept = 1 - physics.drag * dt if physics.has_drag else 1
    velocity = kept * particles.velocity + physics.gravity * dt
    return {"velocity": velocity, "position": particles.position + velocity * dt}
