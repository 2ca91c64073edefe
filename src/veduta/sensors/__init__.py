"""Instruments that look at a scene: camera rigs and lidar."""
