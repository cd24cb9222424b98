# The mean of a cell and its four neighbours.
name: jacobi2d
stencil:
  radius: 1
  update: 0.2 * (u[0, 0] + u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1])
