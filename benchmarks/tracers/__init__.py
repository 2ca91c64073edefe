"""Libraries that answer ray and distance queries, NumPy in and out.

Each module has `build`, which makes its scene; `pack`, which lays (..., 3) origins and directions out as it
likes them and is never timed; and queries that take a scene and one such batch.
"""
