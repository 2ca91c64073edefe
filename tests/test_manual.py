"""The README and docs/ run as they are written, and their pictures are what their code makes.

A page's blocks run in order, in one namespace, in a folder that `manual_files` has stocked. Two things are
stood in for: the user whom a viewer would wait for, and a cluster.
"""

import ast
import contextlib
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

import veduta as vd
from manual_files import stock
from veduta import cli

CHECKOUT = Path(__file__).parents[1]
DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

#: The shell's lines that are not run, by how they start, and why.
NOT_RUN = {
    "pip install": "it would change the environment",
    "python run.py": "it makes environments, and runs these very tests",
    "ssh": "it needs another machine",
    "dask": "a cluster on loopback stands in for what it starts",
}
#: Files that a page's code writes, and that it shows from docs/images.
PICTURES = {"tasks/figure.md": "figure.png", "tasks/printing.md": "flange.png"}


def name_of(page):
    return page.relative_to(DOCS if DOCS in page.parents else CHECKOUT).as_posix()


def blocks_of(page):
    """Each block's language, and its code after blank lines that give it the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    return [(each[1], "\n" * text.count("\n", 0, each.start(2)) + each[2]) for each in BLOCK.finditer(text)]


class Reader:
    """Someone who types in a page's blocks, and has a look at each viewer that opens."""

    def __init__(self, monkeypatch, cleanup):
        self.monkeypatch, self.cleanup = monkeypatch, cleanup
        self.namespace, self.cells = {"__name__": "__main__"}, 0
        self.cluster, self.is_in_shell = None, False
        monkeypatch.setattr("veduta.viewer.launching.open_tab", lambda url: None)
        monkeypatch.setattr(vd.Viewer, "wait", lambda viewer, timeout=None: self.look_at(viewer))

    def look_at(self, viewer):
        self.cleanup.enter_context(viewer)
        assert viewer.still((32, 24)).startswith(b"\x89PNG")
        if self.is_in_shell:
            raise KeyboardInterrupt

    def python(self, code):
        """Run it as a notebook would, which shows the value of a last expression."""
        self.is_in_shell, self.cells = False, self.cells + 1
        file = Path(f"cell_{self.cells}.py").resolve()  # a shader is compiled from its source
        file.write_text(code := self.on_this_machine(code), encoding="utf-8")
        module = ast.parse(code)
        last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, file, "exec"), self.namespace)
        result = last and eval(compile(ast.Expression(last.value), file, "eval"), self.namespace)
        if hasattr(result, "_repr_png_"):
            assert result._repr_png_().startswith(b"\x89PNG")

    def sh(self, code):
        self.is_in_shell = True
        for line in code.strip().splitlines():
            if re.sub(r"^(\w+=\S* )+", "", line).startswith(tuple(NOT_RUN)):  # past any variables
                continue
            program, *arguments = shlex.split(self.on_this_machine(line), comments=True)
            assert program == "veduta", f"run this, or give the reason in NOT_RUN: {line}"
            with pytest.raises(SystemExit) as ending:
                cli.main(arguments, "veduta")
            assert ending.value.code == 0, line

    def on_this_machine(self, code):
        """The code with a cluster on loopback for any other, and this folder for shared storage."""
        code = re.sub(r"/shared/|s3://bucket/", "", code)
        assert not re.search(r"(?<!tcp)://", code), "a block may reach nothing beyond this machine"
        for module, name in re.findall(r"from (dask_\S+) import (\w+Cluster)", code):
            given = SimpleNamespace(scale=lambda jobs: None, get_client=self.local_cluster().get_client)
            stand_in = SimpleNamespace(**{name: lambda given=given, **_: contextlib.nullcontext(given)})
            self.monkeypatch.setitem(sys.modules, module, stand_in)
        return re.sub(r"tcp://[\w.:-]+", lambda _: self.local_cluster().scheduler_address, code)

    def local_cluster(self):
        if self.cluster is None:
            from distributed import LocalCluster

            on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
            self.cluster = self.cleanup.enter_context(
                LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **on_loopback)
            )
            self.cleanup.enter_context(self.cluster.get_client())
        return self.cluster


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    stock(folder := tmp_path_factory.mktemp("files"))
    return folder


@pytest.fixture
def reader(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    with contextlib.ExitStack() as cleanup:
        yield Reader(monkeypatch, cleanup)
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyrender"]:
        del sys.modules[name]  # which veduta.pyrender.install() put there


def assert_is_shown(name):
    """The file of that name here is the picture in docs/images, give or take rounding."""
    made, shown = (
        np.asarray(PIL.Image.open(at).convert("RGBA"), int) for at in (name, DOCS / "images" / name)
    )
    width = min(made.shape[1], shown.shape[1])  # a colour bar's depends on Pillow's font
    assert np.allclose(made.shape, shown.shape, rtol=0.01)
    assert np.abs(made[:, :width] - shown[:, :width]).mean() < 1


@pytest.mark.filterwarnings("ignore:.*this format cannot keep:veduta.FileWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_every_block_runs(page, reader):
    for language, code in blocks_of(page):
        assert language in ("python", "sh", "text"), f"name the block's language: {code.strip()}"
        if "import trimesh" in code:
            pytest.importorskip("trimesh")
        if language != "text":
            getattr(reader, language)(code)
    if picture := PICTURES.get(name_of(page)):
        assert_is_shown(picture)


def test_no_block_escapes_by_its_indent_or_its_fence():
    for page in PAGES:
        assert not re.search("```|~~~", BLOCK.sub("", page.read_text(encoding="utf-8"))), page


def test_the_gallery_has_every_example_and_its_picture():
    gallery = (DOCS / "gallery.md").read_text(encoding="utf-8")
    for example in (CHECKOUT / "examples").glob("*.py"):
        assert f"(../examples/{example.name})" in gallery and f"(images/{example.stem}." in gallery


# The other examples are run by the tests of what they show.
@pytest.mark.parametrize("picture", ["still_life.png", "labels.png", "overlay.jpg"])
def test_an_example_makes_its_picture(picture, tmp_path, monkeypatch):
    example = CHECKOUT / "examples" / f"{Path(picture).stem}.py"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example))
    assert_is_shown(picture)
