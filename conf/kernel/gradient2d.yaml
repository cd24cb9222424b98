# Diffusion that slows where the gradient is steep.
name: gradient2d
stencil:
  radius: 1
  update: >
    u[0, 0]
    + 0.125 * ((u[-1, 0] - u[0, 0]) + (u[1, 0] - u[0, 0])
               + (u[0, -1] - u[0, 0]) + (u[0, 1] - u[0, 0]))
    * rsqrt(1 + (u[-1, 0] - u[0, 0])**2 + (u[1, 0] - u[0, 0])**2
              + (u[0, -1] - u[0, 0])**2 + (u[0, 1] - u[0, 0])**2)
