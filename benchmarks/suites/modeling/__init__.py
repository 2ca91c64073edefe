"""Modelling, against trimesh, Open3D and VTK, and against the libraries that it calls."""
