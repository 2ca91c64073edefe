"""From what the user named to a stream of models: searching folders and matching globs, here or at a URL."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from veduta import checks
from veduta.batch import urls
from veduta.batch.errors import BatchError, cause_of
from veduta.batch.names import output_name, output_of
from veduta.batch.storage import record_of
from veduta.files import FilePath

_WILDCARD = re.compile(r"[*?[]")
# A folder is listed when the run gets to it, and may be gone by then. That costs one failed line.
_UNLISTABLE = PermissionError, FileNotFoundError, NotADirectoryError


class Model(NamedTuple):
    name: str  # of its output
    label: str  # what the manifest calls it
    path: str
    url: str | None = None  # opens the file system that holds `path`, unless that is local


def find_models(
    files: FilePath | Iterable[FilePath],
    extensions: tuple[str, ...],
    out: str,
    options: urls.Options,
    pass_over: Callable[[str], None] = lambda path: None,
) -> Iterator[Model]:
    """A name that leads nowhere is a model too, so that it gets a failed line.

    `pass_over` is told of each file that a search leaves out for its extension.
    """
    for item in [files] if isinstance(files, str | bytes | os.PathLike) else files:
        if not isinstance(item, str | bytes | os.PathLike):
            raise TypeError(f"files must be paths or URLs, got {checks.describe(item)}")
        place = os.fsdecode(item)
        if not place or "\0" in place:
            raise ValueError(f"files must be paths or URLs, got {place!r}")
        if (path := urls.local_path(place)) is not None:
            yield from _Local(extensions, out, pass_over).models(os.path.join(os.getcwd(), path))
            continue
        try:
            remote = _Remote(extensions, out, pass_over, place, options)
            yield from remote.models(remote.root)
        except Exception as error:  # Each file system has errors of its own.
            cause = urls.scrubbed(cause_of(error), place, options)
            raise BatchError(f"cannot list {urls.public(place)}: {cause}") from None


class _Local:
    def __init__(self, extensions: tuple[str, ...], out: str, pass_over: Callable[[str], None]) -> None:
        self._extensions, self._out, self._pass_over = extensions, out, pass_over

    def models(self, path: str) -> Iterator[Model]:
        if self._is_folder(path):
            yield from self._search(self._real(path))
        elif not self._is_pattern(path):
            folder, name = posixpath.split(path.rstrip("/"))
            yield self._model(posixpath.join(self._real(folder), name) if folder else name)
        else:
            folder, parts = path.rstrip("/"), list[str]()
            while not parts or (_WILDCARD.search(folder) and not self._is_folder(folder)):
                folder, part = posixpath.split(folder)
                parts.insert(0, part)
            model = None
            for model in self._match(self._real(folder), parts) if self._is_folder(folder) else ():
                yield model
            if model is None:
                yield self._model(path)

    def _search(self, folder: str, above: tuple[str, ...] = ()) -> Iterator[Model]:
        try:
            for _, path, is_folder in self._visible(folder, above):
                if is_folder:
                    yield from self._search(path, (*above, folder))
                else:
                    yield from self._if_model(path)
        except _UNLISTABLE:
            yield self._model(folder)

    def _match(self, folder: str, parts: list[str], above: tuple[str, ...] = ()) -> Iterator[Model]:
        part, *rest = parts
        if part == "**":
            yield from self._match(folder, rest, above) if rest else self._search(folder)
        try:
            for name, path, is_folder in self._visible(folder, above, hidden=part.startswith(".")):
                if part == "**":
                    if is_folder and rest:
                        yield from self._match(path, parts, (*above, folder))
                elif fnmatch.fnmatchcase(name, part):
                    if is_folder:
                        yield from self._match(path, rest, (*above, folder)) if rest else self._search(path)
                    elif not rest:  # "models/*" does not mean their textures too.
                        yield from self._if_model(path) if part.endswith("*") else [self._model(path)]
        except _UNLISTABLE:
            yield self._model(folder)

    def _if_model(self, path: str) -> Iterator[Model]:
        if path.lower().endswith(self._extensions):
            yield self._model(path)
        else:
            self._pass_over(path)

    def _visible(
        self, folder: str, above: tuple[str, ...], hidden: bool = False
    ) -> Iterator[tuple[str, str, bool]]:
        """A folder's entries, but for hidden ones, the run's own outputs and links that lead in a circle."""
        is_out = self._is_out(folder)
        for name, is_folder in self._entries(folder):
            if (name.startswith(".") and not hidden) or (is_out and self._is_output(folder, name)):
                continue
            path = posixpath.join(folder, name)
            if not is_folder:
                yield name, path, False
            elif (path := self._real(path)) not in (*above, folder) and not self._is_out(path):
                yield name, path, True

    def _is_output(self, out: str, name: str) -> bool:
        """A model may well be named like one, but has no record."""
        return (output := output_of(name)) is not None and self._exists(
            posixpath.join(out, record_of(output))
        )

    def _exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def _entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        with os.scandir(folder) as entries:
            for entry in entries:
                yield entry.name, os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()

    def _is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def _is_pattern(self, path: str) -> bool:
        return bool(_WILDCARD.search(path.removeprefix(os.getcwd()))) and not self._exists(path)

    def _is_out(self, folder: str) -> bool:
        return folder == self._out

    def _real(self, folder: str) -> str:
        return os.path.realpath(folder)

    def _model(self, path: str) -> Model:
        return Model(output_name(os.path.basename(path), path), path, path)


class _Remote(_Local):
    def __init__(
        self,
        extensions: tuple[str, ...],
        out: str,
        pass_over: Callable[[str], None],
        url: str,
        options: urls.Options,
    ) -> None:
        super().__init__(extensions, out, pass_over)
        self._url = url
        self._system, self.root = urls.open_url(url, options)
        self._is_web = self.root.startswith(("http://", "https://"))

    def _exists(self, path: str) -> bool:
        return bool(self._system.exists(path))

    def _entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        self._system.invalidate_cache()
        for entry in self._system.ls(folder, detail=True):
            if (path := entry["name"].rstrip("/")) != folder:
                yield posixpath.basename(path), entry["type"] == "directory"

    def _is_folder(self, path: str) -> bool:
        # A web server lists nothing reliably, so each of its URLs is one file.
        return not self._is_web and (not path.strip("/") or self._system.isdir(path))

    def _is_pattern(self, path: str) -> bool:
        return not self._is_web and bool(_WILDCARD.search(path)) and not self._exists(path)

    def _is_out(self, folder: str) -> bool:
        return self._address(folder) == self._out

    def _real(self, folder: str) -> str:
        return folder.rstrip("/") or folder

    def _model(self, path: str) -> Model:
        address = self._address(path)
        name = output_name(posixpath.basename(urls.public(path)), address)
        return Model(name, urls.public(address), path, self._url)

    def _address(self, path: str) -> str:
        """The URL of another path on this file system, with its host and the archive that it may lie in."""
        if self._is_web:
            return urls.without_login(path)
        links = urls.without_login(self._url).split("::")
        first = next(index for index, link in enumerate(links) if "://" in link)
        protocol, _, rest = links[first].partition("://")
        host = rest.strip("/").removesuffix(self.root.strip("/")).strip("/")
        links[first] = f"{protocol}://{posixpath.join(host, path.strip('/'))}"
        return "::".join(links[first:])
