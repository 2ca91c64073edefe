"""Opening a tab, where there is a screen to open it on."""

import atexit
import contextlib
import html
import os
import sys
import tempfile
import threading
import time
import webbrowser
from pathlib import Path

_TEXT_BROWSERS = {"elinks", "links", "links2", "lynx", "w3m", "www-browser"}
_PATIENCE = 60  # seconds in which the browser has to read the file


def open_tab(url: str) -> None:
    """Returns at once, and does nothing if there is no screen or no graphical browser."""
    if _has_screen():
        threading.Thread(target=_launch, args=(url,), name="veduta-browser", daemon=True).start()


def _has_screen() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _launch(url: str) -> None:
    with contextlib.suppress(webbrowser.Error, OSError):
        browser = webbrowser.get()
        if os.path.basename(browser.name) in _TEXT_BROWSERS:
            return
        path = _signpost(url)
        atexit.register(path.unlink, missing_ok=True)
        try:
            browser.open(path.as_uri(), new=2)
            time.sleep(_PATIENCE)
        finally:
            path.unlink(missing_ok=True)


def _signpost(url: str) -> Path:
    """A file that leads to `url`, and that only this user can read. Anyone can read a command line."""
    # A browser installed as a snap sees the home folder, but not the temporary one.
    folder = Path.home() if (Path.home() / "snap").is_dir() else None
    handle, name = tempfile.mkstemp(prefix="veduta-", suffix=".html", dir=folder)
    with open(handle, "w", encoding="utf-8") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">')
    return Path(name)
