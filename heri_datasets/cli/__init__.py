"""The `heri` command. Commands import their work when they run, which keeps `--help` instant."""

import atexit
import gc
import importlib
import pkgutil
import sys
import traceback
from typing import Annotated

import typer

import heri_datasets
from heri_datasets.cli import commands
from heri_spec.errors import HeriError, is_out_of_memory

COULD_NOT_RUN = 2
# A user's model may leave a file open, which only Python's last collection then flushes.
_RUN_USERS_CODE = ("benchmark", "predict", "train")

app = typer.Typer(
    help="Load, check, build and publish Heri-Graphs datasets.",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks print local variables, which can hold an API key.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"heri-datasets {heri_datasets.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    if context.invoked_subcommand not in _RUN_USERS_CODE:
        # Or Python frees the objects of pandas and torch one by one, before the system frees all.
        atexit.register(gc.freeze)


def main() -> None:
    """Run the command line. Exit status 1 is a verdict, so no error may end in it."""
    try:
        app()
    except SystemExit as ending:
        # Typer exits with 1 when the program that reads our output has gone.
        if not isinstance(ending.__context__, BrokenPipeError):
            raise
    except (HeriError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
    except Exception as error:
        if is_out_of_memory(error):
            typer.echo(
                "error: Out of memory. Close other programs, or use a machine with more.", err=True
            )
        else:
            traceback.print_exc()
    else:
        return
    sys.exit(COULD_NOT_RUN)
