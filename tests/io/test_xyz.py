import random
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veduta as vd
from model_files import only_mesh

POINTS = [[1.5, -2, 3], [4, 5.25, 600]]


@pytest.fixture
def cloud(load):
    return lambda text: only_mesh(load("a.xyz", text))


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 3\n4 5.25 6e2",
        "\ufeff\r\n  1.5\t-2\t3 \r\n\r\n4\t5.25\t600\r\n",
        "1.5,-2,3\r4,5.25,600\r",
        "1.5, -2, 3,\n,,\n4, 5.25, 600,\n",
        "1.5;-2;3\n4;5.25;600\n",
        "X;Y;Z\n1,5;\N{MINUS SIGN}2;3\n4;5,25;600\n",
        "1,5\t-2\t3 # one, two.\n4\t5,25\t600\n",
        '"x","y","z"\n"1,5","-2","3"\n"4","5,25","600"\n',
        "Scan of 2024\n\n# by hand, in x y z order\n//X Y Z\n2\n1.5 -2 3\n// half way\n4 5.25 600\n",
        "x,,y,z\n1.5,,-2,3\n4,,5.25,600\n",
        "Z (m),X (m),Y (m)\n3,1.5,-2\n600,4,5.25\n",
        "Northing Easting Elevation\n-2 1.5 3\n5.25 4 600\n",
    ],
)
def test_tables_as_people_save_them(load, text):
    scene = load("a.XYZ", text)
    assert only_mesh(scene).points.tolist() == POINTS and not only_mesh(scene).vertex_data
    assert scene.up == (0, 0, 1)


def test_named_columns(cloud):
    points = cloud(",Red,Green,Blue,x,y,z,Nx,Ny,Nz,Height,Heat\n0,255,0,9,1,2,3,0,0,2,7,0.5\n")
    assert points.points.tolist() == [[1, 2, 3]] and points.normals.tolist() == [[0, 0, 2]]
    assert points.colors.tolist() == [[255, 0, 9]] and points.colors.dtype == np.uint8
    data = {name: values.tolist() for name, values in points.vertex_data.items()}
    assert data == {"column_1": [0], "Height": [7], "Heat": [0.5]}
    assert cloud("x y z r g b\n1 2 3 65535 0 256").colors.dtype == np.uint16


@pytest.mark.parametrize(
    ("extra", "colors", "normals", "kept"),
    [
        ("7", None, None, [4]),
        ("255 0 9", [255, 0, 9], None, []),
        ("0.5 0.25 1", [0.5, 0.25, 1], None, []),
        ("0 -1 0", None, [0, -1, 0], []),
        ("-1500 255 0 9", [255, 0, 9], None, [4]),
        ("20 0 9 255", [20, 0, 9], None, [7]),
        ("255 3 9 0 1 0", [255, 3, 9], [0, 1, 0], []),
        ("0 -1 0 255 3 9", [255, 3, 9], [0, -1, 0], []),
        ("0 0 0", None, None, [4, 5, 6]),
        ("0.5 300 -2", None, None, [4, 5, 6]),
    ],
)
def test_plain_columns_are_known_by_their_values(cloud, extra, colors, normals, kept):
    points = cloud(f"1 2 3 {extra}\n4 5 6 {extra}\n")
    found = [None if each is None else each[1].tolist() for each in (points.colors, points.normals)]
    assert found == [colors, normals] and list(points.vertex_data) == [f"column_{i}" for i in kept]


@pytest.mark.parametrize(
    ("extra", "doubt"), [("1 0 0", "colours or normals"), ("9 8 7 6", "more than one way")]
)
def test_doubtful_columns_are_not_guessed(cloud, extra, doubt):
    with pytest.warns(vd.FileWarning, match=doubt):
        points = cloud(f"1 2 3 {extra}\n")
    assert points.colors is None and points.normals is None and len(points.vertex_data) == len(extra.split())


