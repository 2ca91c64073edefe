"""From a part's XML to a small tree, in which the long lists of numbers are arrays.

expat checks the document, but a call to Python for each vertex would take most of the time. So when it
has just read one row of a list, a kernel takes over for the rows that follow, and expat never sees those.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn
from xml.parsers import expat

from numpy.typing import NDArray

from veduta.io.threemf import names
from veduta.io.threemf.rows import LAYOUTS, Rows

MAX_ELEMENTS = 4_000_000
"""In one part, apart from rows."""
MAX_DEPTH = 64
MAX_TAG_BYTES = 1 << 24

_ROW = re.compile(
    rb"<((?:\w{1,32}:)?(?:%b))\s[^<>]*/>" % "|".join(each.tag for each in LAYOUTS.values()).encode()
)
_OWN_NAMESPACES = {"", names.CORE, names.DRAFT_CORE, names.MATERIALS, names.RELATIONSHIPS}


@dataclass(slots=True, eq=False)
class Element:
    """Outside the namespaces that are read, a tag is "namespace name", as is any attribute with a prefix."""

    tag: str
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)
    rows: NDArray[Any] = field(init=False)  # if `tag` is in `LAYOUTS`
    has_other_attributes: bool = False  # on any of its rows

    def __str__(self) -> str:
        key = next((key for key in ("id", "objectid") if key in self.attributes), None)
        return f'<{self.tag} {key}="{self.attributes[key][:40]}">' if key else f"<{self.tag}>"

    def all(self, *tags: str) -> list["Element"]:
        """The elements at the end of a path of tags."""
        found = [self]
        for tag in tags:
            found = [child for each in found for child in each.children if child.tag == tag]
        return found

    def text(self, name: str) -> str:
        """An attribute that must be given."""
        if name not in self.attributes:
            raise ValueError(f"{self} has no {name}")
        return self.attributes[name]

    def integer(self, name: str) -> int:
        if len(numbers := self.integers(name)) != 1:
            self.refuse(name, "one whole number")
        return numbers[0]

    def integers(self, name: str) -> list[int]:
        words = self.text(name).split()
        if not all(re.fullmatch(r"[-+]?[0-9]{1,10}", word) and abs(int(word)) < 2**31 for word in words):
            self.refuse(name, "whole numbers")
        return list(map(int, words))

    def numbers(self, name: str) -> list[float]:
        words = self.text(name).split()
        try:
            return list(map(float, words))
        except ValueError:
            self.refuse(name, "numbers")

    def refuse(self, name: str, expected: str) -> NoReturn:
        raise ValueError(f'{self} has {name}="{self.attributes[name][:120]}"; expected {expected}') from None


def parse(name: str, chunks: Iterable[bytes]) -> Element:
    """The root of the part called `name`. Its prefixes are among its attributes, as "xmlns:p"."""
    parser = _Parser(name)
    for chunk in chunks:
        parser.feed(chunk)
    parser.give(b"", is_last=True)
    root = parser.open[0].children[0]
    root.attributes |= parser.prefixes
    return root


class _Parser:
    def __init__(self, name: str) -> None:
        self.open = [Element("", {})]
        self.prefixes: dict[str, str] = {}
        self._name = name
        self._rows: Rows | None = None  # of the innermost open element
        self._ignored_depth = 0  # inside a row, or inside an element of another namespace
        self._count = self._bytes_given = self._bytes_parsed = self._lines_skipped = 0
        self._last_row_at = -1
        self._expat = expat.ParserCreate(namespace_separator=" ")
        self._expat.StartElementHandler, self._expat.EndElementHandler = self._start, self._end
        self._expat.StartNamespaceDeclHandler = self._declare
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: bytes) -> None:
        if not self._bytes_given:  # XML allows nothing before its declaration, but editors leave blank lines
            whole, chunk = chunk, chunk.lstrip()
            self._lines_skipped += whole.count(b"\n", 0, len(whole) - len(chunk))
        at = 0
        # expat reads an unfinished comment afresh at each call, so the steps through one must grow.
        while row := _ROW.search(chunk, at + self._bytes_given - self._bytes_parsed):
            row_at = self._bytes_given + row.start() - at
            self.give(chunk[at : row.end()])
            at = row.end()
            # Only expat knows whether that was a row, rather than part of a comment, say.
            if self._rows and self._last_row_at == row_at:
                try:
                    at = self._rows.scan(chunk, at, row[1])
                except ValueError as error:
                    raise self._placed(error) from None
                self._lines_skipped += chunk.count(b"\n", row.end(), at)
        self.give(chunk[at:])
        if self._bytes_given - self._bytes_parsed > MAX_TAG_BYTES:
            raise self._placed(f"a tag or comment is longer than the limit of {MAX_TAG_BYTES:,} bytes")

    def give(self, text: bytes, *, is_last: bool = False) -> None:
        self._bytes_given += len(text)
        try:
            self._expat.Parse(text, is_last)
        except expat.ExpatError as error:
            line = error.lineno + self._lines_skipped
            problem = "cut off" if is_last and len(self.open) > 1 else "not valid XML"
            raise self._placed(f"{problem} at line {line}: {expat.ErrorString(error.code)}") from None
        except (ValueError, LookupError) as error:  # the latter for an encoding that Python lacks
            raise self._placed(error) from None
        self._bytes_parsed = max(self._bytes_parsed, self._expat.CurrentByteIndex)

    def _placed(self, problem: object) -> ValueError:
        resource = next((f", {each}" for each in self.open if "id" in each.attributes), "")
        return ValueError(f"{self._name}{resource}: {problem}")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        namespace, _, tag = name.rpartition(" ")
        is_own = namespace in _OWN_NAMESPACES
        if self._rows and not self._ignored_depth and is_own and tag == self._rows.layout.tag:
            self._rows.add(attributes)
            self._last_row_at, self._ignored_depth = self._expat.CurrentByteIndex, 1
            return
        self._count += not self._ignored_depth
        if self._count > MAX_ELEMENTS or len(self.open) + self._ignored_depth > MAX_DEPTH:
            raise ValueError(f"its XML is past the limit of {MAX_ELEMENTS:,} elements or {MAX_DEPTH} levels")
        if self._ignored_depth or self._rows:
            if is_own and not self._ignored_depth:  # were it a misspelt row, all later ones would shift
                raise ValueError(f"<{tag}> does not belong in <{self.open[-1].tag}>")
            self._ignored_depth += 1
            return
        element = Element(tag if is_own else name, attributes)
        self.open[-1].children.append(element)
        if is_own:
            self.open.append(element)
            self._rows = Rows(LAYOUTS[tag]) if tag in LAYOUTS else None
        else:
            self._ignored_depth = 1

    def _end(self, name: str) -> None:
        if self._ignored_depth:
            self._ignored_depth -= 1
            return
        if self._rows:
            self.open[-1].rows = self._rows.array()
            self.open[-1].has_other_attributes = self._rows.has_other_attributes
        self._rows = None
        self.open.pop()

    def _declare(self, prefix: str | None, namespace: str) -> None:
        self.prefixes.setdefault(f"xmlns:{prefix}", namespace)

    def _refuse_doctype(self, *declared: object) -> None:
        """Without one there are no entities, to expand or to fetch."""
        raise ValueError("it has a DOCTYPE, which 3MF forbids")
