"""MkDocs hooks for the pages made from other files: the home page, source listings and the reference."""

import importlib
import posixpath
import re
from functools import cache
from itertools import groupby
from pathlib import Path

from mkdocs.structure.files import File
from pygments.formatters import HtmlFormatter

CHECKOUT = Path(__file__).parents[2]
LINK = re.compile(r'(?<=\]\()[^)#:]+(?=[)#])|(?<=<img src=")[^":]+(?=")')
CODE = re.compile(r"`[^`\n]+`")

# Links to these work as they stand in a checkout. On the site they lead to a listing.
LISTED = "LICENSE", "examples/*.py", "src/veduta/demos/*.py"

# What the manual calls each public module.
MODULES = {
    "veduta": "vd",
    "veduta.modeling": "modeling",
    "veduta.spatial": "spatial",
    "veduta.batch": "batch",
}

# The reference's pages, and the packages whose public names each holds.
TOPICS = {
    "Geometry": ["geometry"],
    "Scenes": ["scene"],
    "Rendering": ["render", "radiosity", "shading", "simd"],
    "Sensors": ["sensors"],
    "Queries": ["spatial"],
    "Modelling": ["modeling"],
    "Files": ["io", "images", "errors"],
    "Viewer": ["viewer"],
    "Batch": ["batch"],
}


def on_config(config):
    (section,) = config.nav[-1].values()
    section += [{topic: reference_path(topic)} for topic in TOPICS]


def on_files(files, config):
    made = {
        "index.md": LINK.sub(lambda link: posixpath.relpath(link[0], "docs"), read(CHECKOUT / "README.md")),
        "theme/code.css": HtmlFormatter().get_style_defs(".highlight"),
        **{listing_path(name): listing(name) for name in listed_files()},
        **{reference_path(topic): reference(topic) for topic in TOPICS},
    }
    for path, content in made.items():
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown, page, **_):
    folder = posixpath.dirname(page.file.src_uri)

    def within_site(link):
        target = posixpath.normpath(posixpath.join("docs", folder, link[0]))
        return posixpath.relpath(listing_path(target), folder or ".") if target in listed_files() else link[0]

    if page.file.src_uri == "reference.md":
        markdown += "".join(map(index_of, TOPICS))
    # GitHub's tables need a backslash before a bar in code. Python-Markdown's would show it.
    markdown = CODE.sub(lambda code: code[0].replace("\\|", "|"), markdown)
    return LINK.sub(within_site, markdown)


def read(path):
    return path.read_text(encoding="utf-8")


@cache
def listed_files():
    return [path.relative_to(CHECKOUT).as_posix() for pattern in LISTED for path in CHECKOUT.glob(pattern)]


def listing_path(name):
    return f"source/{name}.md"


def listing(name):
    language = "python" if name.endswith(".py") else "text"
    return f"# `{name}`\n\n````{language}\n{read(CHECKOUT / name)}````\n"


def reference_path(topic):
    return f"reference/{topic.lower()}.md"


@cache
def public_names():
    """By topic: each name as users spell it, and the dotted path of its definition.

    Importing finds the names that load lazily, and tells the function `render` from the package `render`.
    """
    spellings = {}
    for module_name, prefix in MODULES.items():
        module = importlib.import_module(module_name)
        for name in sorted(module.__all__, key=str.lower):
            item = getattr(module, name)
            spellings.setdefault(f"{item.__module__}.{item.__name__}", f"{prefix}.{name}")
    topic_of = {package: topic for topic, packages in TOPICS.items() for package in packages}
    names = {topic: {} for topic in TOPICS}
    for path, spelling in spellings.items():
        names[topic_of[path.split(".")[1]]][spelling] = path
    return names


def reference(topic):
    lines = [f"# {topic}"]
    for prefix, names in groupby(public_names()[topic].items(), lambda entry: entry[0].split(".")[0]):
        lines += [f"## In `{prefix}`", *(f"::: {path}" for _, path in names)]
    return "\n\n".join(lines)


def index_of(topic):
    links = (f"[`{name}`][{path}]" for name, path in public_names()[topic].items())
    return f"\n\n## {topic}\n\n{' '.join(links)}"
