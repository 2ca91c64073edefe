"""Plain functions from geometry to geometry. None changes its input."""

from veduta.modeling.bezier import *  # noqa: F403
from veduta.modeling.coarsening import *  # noqa: F403
from veduta.modeling.implicit import *  # noqa: F403
from veduta.modeling.mending import *  # noqa: F403
from veduta.modeling.refining import *  # noqa: F403
from veduta.modeling.scans import *  # noqa: F403
from veduta.modeling.shapes import *  # noqa: F403
from veduta.modeling.solids import *  # noqa: F403
from veduta.modeling.voxels import *  # noqa: F403
