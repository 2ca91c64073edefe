"""`Viewer`: veduta's viewer, with pyrender's shading, flags and keys."""

import threading
import time
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta import checks
from veduta.files import FilePath
from veduta.pyrender.drawing.staging import Stage
from veduta.pyrender.drawing.translation import Translation, translate
from veduta.pyrender.fields import between, truth
from veduta.pyrender.node import Node
from veduta.pyrender.scene import Scene
from veduta.pyrender.viewing.extras import raymond_lights, with_extras
from veduta.pyrender.viewing.flags import Flags, as_bits, render_defaults, step, viewer_defaults
from veduta.pyrender.viewing.viewpoints import center_of, first_camera, up_for

if TYPE_CHECKING:
    from veduta.viewer import KeyEvent

__all__ = ["Viewer"]

_KEYS = (
    "Q closes the viewer, and Z resets the view. A: rotate. C: culling. H: shadows. I: axes. L: lighting. "
    "M and N: normals. W: wireframe."
)
_MAX_GIF_FPS = 50


def _given(name: str, entries: Mapping[str, Any] | None) -> Mapping[str, Any]:
    return {} if entries is None else checks.mapping(name, entries)


def _code_of(key: object) -> int:
    if not isinstance(key, str) or len(key.lower()) != 1:
        raise ValueError(f"each key of registered_keys must be one character, got {checks.describe(key)}")
    return ord(key.lower())


class _RenderLock:
    """The viewer's lock. A pyrender scene cannot say that it has changed, so each release is taken to."""

    def __init__(self, lock: Any, on_release: Callable[[], None]) -> None:
        self._lock, self._on_release = lock, on_release

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        return bool(self._lock.acquire(blocking, timeout))

    def release(self) -> None:
        self._on_release()
        self._lock.release()

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


