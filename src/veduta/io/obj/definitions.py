"""The text of an MTL library: its `newmtl` blocks, and the numbers and maps in them."""

import re
from pathlib import Path
from typing import NamedTuple

from veduta.files import read_bytes
from veduta.io.obj.scan import decoded, split_line
from veduta.io.text import without_invisibles

_NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?"
_MAP_OPTION = re.compile(
    rf"-(s|o|t|mm)((?:\s++{_NUMBER}){{1,3}})\s+"
    rf"|-(bm)\s++({_NUMBER})(?:\s+|$)"
    r"|-(blendu|blendv|boost|cc|clamp|colorspace|imfchan|texres|type)\s++(\S+)(?:\s+|$)",
    re.IGNORECASE,
)
_TRAILING_OPTION = re.compile(r"(?<=\s)-(?:bm|clamp|imfchan)\s", re.IGNORECASE)

_SYNONYMS = {"map_bump": "bump", "map_kn": "norm", "map_norm": "norm", "map_disp": "disp", "map_refl": "refl"}
# Blender puts its own material's maps under the nearest classic keywords.
_BLENDER_SYNONYMS = _SYNONYMS | {"map_ns": "map_pr", "refl": "map_pm", "map_refl": "map_pm"}


class Map(NamedTuple):
    """A map's line: the file that it names, and the words after each option, in lower case."""

    file: str
    options: dict[str, list[str]]

    def numbers(self, option: str, *defaults: float) -> tuple[float, ...]:
        """As many numbers as there are defaults."""
        given = tuple(map(float, self.options.get(option, ())))[: len(defaults)]
        return given + defaults[len(given) :]


class Definition(NamedTuple):
    """A `newmtl` block: the rest of each line by its keyword, in lower case, and the file it is in."""

    name: str
    lines: dict[str, str]
    library: Path

    def numbers(self, keyword: str) -> list[float]:
        """The numbers on a line; none if it is absent, or gives a spectrum or CIE XYZ."""
        words = [word for word in self.lines.get(keyword, "").partition("#")[0].split() if word != "-halo"]
        if words and words[0].lower() in ("spectral", "xyz"):
            return []
        if not all(re.fullmatch(_NUMBER, word, re.IGNORECASE) for word in words):
            raise ValueError(
                f"{keyword} is {self.lines[keyword][:80]!r}; expected numbers, with decimal points"
            )
        return [max(float(word), 0.0) for word in words]

    def number(self, keyword: str, default: float) -> float:
        return next(iter(self.numbers(keyword)), default)

    def share(self, keyword: str, default: float) -> float:
        """A number from 0 to 1."""
        return min(self.number(keyword, default), 1)

    def color(self, keyword: str) -> list[float] | None:
        """Linear RGB; one number is a grey."""
        if len(numbers := self.numbers(keyword)) == 2:
            raise ValueError(f"{keyword} has two numbers; expected one or three")
        return numbers[:3] if len(numbers) >= 3 else numbers[:1] * 3 or None

    def map(self, keyword: str) -> Map | None:
        """The file's name may hold spaces. Options belong before it, but some exporters put them after."""
        line = self.lines.get(keyword, "")
        options, start = _options(line, 0)
        end = len(line)
        if trailing := _TRAILING_OPTION.search(line, start):
            more, stop = _options(line, trailing.start())
            if stop == end:
                options, end = options | more, trailing.start()
        file = line[start:end].strip().strip('"')
        return Map(file, options) if file else None


def material_name(argument: str) -> str:
    """The name that a `newmtl` or `usemtl` line gives, however it is spaced."""
    return " ".join(argument.split())


def read_definitions(library: Path) -> list[Definition]:
    text, definitions = decoded(without_invisibles(read_bytes(library))), []
    synonyms = _BLENDER_SYNONYMS if re.match(r"\s*#\s*Blender", text) else _SYNONYMS
    for keyword, argument in map(split_line, text.splitlines()):
        if keyword == "newmtl":
            definitions.append(Definition(material_name(argument), {}, library))
        elif definitions:
            definitions[-1].lines[synonyms.get(keyword, keyword)] = argument
    return definitions


def _options(line: str, at: int) -> tuple[dict[str, list[str]], int]:
    """The options from `at` on, and where they end."""
    options = {}
    while option := _MAP_OPTION.match(line, at):
        name, words = filter(None, option.groups())
        options[name.lower()], at = words.lower().split(), option.end()
    return options, at
