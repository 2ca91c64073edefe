"""The release of pyrender whose API this package has."""

__version__ = "0.1.45"
