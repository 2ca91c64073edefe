"""Rendering many models: a job for `batch.map`, and the camera files that it reads and writes."""
