"""The `sonorant` command."""

import gc
import io
import sys
from typing import Annotated

import typer

from sonorant import __version__
from sonorant.cli.adapt import adapt
from sonorant.cli.align import align
from sonorant.cli.assess import assess
from sonorant.cli.check import check
from sonorant.cli.compare import compare
from sonorant.cli.enhance import enhance
from sonorant.cli.find import find
from sonorant.cli.htk import htk
from sonorant.cli.lm import lm
from sonorant.cli.measure import measure
from sonorant.cli.meeting import meeting
from sonorant.cli.revoice import revoice
from sonorant.cli.score import score
from sonorant.cli.segment import segment
from sonorant.cli.serve import serve
from sonorant.cli.sinusoids import sinusoids
from sonorant.cli.stopping import stopping
from sonorant.cli.terminal import say, show_messages
from sonorant.cli.train import info, train
from sonorant.cli.transcribe import transcribe
from sonorant.cli.units import units
from sonorant.errors import SonorantError, UsageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    transcribe,
    meeting,
    align,
    train,
    adapt,
    compare,
    units,
    enhance,
    segment,
    measure,
    assess,
    revoice,
    find,
    serve,
    check,
    info,
):
    app.command()(_command)
app.add_typer(htk, name="htk")
app.add_typer(lm, name="lm")
app.add_typer(score, name="score")
app.add_typer(sinusoids, name="sinusoids")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sonorant {__version__}")
        raise typer.Exit


@app.callback()
def _sonorant(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn recordings into time-aligned text, and train the models that do it."""


def main() -> None:
    gc.set_threshold(20_000)  # at the usual 700, collecting takes a tenth of the start-up
    show_messages()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe may not take phonetic symbols
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stopping():
            app(prog_name="sonorant")
    except SonorantError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # the exit then skips a last collection
