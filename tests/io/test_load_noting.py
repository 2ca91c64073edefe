"""`load_noting`: which files a model depends on."""

import pytest

import veduta as vd
from veduta.io.loading import load_noting


def test_it_tells_of_found_and_missing_files_but_of_none_out_of_bounds(tmp_path):
    folder = tmp_path.resolve() / "model"
    folder.mkdir()
    (folder / "a.obj").write_text(
        "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\nusemtl n\nf 3/1 2/1 1/1\n"
    )
    (folder / "a.mtl").write_text("newmtl m\nmap_Kd later.png\nnewmtl n\nmap_Kd ../outside.png\n")
    told = set()
    with pytest.warns(vd.FileWarning):
        load_noting(folder / "a.obj", told.add)
    assert told == {folder / "a.obj", folder / "a.mtl", folder / "later.png"}


def test_it_tells_of_the_model_even_if_that_is_missing(tmp_path):
    told = []
    with pytest.raises(vd.FileError):
        load_noting(tmp_path / "a.obj", told.append)
    assert told == [tmp_path / "a.obj"]
