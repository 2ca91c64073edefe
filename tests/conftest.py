"""Fixtures and settings shared by all tests."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

CHECKOUT = Path(__file__).resolve().parents[1]

# The same examples on every run. No deadline, since the first example may have to compile a kernel.
settings.register_profile(
    "veduta",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("veduta")

# A shell starts background jobs with Ctrl-C ignored, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def corpus():
    """The folder of third-party models, which their licences keep out of this repository."""
    folder = Path(os.environ.get("VEDUTA_CORPUS") or CHECKOUT.parent / "shared" / "corpus")
    if not folder.is_dir():
        pytest.skip(f"no model corpus at {folder}; set VEDUTA_CORPUS")
    return folder


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    if not session.config.getoption("--no-skips"):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if skipped := reporter.stats.get("skipped"):
        reporter.write_line(f"\n--no-skips: {len(skipped)} skipped, so the run fails", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
