"""`Source`: the file being loaded, the other files it may pull in, and what had to be left out."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from veduta.errors import FileError
from veduta.files import FilePath, read_bytes
from veduta.images import Image, read_image
from veduta.images.threads import map_in_threads

_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


class Source:
    """A reader's only way to the disk.

    A model is untrusted, so its references reach only files under `root` if that is given, and
    otherwise files under its own folder and images in a `textures` folder beside that one.
    """

    def __init__(self, path: FilePath, root: FilePath | None = None) -> None:
        self.path = Path(path)
        self.data = read_bytes(path)
        self.folder = self.path.absolute().parent.resolve()
        self._bounds = [self.folder if root is None else Path(root).resolve()]
        self._image_bounds = (
            self._bounds if root is not None else [self.folder, self.folder.parent / "textures"]
        )
        # Dictionaries as ordered sets: each thing is reported once, in the order met.
        self._problems: dict[str, None] = {}
        self._left_out: dict[str, None] = {}

    def find(self, reference: str, *, folder: Path | None = None, is_image: bool = False) -> Path:
        """The real path of a file that the model names relative to `folder`. Raises `FileError`."""
        if _URL.match(reference):
            raise FileError(reference, "nothing is fetched from a network")
        folder = folder or self.folder
        bounds = self._image_bounds if is_image else self._bounds
        written = PurePosixPath(reference.replace("\\", "/"))
        candidates = [folder / written]
        # Exporters often write a path on their own machine for a file that ships beside the model.
        candidates.append(folder / written.name)
        if is_image:
            candidates += [place / "textures" / written.name for place in (self.folder, self.folder.parent)]
        for candidate in candidates:
            if (found := _file_within(candidate, bounds)) is not None:
                return found
        raise FileError(reference, f"not found under {bounds[0]}")

    def read_images(self, references: Iterable[tuple[str, Path]]) -> list[Image | None]:
        """Decode (reference, folder) pairs side by side, each file once. Failures warn, and are None."""
        paths = [self._find_image(reference, folder) for reference, folder in references]
        distinct = [path for path in dict.fromkeys(paths) if path]
        images: dict[Path | None, Image] = {}
        for path, result in zip(distinct, map_in_threads(_image_or_error, distinct), strict=True):
            if isinstance(result, Image):
                images[path] = result
            else:
                self.warn(f"left out the texture {result}")
        return [images.get(path) for path in paths]

    def warn(self, problem: str) -> None:
        """Note something wrong that the model can load without, such as a missing texture."""
        self._problems[problem] = None

    def leave_out(self, feature: str) -> None:
        """Note a kind of content, in the plural, that the file has and the scene will not."""
        self._left_out[feature] = None

    def warnings(self) -> list[str]:
        """One message for each problem, and one for everything left out."""
        left_out = [f"not supported, and left out: {', '.join(self._left_out)}"] if self._left_out else []
        return [*self._problems, *left_out]

    def _find_image(self, reference: str, folder: Path) -> Path | None:
        try:
            return self.find(reference, folder=folder, is_image=True)
        except FileError as error:
            self.warn(f"left out the texture {error}")
            return None


def _image_or_error(path: Path) -> Image | FileError:
    try:
        return read_image(path)
    except FileError as error:
        return error


def _file_within(path: Path, bounds: list[Path]) -> Path | None:
    """The real path of the regular file at `path`, unless it lies outside all of `bounds`."""
    # Compare names before touching the disk: on Windows, even looking at //host/share connects to it.
    path = Path(os.path.normpath(path))
    for bound in bounds:
        if path.is_relative_to(bound):
            try:
                real = _in_any_case(bound, path.relative_to(bound).parts).resolve(strict=True)
            except (OSError, ValueError, RuntimeError):  # absent, not a valid name, or a loop of links
                continue
            if any(map(real.is_relative_to, bounds)) and real.is_file():
                return real
    return None


def _in_any_case(path: Path, parts: tuple[str, ...]) -> Path:
    """Follow `parts` from `path`, ignoring letter case where need be, as Windows and macOS do."""
    for part in parts:
        if not (path / part).exists():
            part = min(
                (name for name in os.listdir(path) if name.casefold() == part.casefold()), default=part
            )
        path /= part
    return path
