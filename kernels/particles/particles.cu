// One time step of particles that attract their listed neighbours.

// Reads five fields of particles from all over the array, which favours AoS.
__global__ void interact(forces_array forces, const particles_array particles,
                         const neighbours_array neighbours, const strength_array strength) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= particles.size()) return;
  const auto own = particles[i];
  forces_array::value sum = {0, 0, 0};
  for (int k = 0; k < neighbours.extent(1); ++k) {
    const auto other = particles[neighbours[i][k]];
    const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + float(SOFTENING));
    const float pull = strength[own.species][other.species] * other.mass;
    const float scale = pull * inverse * inverse * inverse;
    sum.x += scale * dx;
    sum.y += scale * dy;
    sum.z += scale * dz;
  }
  forces[i] = sum;
}

// Streams through the array and changes most of each record.
__global__ void move(particles_array particles, const forces_array forces, float dt) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= particles.size()) return;
  const auto force = forces[i];
  auto p = particles[i];
  const float vx = p.vx + force.x * dt, vy = p.vy + force.y * dt, vz = p.vz + force.z * dt;
  const float x = p.x + vx * dt, y = p.y + vy * dt, z = p.z + vz * dt;
  p.x = x, p.y = y, p.z = z;
  p.vx = vx, p.vy = vy, p.vz = vz;
}

// Streams through two fields, which favours SoA.
__global__ void weigh(float* potential, const particles_array particles) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < particles.size()) potential[i] = particles[i].mass * particles[i].z;
}
