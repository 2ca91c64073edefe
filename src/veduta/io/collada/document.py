"""A COLLADA file as a tree of elements that know their lines."""

import codecs
from typing import cast
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from veduta.io.assimp import MAX_DEPTH
from veduta.io.assimp.numbers import read_numbers, standard_spelling


class _Located(Element):
    """An element whose `str` is its place, for messages."""

    line = 0

    def __str__(self) -> str:
        return f"line {self.line}: <{self.tag}>"


class Document:
    """The elements under `root`, by id."""

    def __init__(self, root: Element) -> None:
        self.root = root
        # Ids should be unique, but exporters often give a node, its geometry and its material the same one.
        self._by_id = {(each.tag, each.get("id")): each for each in self.root.iter() if "id" in each.attrib}
        self._numbers: dict[Element, NDArray[np.float64]] = {}

    def find(self, url: str, *tags: str) -> Element | None:
        """The element of one of these kinds that has the id in `url`."""
        id = url.strip().removeprefix("#")
        keys = ((tag, spelling) for spelling in (id, unquote(id)) for tag in tags)
        return next((self._by_id[key] for key in keys if key in self._by_id), None)

    def follow(self, element: Element, attribute: str, *tags: str) -> Element:
        """What an attribute refers to. The attribute is respelled in the one way that assimp knows."""
        url = element.get(attribute, "")
        if (target := self.find(url, *tags)) is None:
            raise ValueError(f"{element} refers to {url[:80]!r}, but no <{tags[0]}> has that id")
        element.set(attribute, f"#{target.get('id')}")
        return target

    def numbers(self, element: Element, count: int | None = None) -> NDArray[np.float64]:
        """The numbers in an element, of which there must be `count`."""
        if element not in self._numbers:
            # Spaces part the numbers, so a comma can only be the decimal mark of the exporter's locale.
            text = standard_spelling((element.text or "").encode().replace(b",", b"."))
            self._numbers[element] = read_numbers(text, element)
            element.text = text.decode().strip()
        numbers = self._numbers[element]
        if count is not None and len(numbers) != count:
            raise ValueError(f"{element} should have {count} numbers, but has {len(numbers)}")
        return numbers


def whole_number(element: Element, attribute: str, default: int | None = None) -> int:
    text = element.get(attribute, "" if default is None else str(default)).strip()
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise ValueError(f"{element} has {attribute}={text[:80]!r}; expected a whole number")
    element.set(attribute, text)
    return int(text)


def child(element: Element, path: str) -> Element:
    if (found := element.find(path)) is None:
        raise ValueError(f"{element} has no <{path.rpartition('/')[2]}>")
    return found


def parse(data: bytes) -> Element:
    data = data.removeprefix(codecs.BOM_UTF8)
    text = data.lstrip()  # XML allows nothing before its declaration.
    skipped_lines = data.count(b"\n", 0, len(data) - len(text))
    builder, parser, depth = ElementTree.TreeBuilder(_Located), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        element = cast(_Located, builder.start(tag, attributes))
        element.line = parser.CurrentLineNumber + skipped_lines
        if (depth := depth + 1) > MAX_DEPTH:
            raise ValueError(f"{element} is nested more than {MAX_DEPTH} deep")

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_doctype(name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            line = parser.CurrentLineNumber + skipped_lines
            raise ValueError(f"line {line}: a DOCTYPE that declares entities or defaults is not allowed")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    is_read = False
    try:
        parser.Parse(text, False)
        is_read = True
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = "the file is cut off" if is_read else f"invalid XML: {expat.ErrorString(error.code)}"
        raise ValueError(f"line {error.lineno + skipped_lines}, column {error.offset + 1}: {cause}") from None
    except LookupError as error:
        raise ValueError(f"line 1: {error}") from None
    if (root := builder.close()).tag != "COLLADA":
        raise ValueError(f"{root} is the root element; expected <COLLADA>")
    return root