@pytest.mark.parametrize(
    "text",
    [
        "2\nsalt\nNa 1.5 -2 3\nCl 4 5.25 600\n",
        'z,note,x,y\n3,"old oak, tall",1.5,-2\n600,,4,5.25\n',
        "1,5;-2;3;St. Anne\n4;5,25;600;well\n",
    ],
)
def test_columns_of_text_are_left_out(cloud, text):
    with pytest.warns(vd.FileWarning, match="columns of text"):
        assert cloud(text).points.tolist() == POINTS


@pytest.mark.parametrize("row", ["nan nan nan 7", "#DIV/0! 5 6 7"])
def test_points_that_were_not_seen_are_left_out(cloud, row):
    with pytest.warns(vd.FileWarning, match="NaN"):
        assert cloud(f"{row}\n1 2 3 8\n").vertex_data["column_4"].tolist() == [8]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n\n4 5", "line 3 .*expected 3 numbers"),
        ("1 2 x\n4 5 6", "line 1 .*only numbers"),
        ("1,2,3\n4,,6\n", "line 2 .*expected 3 numbers"),
        ("1 2\n3 4\n", "line 1 .*expected 3 to"),
        ("1 x 3 4\n5 6 7 8\n", "line 1 .*only numbers"),
        ("1 2 3\n1 inf 3\n", "point 2 .*infinite"),
        ("3\n1 2 3\n4 5 6\n", "announces 3 points but has 2"),
        ("x y z i\n1 2 3\n", "names 4 columns"),
        ("id,x,y\n1,2,3\n", "which columns"),
        ("1.5 2 3\n1,234 5 6\n", "line 2 .*both points and commas"),
        ("1,5,2,5,3,5\n", "six whole numbers, or three"),
        ("".join(f"{i} 0.5 2 3\n" for i in range(9)), "counts up"),
        ("Dear reader\n", "no row of three"),
        ("1 " * 100_000, "at most 1024 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_and_ambiguities_are_explained(cloud, text, cause):
    with pytest.raises(vd.FileError, match=cause):
        cloud(text)


@given(
    seed=st.integers(0, 2**32), separator=st.sampled_from([" ", "\t", ",", ", ", ";"]), comma=st.booleans()
)
def test_any_points_read_back_exactly(seed, separator, comma):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(1, 9), 3)) * 10.0 ** rng.integers(-9, 9)
    text = "\n".join(separator.join(map(repr, row)) for row in points.tolist())
    if comma and "," not in separator:
        text = text.replace(".", ",")
    np.testing.assert_array_equal(only_mesh(vd.load(text.encode(), format="xyz")).points, points)


def test_a_mutated_table_loads_or_is_refused(cloud):
    rng, refused = random.Random(0), 0
    warnings.simplefilter("ignore", vd.FileWarning)
    for _ in range(600):
        text = list(rng.choice(["", "x,y,z,r,g,b\n"]) + "1.5,2,3,9,8,7\n4,5,6,0,0,255\n7,8,9,1,2,3\n")
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice([*'019 \n,;."#-x\0é', "", "1e300", "inf", "nan"])
        try:
            assert np.isfinite(cloud("".join(text)).points).all()
        except vd.FileError:
            refused += 1
    assert 50 < refused < 550


def test_a_survey_keeps_its_millimetres_and_colours(corpus):
    path = corpus / "points/points_agisoft.xyz"
    points, table = only_mesh(vd.load(path)), np.loadtxt(path)
    np.testing.assert_array_equal(np.hstack([points.points, points.colors]), table)


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("mark", [" ", "\u00a0", "\u202f", "'"])
def test_thousands_separators_do_not_shift_the_columns(separator, mark):
    row = separator.join([f"1{mark}234,5", f"2{mark}000,5", "3,5", "10", "20", "30"])
    with pytest.raises(vd.FileError, match=r"line 1 .* thousands separators"):
        vd.load(f"{row}\n{row}\n".encode(), format="xyz")
