"""Between surfaces and point clouds."""

from veduta.modeling.scans.normals import estimate_normals, orient_normals
from veduta.modeling.scans.reconstruction import reconstruct
from veduta.modeling.scans.sampling import sample
from veduta.modeling.scans.thinning import thin

__all__ = ["estimate_normals", "orient_normals", "reconstruct", "sample", "thin"]
