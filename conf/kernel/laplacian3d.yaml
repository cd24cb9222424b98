# An explicit step with the seven-point Laplacian.
name: laplacian3d
stencil:
  radius: 1
  update: >
    u[0, 0, 0] + 0.125 * (u[-1, 0, 0] + u[1, 0, 0] + u[0, -1, 0] + u[0, 1, 0]
                          + u[0, 0, -1] + u[0, 0, 1] - 6 * u[0, 0, 0])
