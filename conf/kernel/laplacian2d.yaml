# An explicit step with the five-point Laplacian.
name: laplacian2d
stencil:
  radius: 1
  update: u[0, 0] + 0.125 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])