class Viewer:
    """Shows a scene in the browser or in a notebook. It blocks until it is closed, except in a notebook.

    Args:
        viewport_size: of recorded frames, and of the picture that an `IntrinsicsCamera` describes.
        registered_keys: by character, a function of the viewer, or (function, arguments, keywords).
        run_in_thread: return at once. Change the scene while holding `render_lock`.
        kwargs: entries of `render_flags` or `viewer_flags`. Any others are ignored.
    """

    def __init__(
        self,
        scene: Scene,
        viewport_size: tuple[int, int] | None = None,
        render_flags: Mapping[str, Any] | None = None,
        viewer_flags: Mapping[str, Any] | None = None,
        registered_keys: Mapping[str, Any] | None = None,
        run_in_thread: bool = False,
        **kwargs: Any,
    ) -> None:
        self.scene = checks.instance("scene", scene, Scene)
        self.run_in_thread = truth("run_in_thread", run_in_thread)
        sides = checks.array("viewport_size", (640, 480) if viewport_size is None else viewport_size, (2,))
        width, height = (between(1, checks.MAX_SIDE)("viewport_size", side) for side in sides)
        self.viewport_size = int(width), int(height)
        self.registered_keys = {
            _code_of(key): entry for key, entry in _given("registered_keys", registered_keys).items()
        }
        self._render_flags, self._viewer_flags = (
            Flags({name: kwargs.get(name, value) for name, value in flags.items()}, self._changed)
            for flags in (
                {**render_defaults(), **_given("render_flags", render_flags)},
                {**viewer_defaults(), **_given("viewer_flags", viewer_flags)},
            )
        )
        self._stage, self._recorded_stage = Stage(), Stage()
        self._saved_frames: list[NDArray[np.uint8]] = []
        self._woken = threading.Event()

        self._home = first_camera(scene, self.viewer_flags, self.viewport_size)
        self._options: dict[str, Any] = {}
        self._viewer = vd.Viewer(vd.Scene(), self._home, caption=_KEYS)
        self.render_lock = _RenderLock(self._viewer.lock, self._changed)
        self._prepare(self._home)
        self._viewer.on_view(self._prepare)
        self._viewer.on_key(self._press)
        self._viewer.on_close(self._woken.set)
        self._open()

    @property
    def render_flags(self) -> dict[str, Any]:
        return self._render_flags

    @render_flags.setter
    def render_flags(self, flags: Mapping[str, Any]) -> None:
        self._render_flags.update(checks.mapping("render_flags", flags))

    @property
    def viewer_flags(self) -> dict[str, Any]:
        return self._viewer_flags

    @viewer_flags.setter
    def viewer_flags(self, flags: Mapping[str, Any]) -> None:
        self._viewer_flags.update(checks.mapping("viewer_flags", flags))

    @property
    def is_active(self) -> bool:
        """Whether it is still open."""
        return self._viewer.is_open

    def close_external(self) -> None:
        """Close it, from any thread."""
        self._viewer.close()

    close = on_close = close_external

    def save_gif(self, filename: FilePath | None = None) -> None:
        """Write the frames that the flag `record` has gathered, and forget them."""
        if filename is None:
            raise ValueError("save_gif needs a filename, since there is no dialog to ask for one")
        if not self._saved_frames:
            raise ValueError("no frames have been recorded: open the viewer with record=True")
        frames = list(self._saved_frames)
        vd.write_video(
            checks.path("filename", filename),
            frames,
            fps=min(self.viewer_flags["refresh_rate"], _MAX_GIF_FPS),
        )
        del self._saved_frames[: len(frames)]

    def _create_raymond_lights(self: object = None) -> list[Node]:
        """Programs borrow this for offscreen renders, with a closed viewer or with none."""
        return raymond_lights(1.0)

    def _open(self) -> None:
        # A notebook never closes a viewer whose cell is run again, so this thread must not keep it alive.
        weakref.finalize(self, self._woken.set)
        arguments = weakref.ref(self), self._woken
        threading.Thread(target=_animate, args=arguments, name="pyrender viewer", daemon=True).start()
        try:
            if vd.show(self._viewer, block=False).url is None:
                return  # It is in a notebook, whose kernel must stay free to serve it.
            if self.run_in_thread:
                # As pyrender's window does, it outlives the program's last line.
                threading.Thread(target=self._viewer.wait, name="pyrender viewer", daemon=False).start()
            else:
                self._viewer.wait()
        except BaseException:  # Ctrl-C too, which must be able to end a loop that shows many scenes
            self.close()
            raise

    def _changed(self) -> None:
        with self._viewer.lock:
            self._viewer.refresh()
        self._woken.set()

    def _translate(self, camera: vd.Camera, stage: Stage) -> Translation:
        scene, flags = with_extras(self.scene, camera, self.viewer_flags), self.render_flags
        return translate(
            scene, as_bits(flags), camera.size, point_size=float(flags["point_size"]), stage=stage
        )

    def _prepare(self, camera: vd.Camera) -> None:
        """Before each drawing, since lights depend on the camera."""
        viewer, translated = self._viewer, self._translate(camera, self._stage)
        # An assignment counts as an edit, and would make the viewer forget what it has prepared.
        if viewer.scene is not translated.scene:
            translated.scene.up = up_for(self._home)
            viewer.scene = translated.scene
        if translated.options != self._options:
            viewer.options, self._options = _opaque(translated.options), translated.options
        viewer.title = str(self.viewer_flags["window_title"])
        viewer.readout = "\n".join(str(caption["text"]) for caption in self.viewer_flags["caption"] or ())

    def _press(self, event: "KeyEvent") -> None:
        if len(key := event.key.lower()) != 1 or event.ctrl or event.alt:
            return
        if (entry := self.registered_keys.get(ord(key))) is not None:
            function, *rest = entry if isinstance(entry, list | tuple) else (entry,)
            function(self, *(rest[0] if rest else ()), **(rest[1] if len(rest) > 1 else {}))
            self._changed()
        elif key == "q":
            self.close()
        elif key == "z":
            self._viewer.camera = self._home
        elif outcome := step(key, self._render_flags) or step(key, self._viewer_flags):
            self._viewer.notify(outcome)

    def _tick(self) -> float | None:
        """Rotate and record once. Gives the seconds until the next time, or None if neither is asked for."""
        flags, started = self.viewer_flags, time.monotonic()
        with self._viewer.lock:
            if flags["record"]:
                self._record()
            if flags["rotate"]:
                self._rotate(flags["rotate_rate"] / flags["refresh_rate"])
        if not (flags["record"] or flags["rotate"]):
            return None
        return max(started + 1 / float(flags["refresh_rate"]) - time.monotonic(), 0.001)

    def _rotate(self, angle: float) -> None:
        camera, flags = self._viewer.camera, self.viewer_flags
        turn = vd.rotation(flags["rotate_axis"], angle, through=center_of(self.scene, flags))
        self._viewer.camera = camera.with_pose(turn @ camera.pose)

    def _record(self) -> None:
        """It draws for itself, so that frames are of one size and need no browser."""
        camera = self._viewer.camera.resized(self.viewport_size)
        translated = self._translate(camera, self._recorded_stage)
        picture = vd.render(translated.scene, camera, outputs="color", **_opaque(translated.options)).color
        picture[..., 3] = 255
        frames = self._saved_frames
        # A picture that stands still takes up memory once.
        frames.append(frames[-1] if frames and np.array_equal(frames[-1], picture) else picture)


def _animate(reference: weakref.ref[Viewer], woken: threading.Event) -> None:
    """Tick at the refresh rate, and sleep while there is nothing to do."""
    while (viewer := reference()) and viewer.is_active:
        pause = viewer._tick()
        del viewer
        if pause is None:
            woken.wait()
            woken.clear()
        else:
            time.sleep(pause)


def _opaque(options: dict[str, Any]) -> dict[str, Any]:
    """A window shows the background's colour, whatever its alpha."""
    return options | {"background": tuple(options["background"][:3])}
