import errno
import shutil

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import veduta as vd
from batch_runs import TRIANGLE, convert, copy, make_models, outputs, slow_copy
from veduta import batch
from veduta.batch.inputs import find_models
from veduta.batch.storage import Store


class Vault(MemoryFileSystem):
    """An object store with a login, whose errors quote it."""

    protocol = "vault"
    cachable = False
    fault = None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol("/" + path.partition("@host/")[2] if "://" in path else path)

    def put_file(self, local, path, **options):
        if path.endswith("name.txt") and Vault.fault:
            raise Vault.fault
        super().put_file(local, path, **options)

    def _open(self, path, *arguments, **options):
        if path.endswith("denied.obj"):
            raise RuntimeError(f"opensesame and {self.storage_options['token']} were refused")
        return super()._open(path, *arguments, **options)


@pytest.fixture
def memory(monkeypatch):
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])
    fsspec.register_implementation("vault", Vault, clobber=True)
    return fsspec.filesystem("memory")


def test_remote_models_come_with_what_they_pull_in(tmp_path, memory):
    models = make_models(tmp_path / "in", ["b[1].obj"])
    (models / "sub").mkdir()
    (models / "sub/a.obj").write_text(f"mtllib Paint.mtl\nusemtl a\n{TRIANGLE}")
    (models / "sub/paint.mtl").write_text("newmtl a\nKd 1 0 0\n")
    archive = shutil.make_archive(tmp_path / "models", "zip", models)
    memory.put(str(models), "/in", recursive=True)
    places = [f"file://{models}", f"zip://::{archive}", "memory://in/**/*.obj"]
    entries = list(batch.map(convert, places, f"file://{tmp_path}/out", workers=1).entries())
    assert [(line["status"], line["warnings"]) for line in entries] == [("ok", [])] * 6
    assert {f"zip://sub/a.obj::{archive}", "memory://in/sub/a.obj"} < {line["input"] for line in entries}
    assert len(set(outputs(tmp_path / "out").values())) == 2
    memory.pipe_file("/in/sub/paint.mtl", b"newmtl a\nKd 0 1 0\n")
    assert batch.map(convert, places, tmp_path / "out", workers=1).skipped == 5
    assert len(set(outputs(tmp_path / "out").values())) == 3


def test_an_upload_that_broke_off_is_made_again(tmp_path, memory, monkeypatch):
    models, out = make_models(tmp_path, 3), "vault://me:opensesame@host/out"
    monkeypatch.setattr(Vault, "fault", OSError(errno.ENOSPC, ""))
    with pytest.raises(batch.BatchError, match="disk is full.*vault://host/out"):
        batch.map(slow_copy, models, out, workers=1)
    monkeypatch.setattr(Vault, "fault", None)
    summary = batch.map(slow_copy, models, out, workers=1)
    assert (summary.ok, summary.skipped, summary.manifest) == (3, 0, "vault://host/out/manifest.jsonl")
    assert batch.map(slow_copy, models, out).skipped == 3
    summary = batch.map(copy, models, out, flat=True, workers=1)
    expected = {".veduta", "manifest.jsonl", *(f"{line['output']}.txt" for line in summary.entries())}
    assert {path.removeprefix("/out/") for path in memory.ls("/out", detail=False)} == expected


def test_a_model_reaches_no_other_bucket(tmp_path, memory, monkeypatch):
    monkeypatch.setattr(Vault, "split_path", None, raising=False)
    vd.write_image(tmp_path / "wood.png", np.zeros((2, 2, 4), np.uint8))
    for folder in ("/", "/bucket/"):
        memory.pipe_file(f"{folder}textures/wood.png", (tmp_path / "wood.png").read_bytes())
        memory.pipe_file(f"{folder}in/a.obj", f"mtllib a.mtl\nusemtl a\n{TRIANGLE}".encode())
        memory.pipe_file(f"{folder}in/a.mtl", b"newmtl a\nmap_Kd wood.png\n")
    summary = batch.map(convert, "vault://me@host/**/*.obj", tmp_path / "out", workers=1)
    has_texture = {line["input"]: "left out" not in str(line["warnings"]) for line in summary.entries()}
    assert has_texture == {"vault://host/bucket/in/a.obj": True, "vault://host/in/a.obj": False}


def test_credentials_are_never_stored(memory):
    memory.pipe({"/in/a.obj": b"v", "/in/denied.obj": b"v"})
    url = "vault://me:opensesame@host"
    summary = batch.map(copy, f"{url}/in", f"{url}/out", storage_options={"token": "abracadabra"}, workers=1)
    assert [(line["input"], line["cause"]) for line in summary.entries()] == [
        ("vault://host/in/a.obj", None),
        ("vault://host/in/denied.obj", "RuntimeError: *** and *** were refused"),
    ]
    everything = repr((summary, memory.cat(memory.find("/out"))))
    assert "opensesame" not in everything and "abracadabra" not in everything


def test_a_query_tells_models_apart_but_is_not_shown(monkeypatch):
    monkeypatch.setattr("veduta.batch.urls.open_url", lambda url, options: (None, url))
    first, second = find_models([f"https://me:pw@127.0.0.1/a.glb?id={n}" for n in (1, 2)], (), "", None)
    assert first.label == second.label == "https://127.0.0.1/a.glb" and first.name != second.name


@pytest.mark.parametrize("is_local", [True, False])
def test_a_file_of_the_run_replaces_only_its_own_kind(tmp_path, memory, is_local):
    out = str(tmp_path) if is_local else "memory://out"
    system, path = fsspec.core.url_to_fs(f"{out}/index.html")

    def broken():
        yield b"half"
        raise KeyboardInterrupt

    Store(out).write_own("index.html", [b"one"])
    Store(out).write_own("index.html", [b"t", b"wo"])
    with pytest.raises(KeyboardInterrupt):
        Store(out).write_own("index.html", broken())
    assert system.cat_file(path) == b"two"
    system.pipe_file(path, b"own")
    with pytest.raises(vd.FileError, match="did not write"):
        Store(out).write_own("index.html", [b"three"])
    assert system.cat_file(path) == b"own"


def test_without_locks_a_new_run_ends_the_old_one(memory):
    old, new = Store("memory://out"), Store("memory://out")
    with old.running(), new.running():
        new.check_running()
        with pytest.raises(batch.BatchError, match="taken over"):
            old.write_own("index.html", [b"late"])


def test_a_later_format_or_a_file_in_the_folders_place_is_refused(tmp_path):
    batch.map(copy, [], tmp_path)
    (tmp_path / ".veduta/format.json").write_text('{"format": 99}')
    with pytest.raises(vd.FileError, match="format 99"):
        batch.map(copy, [], tmp_path)
    with pytest.raises(vd.FileError, match="not a folder"):
        batch.map(copy, [], tmp_path / "manifest.jsonl")
