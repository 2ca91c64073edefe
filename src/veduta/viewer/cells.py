"""What `show` puts below a cell: a still picture, and the widget that hides it while Python answers.

One output with both would not do: JupyterLab prefers a widget to a picture even when its kernel is gone.
"""

import base64
import sys
import weakref
from typing import Any

from veduta.viewer.viewer import Viewer
from veduta.viewer.widget import ViewerWidget

_WIDGET = "application/vnd.jupyter.widget-view+json"
# JupyterLab writes "model not found" as bare text in place of a widget whose kernel is gone.
_HIDE_COMPLAINT = (
    "<style>.jp-OutputArea-child:has(.veduta-still) + "
    ".jp-OutputArea-child:not(:has(.jp-OutputArea-output > *)) { display: none }</style>"
)

#: By a cell's id: the number of its latest run that showed something, and the widgets of that run.
_cells: dict[str, tuple[int, list[ViewerWidget]]] = {}
_shown_in_run: weakref.WeakKeyDictionary[Viewer, int] = weakref.WeakKeyDictionary()


def display(viewer: Viewer) -> None:
    """Add the viewer to the output of the cell that is running."""
    shell = _shell()
    png = base64.b64encode(viewer.still()).decode()
    widget = ViewerWidget(viewer)
    _replace_earlier_run(shell, widget)
    image = f'<img class="veduta-still {widget.still_class}" alt="3D view" src="data:image/png;base64,{png}">'
    data, metadata = widget._repr_mimebundle_() or ({}, {})
    shell.display_pub.publish(
        {"text/html": image + _HIDE_COMPLAINT, "image/png": png, "text/plain": "<Viewer>"}
    )
    shell.display_pub.publish({_WIDGET: data[_WIDGET], "text/plain": ""}, metadata)
    _shown_in_run[viewer] = shell.execution_count
    shell.display_formatter.ipython_display_formatter.for_type(Viewer, _display_result)


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython()


def _display_result(viewer: Viewer) -> None:
    """A cell that ends in `show(...)` has the viewer as its result, and shows it already."""
    if _shown_in_run.get(viewer) != _shell().execution_count:
        print(viewer)


def _replace_earlier_run(shell: Any, widget: ViewerWidget) -> None:
    """Running a cell clears its output, but its widgets, and so their scenes, would stay in memory."""
    if (cell := shell.kernel.get_parent().get("metadata", {}).get("cellId")) is None:
        return
    run, widgets = _cells.get(cell, (shell.execution_count, []))
    while widgets and run != shell.execution_count:
        widgets.pop().close()
    _cells[cell] = shell.execution_count, [*widgets, widget]
