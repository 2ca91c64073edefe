"""Instruments that look at a scene: camera rigs and lidar."""

from veduta.sensors.lidar import Lidar, Scan
from veduta.sensors.rigs import orbit_cameras, sphere_cameras

__all__ = ["Lidar", "Scan", "orbit_cameras", "sphere_cameras"]
