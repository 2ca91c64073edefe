"""`Source`: the file being loaded, and the other files that it may pull in."""

import functools
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from veduta import checks
from veduta.errors import FileError
from veduta.files import FilePath, read_bytes
from veduta.images import Image, read_image
from veduta.images.reading import declared_pixels
from veduta.io.report import Report
from veduta.simd.jobs import side_by_side

_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_TEXTURES = "textures", "Textures", "TEXTURES"
_KEPT_PARTS = 3  # of a path that leads nowhere: its file name, with up to two folders

MAX_NODES = 1_000_000
"""The most nodes in a model, with each instance counted."""

MAX_PIXELS = 1 << 31
"""The most pixels in all of a model's images: as many as 128 textures of 4096² have."""

observers: list[Callable[[Path], object]] = []
"""Each is told of every place where any load in this process is about to look, and may put a file there."""


class Source(Report):
    """A reader's only way to the disk.

    A model is untrusted, so its references reach only files under `root` if that is given, and
    otherwise files under its own folder and images in a `textures` folder beside that one.
    """

    def __init__(self, path: Path, data: bytes, *, is_on_disk: bool, root: FilePath | None) -> None:
        super().__init__(path)
        self.data = data
        #: A name for a node that the file gives none.
        self.name = None if path.name.startswith("<") else path.stem
        self._is_on_disk, self._root = is_on_disk, None if root is None else Path(checks.path("root", root))
        self._pixels = 0
        self._listings: dict[Path, dict[str, str]] = {}
        #: Told of each file that `find` finds, and of where it expected each that it does not.
        self.on_file: Callable[[Path], object] = lambda path: None

    @functools.cached_property
    def folder(self) -> Path:
        """Where references start. A model that is not on the disk is taken to lie in `root`."""
        return (Path(self.path).absolute().parent if self._is_on_disk else self._root or Path()).resolve()

    @functools.cached_property
    def _bounds(self) -> list[Path]:
        if self._root is not None:
            return [self._root.resolve()]
        return [self.folder] if self._is_on_disk else []

    @functools.cached_property
    def _image_bounds(self) -> list[Path]:
        if self._root is None and self._is_on_disk:
            return [self.folder, *(self.folder.parent / name for name in _TEXTURES)]
        return self._bounds

    def find(self, reference: str, *, folder: Path | None = None, is_image: bool = False) -> Path:
        """The real path of a file that the model names relative to `folder`. Raises `FileError`."""
        if _URL.match(reference):
            raise FileError(reference, "nothing is fetched from a network")
        if not self._bounds:
            raise FileError(
                reference, "a model that is not read from a path has no folder; give one as root="
            )
        folder = folder or self.folder
        bounds = self._image_bounds if is_image else self._bounds
        written = PurePosixPath(reference.replace("\\", "/"))
        # Exporters often write a path on their own machine for a file that ships with the model.
        ends = [Path(*written.parts[-count:]) for count in range(_KEPT_PARTS, 0, -1)]
        candidates = [folder / written, *(folder / end for end in ends)]
        if is_image:
            candidates += [place / "textures" / written.name for place in (self.folder, self.folder.parent)]
        for candidate in dict.fromkeys(candidates):
            if any(map(Path(os.path.normpath(candidate)).is_relative_to, bounds)):
                announce(candidate)
            if observers:
                self._listings.clear()  # they may have added to a folder
            if (found := self._file_within(candidate, bounds)) is not None:
                self.on_file(found)
                return found
        expected = Path(os.path.normpath(candidates[0]))
        if any(map(expected.is_relative_to, bounds)):
            self.on_file(expected)
        raise FileError(reference, f"not found under {bounds[0]}")

    def read_images(self, references: Iterable[tuple[str, Path]]) -> list[Image | None]:
        """Decode (reference, folder) pairs side by side, each file once. Failures warn, and are None."""
        paths = [self._find_image(reference, folder) for reference, folder in references]
        files = {}
        for path in filter(None, dict.fromkeys(paths)):
            try:
                files[path] = read_bytes(path)
            except FileError as error:
                self.warn(f"left out the texture {error}")
        images: dict[Path | None, Image | None] = {}
        for path, result in zip(files, self.decode_images(list(files.values())), strict=True):
            if isinstance(result, Image):
                images[path] = result
            else:
                self.warn(f"left out the texture {path}: {result.cause}")
        return [images.get(path) for path in paths]

    def decode_images(self, files: Sequence[bytes | memoryview]) -> list[Image | FileError]:
        """Decode image files' contents side by side. Raises `ValueError` past `MAX_PIXELS`."""
        self._pixels += sum(map(declared_pixels, files))
        if self._pixels > MAX_PIXELS:
            raise ValueError(f"its images have {self._pixels:,} pixels in all; the limit is {MAX_PIXELS:,}")
        return side_by_side(_image_or_error, files)

    def _find_image(self, reference: str, folder: Path) -> Path | None:
        try:
            return self.find(reference, folder=folder, is_image=True)
        except FileError as error:
            self.warn(f"left out the texture {error}")
            return None

    def _file_within(self, path: Path, bounds: list[Path]) -> Path | None:
        """The real path of the regular file at `path`, unless it lies outside all of `bounds`."""
        # Compare names before touching the disk: on Windows, even looking at //host/share connects to it.
        parts = Path(os.path.normpath(path)).parts
        for bound in bounds:
            depth = len(bound.parts)
            if list(map(folded, parts[:depth])) == list(map(folded, bound.parts)):
                try:
                    real = self._in_any_case(bound, parts[depth:]).resolve(strict=True)
                except (OSError, ValueError, RuntimeError):  # absent, not a valid name, or a loop of links
                    continue
                if any(map(real.is_relative_to, bounds)) and real.is_file():
                    return real
        return None

    def _in_any_case(self, path: Path, parts: tuple[str, ...]) -> Path:
        """Follow `parts` from `path`, ignoring letter case where need be, as Windows and macOS do."""
        for part in parts:
            if not (path / part).exists():
                if path not in self._listings:  # once, however many files the model names in vain
                    self._listings[path] = {}  # in case it is no folder
                    names = sorted(os.listdir(path), reverse=True)
                    self._listings[path] = {folded(name): name for name in names}
                part = self._listings[path].get(folded(part), part)
            path /= part
        return path


def announce(path: FilePath) -> None:
    for observer in observers:
        observer(Path(os.path.abspath(path)))


def _image_or_error(data: bytes | memoryview) -> Image | FileError:
    try:
        return read_image(data)
    except FileError as error:
        return error


def folded(name: str) -> str:
    """macOS stores an accent apart from its letter, and other systems together with it."""
    return unicodedata.normalize("NFKD", name).casefold()
