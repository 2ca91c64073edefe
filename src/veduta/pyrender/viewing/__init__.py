"""The parts of `Viewer`."""
