import warnings

import pytest

import veduta as vd
from model_files import write


@pytest.fixture
def load(tmp_path):
    """Save contents under a name and load them. A warning that the test does not expect is an error."""
    with warnings.catch_warnings(action="error"):
        yield lambda name, contents, **options: vd.load(write(tmp_path / name, contents), **options)
