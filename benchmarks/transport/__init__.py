"""Light transport: scenes that bring their own light, two path tracers, and the noise of their pictures.

Each tracer's module has `tracing`, which returns a function from a seed to (H, W, 3) linear radiance.
"""
