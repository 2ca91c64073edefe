"""Names that OBJ and MTL, which have no quoting, read as nothing but names."""

import re
from collections import Counter

_SYNTAX = re.compile(r"\\|(?<!\S)#(?!\S)")


class Names:
    """Gives out names, each once: readers join objects and materials that share one."""

    def __init__(self, *reserved: str) -> None:
        self._uses = Counter(reserved)

    def unique(self, wanted: str | None, default: str) -> str:
        name = base = inert(wanted or "") or default
        while self._uses[name]:
            self._uses[base] += 1
            name = f"{base}.{self._uses[base]}"
        self._uses[name] += 1
        return name


def inert(name: str) -> str:
    """On one line, with no backslash to continue it and no hash that would begin a comment."""
    if not (line := " ".join(name.split())).isprintable():
        line = "".join(char if char.isprintable() else "_" for char in line)
    return _SYNTAX.sub("_", line)
