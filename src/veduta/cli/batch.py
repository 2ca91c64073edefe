"""`veduta batch`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from veduta.cli import options, parsers
from veduta.cli.methods import settings_for
from veduta.cli.reporting import Interrupted, reporting
from veduta.errors import printable

if TYPE_CHECKING:
    from veduta.batch import Summary

_ABOVE_ZERO = click.FloatRange(0, min_open=True)
_KINDS_NAMED = 12


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILES_OR_FOLDERS...")
@click.option("-o", "--output", required=True, metavar="DIR", help="A folder, or an fsspec URL.")
@click.option(
    "--views",
    type=click.IntRange(1),
    metavar="N",
    help="So many around each model.  [default: the file's first camera, or one fitted]",
)
@click.option("--rig", type=click.Choice(["orbit", "sphere"]), help="Where --views stand.  [default: orbit]")
@click.option("--cameras", metavar="FILE", help="Take the views from a transforms.json or cameras.json.")
@click.option(
    "--size", type=parsers.parse_size, metavar="WxH", help="In pixels.  [default: 512x512, or the cameras']"
)
@click.option("--flat", is_flag=True, help="One thumbnail for each model, all in DIR itself.")
@click.option(
    "--format", type=click.Choice(["png", "jpg", "webp", "exr", "npz"]), default="png", show_default=True
)
@click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="Models at a time.  [default: one for each core]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster. Needs veduta[cluster].")
@click.option("--timeout", type=_ABOVE_ZERO, metavar="SECONDS", help="For each model.  [default: 600]")
@click.option(
    "--memory",
    type=parsers.parse_bytes,
    metavar="SIZE",
    help="For each model, such as 4GB.  [default: an equal share]",
)
@click.option(
    "--retry/--no-retry",
    default=True,
    show_default=True,
    help="Whether to try again the models that failed before.",
)
@options.method_options
@options.output_options
@options.look_options("transparent")
@options.wireframe_option
@options.root_option
def batch(files: tuple[str, ...], output: str, method: str, **settings: Any) -> None:
    """Render many models, each into a folder of its own under DIR, with a contact sheet.

    A model that fails costs only itself. After an interruption, the same command resumes.
    """
    settings["method"] = settings_for(method, settings)
    settings["outputs"] = options.chosen_outputs(
        settings["outputs"], f".{settings['format']}", settings["previews"], settings["depth_scale"]
    )
    _check_usage(settings)
    # For --tonemap, None means "none". For the others it means that they were not given.
    given = {name: value for name, value in settings.items() if value is not None or name == "tonemap"}
    with reporting():
        from veduta.batch import BatchError, render

        try:
            summary = render(files, output, **given)
        except BatchError as error:
            raise click.ClickException(printable(str(error))) from error
        except KeyboardInterrupt:
            raise Interrupted("the same command resumes") from None
    _report(summary)


def _check_usage(settings: dict[str, Any]) -> None:
    if settings["views"] and settings["cameras"]:
        raise click.UsageError("give --views or --cameras, not both")
    if settings["workers"] and settings["scheduler"]:
        raise click.UsageError("give --workers or --scheduler, not both")
    if settings["memory"] is not None and settings["memory"] < 1 << 20:
        raise click.UsageError("--memory must be at least 1MiB")
    if settings["rig"] and not settings["views"]:
        raise click.UsageError("--rig needs --views")
    if settings["background"] == "environment" and not settings["environment"]:
        raise click.UsageError("--background environment needs --environment")
    is_thumbnail = settings["outputs"] == ("color",) and settings["format"] not in ("exr", "npz")
    if settings["flat"] and not (is_thumbnail and settings["views"] in (None, 1)):
        raise click.UsageError(
            "--flat gives one picture for each model: one view of color, as png, jpg or webp"
        )


def _report(summary: Summary) -> None:
    if not (summary.ok or summary.failed):
        only = f", only {_passed_over(summary)}" if summary.passed_over else ""
        raise click.ClickException(f"no model was found{only}")
    earlier = f" ({summary.skipped:,} from before)" if summary.skipped else ""
    click.echo(f"{summary.ok:,} ok{earlier}, {summary.failed:,} failed, in {summary.seconds:,.1f} s.")
    if summary.passed_over:
        click.echo(f"Passed over {_passed_over(summary)}.")
    click.echo(printable(f"See {summary.store.label}/index.html"))
    if summary.warned:
        click.echo(f"Warning: {summary.warned:,} with warnings, which the contact sheet shows", err=True)
    if not summary.failed:
        return
    for line in summary.first_failures:
        click.echo(printable(f"Failed: {line['input']}: {line['cause']}"), err=True)
    if more := summary.failed - len(summary.first_failures):
        click.echo(printable(f"And {more:,} more, in {summary.manifest}"), err=True)
    raise click.exceptions.Exit(1)


def _passed_over(summary: Summary) -> str:
    total, named = summary.passed_over, dict(list(summary.other_kinds.items())[:_KINDS_NAMED])
    kinds = [f"{count:,} {printable(kind) or 'with no extension'}" for kind, count in named.items()]
    if rest := total - sum(named.values()):
        kinds.append(f"{rest:,} more")
    return f"{total:,} {'file of another kind' if total == 1 else 'files of other kinds'}: {', '.join(kinds)}"
