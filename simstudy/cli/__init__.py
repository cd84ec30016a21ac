"""The simstudy command. Each subcommand imports what it needs, so that help is instant."""

import io
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer

from simstudy.cli import equate, runs, scenarios
from simstudy.cli.console import Terminated, say
from simstudy.common.errors import EquatingWarning, InputError, RunWarning, SimstudyError
from simstudy.common.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(scenarios.list_bundled)
for command in (
    scenarios.init,
    scenarios.plan,
    runs.run,
    runs.status,
    runs.merge,
    runs.retire,
    runs.replay,
    runs.report,
):
    app.command()(command)
app.command()(equate.equate)


@app.callback(invoke_without_command=True)
def _top(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Monte Carlo studies of test equating. Start with: simstudy run quickstart"""
    if version:
        print(__version__)


def _terminate(*_: Any) -> None:
    raise Terminated


def _say_our_warnings_plainly() -> None:
    """Without the file, line and category that Python would add."""
    show_others = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **options: Any) -> None:
        if category in (EquatingWarning, RunWarning):
            say(str(message))
        else:
            show_others(message, category, *place, **options)

    warnings.showwarning = show


def main() -> None:
    """Exits with 0 when done, 2 for bad input and another value for anything else."""
    for variable in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")  # more would only spin; see `one_thread`
    os.environ.pop("MPLBACKEND", None)  # a notebook's may not exist here, and files need none
    signal.signal(signal.SIGTERM, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    _say_our_warnings_plainly()
    try:
        app(prog_name="simstudy", windows_expand_args=False)  # "q*" may name columns, not files
    except Terminated:
        sys.exit(128 + signal.SIGTERM)  # as a shell reports a death by that signal
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except SimstudyError as error:
        say(f"Error: {error}")
        sys.exit(1)
