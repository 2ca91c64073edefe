"""fsspec URLs: opening them, and speaking of them without their credentials."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias
from urllib.parse import unquote

Options: TypeAlias = Mapping[str, Any] | None

_URL = re.compile(r"(?:[a-z][a-z0-9+._-]+::)*[a-z][a-z0-9+._-]+://", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)([^/\s]*)@")
_QUERY = re.compile(r"(https?://[^?\s]*)\?((?:(?!::)[^\s'\"])*)", re.IGNORECASE)
_SHORTEST_SECRET = 4  # Blanking every "1" or "a" would only garble a message.


def local_path(place: str) -> str | None:
    """The path that `place` names on this machine, or None if it is another kind of URL."""
    if place.startswith(("file://", "local://")):
        return os.path.expanduser(place.partition("://")[2])
    return None if _URL.match(place) else place


def open_url(url: str, options: Options) -> tuple[Any, str]:
    """A URL's file system, and its path there. Options under the name of another protocol are left out."""
    import fsspec

    others = set(fsspec.available_protocols()) - set(re.findall(r"(?:^|(?<=::))[\w+.-]+(?=:)", url))
    kept = {k: v for k, v in (options or {}).items() if not (k in others and isinstance(v, Mapping))}
    system, path = fsspec.core.url_to_fs(url, **kept)
    return system, path


def without_login(url: str) -> str:
    return _LOGIN.sub("", url)


def public(text: str) -> str:
    """`text` without the logins and query strings of its URLs."""
    return _QUERY.sub(r"\1", without_login(text))


def scrubbed(message: str, url: str | None, options: Options) -> str:
    """A library's message, without anything secret that it may have quoted from `url` or `options`."""
    secrets = [*_strings(options), *(query for _, query in _QUERY.findall(url or ""))]
    secrets += [login.rpartition(":")[2] for login in _LOGIN.findall(url or "")]
    message = public(message)
    for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            message = message.replace(secret, "***")
    return message


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
