"""What every command says on stderr: errors, warnings, progress, and the notice of a first run."""

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

import click

from veduta.errors import FileError, FileWarning, printable

T = TypeVar("T")

_INTERRUPTED = 130  # the status that shells give a command that Ctrl-C has ended


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, once what there was has been saved. The message says what."""


class _CompilingNotice(logging.Handler):
    """The library logs each kernel that it has to compile; the user needs to hear of it once.

    Warnings, such as that of a cluster without workers, are passed on.
    """

    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            click.echo(f"Warning: {printable(record.getMessage())}", err=True)
        elif record.getMessage().startswith("compiling") and not self.said:
            self.said = True
            click.echo("Compiling kernels for this first run; later runs will not need to.", err=True)


def progress(items: Iterable[T], label: str) -> AbstractContextManager[Iterable[T]]:
    """The items, which have a length, with a bar that follows them if stderr is a terminal."""
    return click.progressbar(
        items, label=label, show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    )


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    """Run a command so that bad input ends it with status 1 and one line, not a traceback."""
    logger, notice = logging.getLogger("veduta"), _CompilingNotice()
    level, interruption = logger.level, None
    logger.setLevel(logging.INFO)
    logger.addHandler(notice)
    try:
        # Warnings wait until the end, so that a failure's one line is the only one.
        with warnings.catch_warnings(record=True, action="always", category=FileWarning) as caught:
            yield
    except (FileError, ValueError, ImportError) as error:
        raise click.ClickException(printable(str(error))) from error
    except MemoryError as error:
        raise click.ClickException("out of memory") from error
    except KeyboardInterrupt as error:
        interruption = error
    finally:
        logger.removeHandler(notice)
        logger.setLevel(level)
    for warning in caught:
        click.echo(f"Warning: {printable(str(warning.message))}", err=True)
    if interruption is not None:
        outcome = f": {printable(str(interruption))}" if isinstance(interruption, Interrupted) else ""
        click.echo(f"Interrupted{outcome}.", err=True)
        raise click.exceptions.Exit(_INTERRUPTED)
