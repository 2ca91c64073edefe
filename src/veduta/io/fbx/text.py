"""Text FBX, to records."""

import codecs
import math
import re

from veduta.io.assimp.numbers import read_numbers, standard_spelling
from veduta.io.fbx.record import MAX_NESTING, Record, check_version

_TOKEN = re.compile(
    rb"""(?:[\s,]++|;[^\n]*+)*+(?:
        (?P<name>[A-Za-z_][\w|]*+)[ \t]*+:
      | "(?P<string>[^"]*+)"
      | \*(?P<count>\d{1,18})\s*+\{\s*+(?:a[ \t]*+:)?(?P<array>[^}]*+)\}
      | (?P<integer>[-+]?\d{1,20}+)(?![^\s,{};])
      | (?P<number>[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?![^\s,{};])
      | (?P<word>[^\s,{};"*:]++)
      | (?P<open>\{) | (?P<close>\}) | (?P<end>\Z) | (?P<other>.)
    )""",
    re.VERBOSE,
)


def parse_text(data: bytes) -> list[Record]:
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    open_records = [Record("")]
    record: Record | None = None  # the one that values belong to
    line, counted = 1, 0
    for token in _TOKEN.finditer(data):
        kind = token.lastgroup or ""
        text, start = token[kind], token.start(kind)
        line, counted = line + data.count(b"\n", counted, start), start
        if kind == "name":
            record = Record(text.decode(), place=f"line {line}")
            open_records[-1].children.append(record)
        elif kind == "end":
            break
        elif kind == "close" and len(open_records) > 1:
            open_records.pop()
            record = None
        elif record is None or kind in ("close", "other"):
            if text in (b'"', b"*") and record:
                raise ValueError(f"{record} is cut off or damaged")
            raise ValueError(
                f"line {line}: expected an FBX record, got {text[:40].decode(errors='replace')!r}"
            )
        elif kind == "open":
            if len(open_records) > MAX_NESTING:
                raise ValueError(f"{record} is nested more than {MAX_NESTING} deep")
            open_records.append(record)
            record = None
        elif kind == "array":
            numbers = read_numbers(standard_spelling(text.replace(b",", b" ")), record)
            if len(numbers) != (count := int(token["count"])):
                raise ValueError(f"{record} claims {count:,} numbers, but has {len(numbers):,}")
            record.values.append(numbers)
        elif kind == "integer":
            record.values.append(int(text))
            if record.name == "FBXVersion":
                check_version(int(text))
        elif kind == "number":
            record.values.append(float(text))
        elif kind == "word" and standard_spelling(text).lstrip(b"-") in (b"nan", b"inf"):
            record.values.append(math.nan)
        else:
            record.values.append(text.decode(errors="replace").replace("&quot;", '"'))
    if len(open_records) > 1:
        raise ValueError(f"{open_records[-1]} is never closed: the file is cut off at line {line}")
    if record and not record.values:
        raise ValueError(f"{record} has no contents: the file is cut off")
    return open_records[0].children
