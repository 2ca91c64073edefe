"""Writing XML in which any text stays text."""

import re

# What XML 1.0 cannot hold even as a reference: most control codes, lone surrogates and two non-characters.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Tabs and line breaks in an attribute would be read back as spaces.
_REFERENCES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)

DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'


def start(tag: str, /, **attributes: object) -> bytes:
    """A start tag. Attributes that are None are left out."""
    return f"<{tag}{_attributes(attributes)}>\n".encode()


def empty(tag: str, /, **attributes: object) -> bytes:
    """An element with nothing in it."""
    return f"<{tag}{_attributes(attributes)}/>\n".encode()


def _attributes(attributes: dict[str, object]) -> str:
    return "".join(f' {name}="{_escaped(value)}"' for name, value in attributes.items() if value is not None)


def _escaped(value: object) -> str:
    return _FORBIDDEN.sub("\N{REPLACEMENT CHARACTER}", str(value)).translate(_REFERENCES)
