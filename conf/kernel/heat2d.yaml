# The heat equation on nine points.
name: heat2d
stencil:
  radius: 1
  update: >
    0.5 * u[0, 0]
    + 0.1 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1])
    + 0.025 * (u[-1, -1] + u[-1, 1] + u[1, -1] + u[1, 1])
