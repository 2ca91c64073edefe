"""The page's files as text, and its modules joined into one.

A notebook takes a single module, and a browser would not pass the token on to the modules that one imports.
The modules are written so that joining is enough: they import only names, and share no top-level name.
"""

import re
from importlib import resources

_IMPORT = re.compile(r'^import\s*\{[^}]*\}\s*from\s*"\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?function|class|const)", re.MULTILINE)


def page_file(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text(encoding="utf-8")


def bundle(entry: str) -> str:
    """The module `entry`, after all that it needs. Only a default export stays an export."""
    seen: set[str] = set()
    parts: list[str] = []

    def add(name: str) -> None:
        if name not in seen:
            seen.add(name)
            source = page_file(name)
            for needed in _IMPORT.findall(source):
                add(needed)
            parts.append(f"// {name}\n{_EXPORT.sub('', _IMPORT.sub('', source))}")

    add(entry)
    return "\n".join(parts)
