"""`acta_ray.load`: launches the best known configuration on the caller's own arrays."""
