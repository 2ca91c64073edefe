"""No value of any option ends a command with a traceback."""

import click
import pytest
from click.testing import CliRunner

from model_files import CUBE_FACES, CUBE_VERTICES, binary_stl, write
from veduta.cli import main

VALUES = "", "nonsense", "nan", "inf", "-1", "0", "1e-300", "1e300", "9" * 30, "0x0", "1,2"
RENDER = ["render", "cube.stl", "-o", "out.png", "--size", "8x6"]
LINES = {
    "raster": RENDER,
    "path": [*RENDER, "--method", "path", "--samples", "1"],
    "radiosity": [*RENDER, "--method", "radiosity", "--patches", "20"],
    "film": [*RENDER, "-o", "out.gif", "--turntable", "--frames", "2"],
    "convert": ["convert", "cube.stl", "out.glb"],
    "info": ["info", "cube.stl"],
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_wrong_value_gives_a_result_or_a_message(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "cube.stl", binary_stl(CUBE_VERTICES[CUBE_FACES]))
    assert CliRunner().invoke(main, line).exit_code == 0
    parameters = main.get_command(click.Context(main), line[0]).params
    options = [each.opts[-1] for each in parameters if isinstance(each, click.Option) and not each.is_flag]
    faults = []
    for option in options:
        for value in VALUES:
            result = CliRunner().invoke(main, [*line, option, value])
            if not isinstance(result.exception, SystemExit | None) or (
                result.exit_code and not result.stderr
            ):
                faults.append(f"{option} {value!r}: {result.exception!r}")
    assert not faults, "\n".join(faults)
