// One step of particles that fall through still air.
struct Particles {
  float3* position;
  float3* velocity;
  int count;
};

struct Physics {
  float3 gravity;
  bool has_drag;
  double drag;
};

__global__ void advance(Particles particles, Physics physics, float dt) {
  const float kept = physics.has_drag ? 1 - physics.drag * dt : 1;
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * BLOCK + threadIdx.x;
    if (i >= particles.count) return;
    const float3 p = particles.position[i], g = physics.gravity;
    float3 v = particles.velocity[i];
    v = make_float3(kept * v.x + g.x * dt, kept * v.y + g.y * dt, kept * v.z + g.z * dt);
    particles.velocity[i] = v;
    particles.position[i] = make_float3(p.x + v.x * dt, p.y + v.y * dt, p.z + v.z * dt);
  }
}
