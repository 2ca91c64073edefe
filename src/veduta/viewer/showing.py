"""`show`: a viewer in a notebook's cell, or else in a browser's tab."""

import contextlib
import sys
from typing import Any

from veduta import checks
from veduta.scene import Camera
from veduta.viewer.viewer import Viewer


def show(
    scene: Any,
    camera: Camera | None = None,
    *,
    block: bool | None = None,
    browser: bool = True,
    host: str = "127.0.0.1",
    port: int | None = None,
    **options: Any,
) -> Viewer:
    """Show a scene, a geometry or a `Viewer`, to be turned and picked at.

    In a notebook this displays a widget, opens no port and returns at once. Elsewhere, or given a `port`,
    it serves a page and prints the address, which is also `viewer.url`.

    Args:
        camera: where the view starts. By default it fits the scene.
        block: whether to serve until Ctrl-C or `viewer.close()`. By default yes, except in a notebook.
        browser: whether to open a tab, if there is a screen.
        host: the address to listen on. By default only this machine can connect.
        port: the first port to try, by default 8642. With 0 the system chooses.
        options: those of `Viewer`.
    """
    is_notebook = _is_notebook()
    block = not is_notebook if block is None else checks.flag("block", block)
    browser = checks.flag("browser", browser)
    with contextlib.ExitStack() as on_failure:
        if not isinstance(scene, Viewer):
            viewer = on_failure.enter_context(Viewer(scene, camera, **options))
        elif camera is not None or options:
            raise TypeError("a Viewer has its camera and options already: give them to Viewer, not to show")
        elif not scene.is_open:
            raise ValueError("this viewer has been closed")
        else:
            viewer = scene
        if is_notebook and port is None:
            from veduta.viewer.cells import display

            display(viewer)
        else:
            _serve(viewer, host, port, browser, block)
        on_failure.pop_all()
    return viewer


def _serve(viewer: Viewer, host: str, port: int | None, browser: bool, block: bool) -> None:
    from veduta.viewer.launching import open_tab
    from veduta.viewer.server import Server

    server = Server(viewer, host, port)
    viewer.url = server.url
    try:
        print(f"Viewing at {server.url}{'  (Ctrl-C to stop)' if block else ''}", flush=True)
        if browser:
            open_tab(server.url)
        if block:
            viewer.wait()
    except KeyboardInterrupt:
        if not block:
            raise
        viewer.close()


def _is_notebook() -> bool:
    """IPython in a terminal has a shell too, but no kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
