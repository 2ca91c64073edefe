"""`veduta batch`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from veduta.cli import options, shared
from veduta.cli.methods import settings_for
from veduta.cli.reporting import Interrupted, reporting
from veduta.errors import printable

if TYPE_CHECKING:
    from veduta.batch import Summary

_ABOVE_ZERO = click.FloatRange(0, min_open=True)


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
    "--size", type=options.parse_size, metavar="WxH", help="In pixels.  [default: 512x512, or the cameras']"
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
    type=options.parse_bytes,
    metavar="SIZE",
    help="For each model, such as 4GB.  [default: an equal share]",
)
@click.option(
    "--retry/--no-retry",
    default=True,
    show_default=True,
    help="Whether to try again the models that failed before.",
)
@shared.method_options
@shared.output_options
@shared.look_options("transparent")
@shared.wireframe_option
@options.root_option
def batch(files: tuple[str, ...], output: str, method: str, **settings: Any) -> None:
    """Render many models, each into a folder of its own under DIR, with a contact sheet.

    A model that fails costs only itself. After an interruption, the same command resumes.
    """
    settings["method"] = settings_for(method, settings)
    settings["outputs"] = shared.chosen_outputs(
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
        raise click.ClickException("no model was found")
    earlier = f" ({summary.skipped:,} from before)" if summary.skipped else ""
    click.echo(f"{summary.ok:,} ok{earlier}, {summary.failed:,} failed, in {summary.seconds:,.1f} s.")
    click.echo(printable(f"See {summary.store.label}/index.html"))
    if summary.warned:
        click.echo(f"Warning: {summary.warned:,} with warnings, which the contact sheet shows", err=True)
    if not summary.failed:
        return
    for entry in summary.first_failures:
        click.echo(printable(f"Failed: {entry['input']}: {entry['cause']}"), err=True)
    if more := summary.failed - len(summary.first_failures):
        click.echo(printable(f"And {more:,} more, in {summary.manifest}"), err=True)
    raise click.exceptions.Exit(1)
