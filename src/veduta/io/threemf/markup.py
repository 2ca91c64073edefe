"""Writing XML in which any text stays text."""

import re

# Tabs and line breaks in an attribute would be read back as spaces.
_REFERENCES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\t": "&#9;",
    "\n": "&#10;",
    "\r": "&#13;",
}
# Those, and what XML 1.0 cannot hold at all: other control codes, lone surrogates and two non-characters.
_SPECIAL = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')

DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'


def start(tag: str, /, **attributes: object) -> bytes:
    """A start tag. Attributes that are None are left out."""
    return f"<{tag}{_attributes(attributes)}>\n".encode()


def empty(tag: str, /, **attributes: object) -> bytes:
    """An element with nothing in it."""
    return f"<{tag}{_attributes(attributes)}/>\n".encode()


def _attributes(attributes: dict[str, object]) -> str:
    return "".join([f' {key}="{_escaped(value)}"' for key, value in attributes.items() if value is not None])


def _escaped(value: object) -> str:
    return _SPECIAL.sub(_reference, str(value))


def _reference(found: re.Match[str]) -> str:
    return _REFERENCES.get(found[0], "\N{REPLACEMENT CHARACTER}")
