"""Writing the contact sheet from a manifest's lines, one at a time.

Only the first page of cards is live markup. All cards follow as lines of inert text, from which the script
takes a page at a time: a browser reads 100,000 such lines in a moment, but could not lay them out.
"""

import collections
import html
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from importlib import resources
from string import Template
from urllib.parse import quote

from veduta.batch.manifests import Line
from veduta.errors import printable

CARDS_ON_A_PAGE = 240
_CARDS_IN_A_CHUNK = 1000
_LONGEST_NOTE = 400  # characters; the manifest has the whole


def contact_sheet(lines: Callable[[], Iterable[Line]], title: str) -> Iterator[bytes]:
    """The page in pieces. `lines` gives the manifest's lines afresh each time that it is called."""
    counts = collections.Counter(line["status"] for line in lines())
    first_page = itertools.islice(lines(), CARDS_ON_A_PAGE)
    head, tail = _asset("page.html").split("$cards")
    yield (
        Template(head)
        .substitute(
            title=_text(title),
            style=_asset("page.css"),
            total=f"{counts.total():,}",
            ok=f"{counts['ok']:,}",
            failed=f"{counts['failed']:,}",
            page_size=CARDS_ON_A_PAGE,
            first_page="".join(_card(line) for line in first_page),
        )
        .encode()
    )
    cards = (_card(line) for line in lines())
    while chunk := "".join(itertools.islice(cards, _CARDS_IN_A_CHUNK)):
        yield chunk.encode()
    yield Template(tail).substitute(script=_asset("page.js")).encode()


def _card(line: Line) -> str:
    """One line. The script counts on its start: the status, and then the input."""
    path, seconds = _text(line["input"]), f"{line['seconds']:,.2f} s"
    name = _text(re.split(r"[/\\]", line["input"])[-1])
    caption = f"<b>{name.replace('.', '<wbr>.')}</b>"  # A long name breaks best before its extension.
    if line["status"] != "ok":
        return (
            f'<li class="failed" title="{path}"><p class="cause">{_note(line["cause"])}</p>'
            f"{caption}<small>failed after {seconds}</small></li>\n"
        )
    picture, facts = _showing(line["result"], _link(line["output"]), name)
    notes = line.get("warnings")
    warning = f'<p class="warning">{_note("; ".join(notes))}</p>' if notes else ""
    return f'<li class="ok" title="{path}">{picture}{caption}<small>{facts}{seconds}</small>{warning}</li>\n'


def _showing(result: object, output: str, name: str) -> tuple[str, str]:
    """The markup of a model's picture, and of the link to its folder."""
    match result:
        case {"suffix": str(suffix)}:
            source, turns, facts = output + _link(suffix), "", ""
        case {"views": int(views), "picture": str(file)}:
            source = f"{output}/{_link(file)}"
            turns = f' data-views="{views}"' if views > 1 and file[:1].isdigit() else ""
            facts = f'<a href="{output}/">{views:,} view{"s" * (views != 1)}</a> · '
        case _:  # the work of another job in the same folder
            return '<i class="stage"></i>', ""
    return f'<a href="{source}"{turns}><img loading="lazy" src="{source}" alt="{name}"></a>', facts


def _text(text: str) -> str:
    """With no line break and no "<", it can end neither its line nor the element that holds the lines."""
    return html.escape(printable(text))


def _note(text: str) -> str:
    return _text(text if len(text) <= _LONGEST_NOTE else text[:_LONGEST_NOTE] + "…")


def _link(name: str) -> str:
    return quote(os.fsencode(name), safe="")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
